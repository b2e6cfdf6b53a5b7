package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/report"
)

type pod = view.Entry[*corev1.Pod]

func (w *walk) pod(p pod) {
	node, bound := view.Get(w.View, core.Nodes, "", p.Object.Spec.NodeName)
	if bound && !core.PodFinished(p.Object) {
		if p.Marks.Deleting != 0 && core.NodeUnreachable(node.Object) {
			w.add(abandoned(p))
			return
		}
		w.nodeDown(node)
	}
	switch {
	case p.Marks.Deleting != 0:
		w.terminating(p)
	case p.Object.Status.Phase == corev1.PodSucceeded:
	case p.Object.Status.Phase == corev1.PodFailed && p.Object.Status.Reason != "":
		f := stuck(p, report.StageFailed)
		f.Cause = p.Object.Status.Reason + ": " + p.Object.Status.Message
		f.Next = "correct what the message names, and make a new pod; one that has failed never runs again"
		w.add(f)
	case p.Object.Spec.NodeName == "":
		w.pending(p)
	default:
		w.onNode(p)
	}
}

func (w *walk) pending(p pod) {
	f, spec := stuck(p, report.StagePending), &p.Object.Spec
	scheduled := core.PodCondition(&p.Object.Status, corev1.PodScheduled)
	switch {
	case len(spec.SchedulingGates) > 0:
		f.Cause = "it is held by the scheduling gate " + spec.SchedulingGates[0].Name
		f.Next = "see that the controller behind that gate runs, or remove the gate with " + kubectl("edit", p.Facts)
	case spec.SchedulerName != corev1.DefaultSchedulerName:
		f.Cause = fmt.Sprintf("it asks for the scheduler %q, which has not placed it", spec.SchedulerName)
		f.Next = "see that this scheduler runs, or leave schedulerName out"
	case w.refusal(untyped(p), p.Version), w.claimsOf(p):
		return
	case p.Object.Status.NominatedNodeName != "":
		f.Severity, f.Cause = report.SeverityWaiting, "pods of lower priority are being preempted for it on node "+p.Object.Status.NominatedNodeName
		f.Next = "wait for their grace periods"
	case scheduled != nil && scheduled.Status == corev1.ConditionFalse:
		f.Since = scheduled.LastTransitionTime.Time
		explain(&f, onUnschedulable, scheduled.Message)
	default:
		f.Severity, f.Cause, f.Next = report.SeverityWaiting, "the scheduler has yet to place it", "wait"
	}
	w.add(f)
}

// onNode reports each container that is in trouble or, failing that, what the pod as a whole waits for.
func (w *walk) onNode(p pod) {
	explained := false
	for _, c := range containersOf(p) {
		if f, ok := c.trouble(w.Now); ok {
			w.add(w.blameSource(p, f))
			explained = explained || !c.Ready
		}
		w.oldConfiguration(c)
	}
	w.ephemeral(p)
	if ready := core.PodCondition(&p.Object.Status, corev1.PodReady); ready != nil && ready.Reason == core.ReasonNodeLost {
		return // the finding on its node says it all
	}
	if !explained && !core.PodReady(p.Object) && !core.PodFinished(p.Object) {
		w.add(w.blameSource(p, notUp(p)))
	}
}

// ephemeral reports the debugging containers that cannot start. They are hints, since the pod does as well without them.
func (w *walk) ephemeral(p pod) {
	for _, status := range p.Object.Status.EphemeralContainerStatuses {
		at := slices.IndexFunc(p.Object.Spec.EphemeralContainers, func(c corev1.EphemeralContainer) bool { return c.Name == status.Name })
		if at < 0 || status.State.Waiting == nil {
			continue
		}
		spec := corev1.Container(p.Object.Spec.EphemeralContainers[at].EphemeralContainerCommon)
		if f, ok := (container{ContainerStatus: status, pod: p, spec: &spec}).setBack(status.State.Waiting); ok {
			f.Severity, f.Cause = report.SeverityHint, fmt.Sprintf("ephemeral container %s waits: %s", status.Name, f.Cause)
			f.Next = "an ephemeral container cannot be changed; add another with " + kubectl("debug", p.Facts, "-it", "--image=IMAGE")
			w.add(f)
		}
	}
}

// notUp explains a pod that is not ready though none of its containers has failed.
func notUp(p pod) report.Finding {
	f := stuck(p, report.StageCreating)
	if ready := core.PodCondition(&p.Object.Status, corev1.PodReady); ready != nil && ready.Reason == "ReadinessGatesNotReady" {
		f.Stage, f.Since = report.StageNotReady, ready.LastTransitionTime.Time
		f.Cause, f.Next = "a readiness gate is closed: "+ready.Message, "see that the controller which sets that condition runs"
		return f
	}
	// Mounts are synced for as long as a pod lives, but hold it up only until a container has started.
	steps := []string{"FailedMount", "FailedCreatePodSandBox", "Pulling"}
	note, noted := p.LastNoteFunc(func(n view.Note) bool { return n.Seq > p.Marks.Progress && slices.Contains(steps, n.Type) })
	switch {
	case !noted:
		f.Severity, f.Cause = report.SeverityWaiting, fmt.Sprintf("node %s has yet to start it", p.Object.Spec.NodeName)
		f.Next = "wait; if it lasts, ask `wake why node/" + p.Object.Spec.NodeName + "`"
	case note.Type == "Pulling":
		f.Severity, f.Evidence = report.SeverityWaiting, note.Seq
		f.Cause, f.Next = "its node is pulling "+strings.TrimPrefix(note.Reason, "Pulling "), "wait"
	default:
		f.Evidence, f.Since = note.Seq, note.Time
		explain(&f, onSetUp, note.Reason)
	}
	return f
}

// blameSource names the ConfigMap or Secret that a finding says is not found, so that its deletion can be looked up.
func (w *walk) blameSource(p pod, f report.Finding) report.Finding {
	if f.Stage != report.StageCreating {
		return f
	}
	for _, source := range core.PodSources(p.Object) {
		missing := fmt.Sprintf("%s %q not found", strings.TrimSuffix(source.Resource, "s"), source.Name)
		if strings.Contains(f.Cause, missing) && w.View.Lookup(source) == nil {
			f.Source = source
			break
		}
	}
	return f
}

// sinceReady is when a pod's readiness last changed.
func sinceReady(p pod) time.Time {
	ready := cmp.Or(core.PodCondition(&p.Object.Status, corev1.PodReady), &corev1.PodCondition{LastTransitionTime: p.Object.CreationTimestamp})
	return ready.LastTransitionTime.Time
}
