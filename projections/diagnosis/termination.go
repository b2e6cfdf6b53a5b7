package diagnosis

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// stopLag allows for a pod's leaving its Services, which comes before SIGTERM, and for its node's report of an exit.
const stopLag = 5 * time.Second

const heedSIGTERM = "have the program exit on SIGTERM: as PID 1 it must handle the signal itself, and a shell must `exec` it; " +
	"if it only needs longer, raise terminationGracePeriodSeconds"

// deletionAsked is when an object's deletion was first asked for. Its deletionTimestamp is when the grace period ends.
func deletionAsked(obj metav1.Object) time.Time {
	return obj.GetDeletionTimestamp().Add(-time.Duration(ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0)) * time.Second)
}

// terminating explains a pod that is being deleted.
func (w *walk) terminating(p pod) {
	if core.PodFinished(p.Object) || p.Object.Spec.NodeName == "" {
		for _, f := range killed(p, deletionAsked(p.Object)) {
			w.add(f)
		}
		w.unmounting(p)
		return
	}
	f := stuck(p, report.StageTerminating)
	f.Evidence, f.Since = p.Marks.Deleting, deletionAsked(p.Object)
	if w.Now.After(p.Object.DeletionTimestamp.Add(2 * stopLag)) {
		f.Cause = fmt.Sprintf("its grace period is over, and node %s has not said that it stopped", p.Object.Spec.NodeName)
		f.Next = "check that wake runs on the node; if the machine is off for good, " + kubectl("delete", p.Facts, "--force", "--grace-period=0")
		w.add(f)
		return
	}
	f.Severity, f.Cause, f.Next = report.SeverityWaiting, "its containers are being stopped", "wait"
	for _, c := range containersOf(p) {
		if c.State.Running == nil || w.Now.Sub(f.Since) < stopLag {
			continue
		}
		f.Severity, f.Container, f.Next = report.SeverityWarning, c.Name, heedSIGTERM
		f.Cause = fmt.Sprintf("container %s has not exited on SIGTERM%s, and is killed when its grace period of %ds ends",
			c.Name, c.unlessHooked(), ptr.Deref(p.Object.DeletionGracePeriodSeconds, 0))
		if !core.IsSidecar(c.spec) { // a sidecar gets its signal only after the others have gone
			break
		}
	}
	w.add(f)
}

// abandoned explains a deleted pod on a lost node. It is only a warning, since its controller does not wait for it.
func abandoned(p pod) report.Finding {
	f, node := stuck(p, report.StageTerminating), p.Object.Spec.NodeName
	f.Severity, f.Evidence, f.Since = report.SeverityWarning, p.Marks.Deleting, deletionAsked(p.Object)
	f.Cause = fmt.Sprintf("its node %s is lost, and so cannot say that it has stopped", node)
	f.Next = "bring the node back or, if the machine is off for good, `wake node remove " + node + "`"
	return f
}

func (c container) unlessHooked() string {
	if c.spec.Lifecycle != nil && c.spec.Lifecycle.PreStop != nil {
		return " (which waits for its preStop hook)"
	}
	return ""
}

// OfDeleted gives what went wrong in an object's deletion, from its last state and the time when that was asked for.
func OfDeleted(k *kind.Kind, last kind.Object, asked time.Time) []report.Finding {
	p, ok := last.(*corev1.Pod)
	if !ok {
		return nil
	}
	return killed(pod{Object: p, Facts: &view.Facts{Kind: k, Subject: k.SubjectOf(p)}}, asked)
}

// killed finds the containers that SIGKILL had to end after their pod's deletion was asked for.
func killed(p pod, asked time.Time) (findings []report.Finding) {
	for _, c := range containersOf(p) {
		exit := c.State.Terminated
		if exit == nil || exit.ExitCode != core.ExitKilled || exit.Reason != "Error" || !exit.FinishedAt.After(asked) {
			continue
		}
		f := c.stuck(report.StageTerminating)
		f.Severity, f.Since, f.Next = report.SeverityWarning, asked, heedSIGTERM
		f.Cause = fmt.Sprintf("container %s ignored SIGTERM%s, and was killed with SIGKILL when its grace period ended (exit code %d)",
			c.Name, c.unlessHooked(), exit.ExitCode)
		findings = append(findings, f)
	}
	return findings
}
