package diagnosis

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/report"
)

// recently is how long a container that runs again is still suspect for its last exit.
const recently = 10 * time.Minute

// The reasons in a container's status that are read here.
const (
	reasonOOM        = "OOMKilled"
	reasonStartError = "StartError"
)

// container is one of a pod's, of which its node has told.
type container struct {
	corev1.ContainerStatus
	pod  pod
	spec *corev1.Container
	// once is true of an init container, which has to finish before the next starts.
	once bool
}

func containersOf(p pod) (all []container) {
	statuses, spec := core.ContainerStatuses(p.Object), &p.Object.Spec
	for i, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		if at := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name }); at >= 0 {
			all = append(all, container{statuses[at], p, &c, i < len(spec.InitContainers) && !core.IsSidecar(&c)})
		}
	}
	return all
}

func (c container) stuck(stage report.Stage) report.Finding {
	f := stuck(c.pod, stage)
	f.Container = c.Name
	return f
}

func (c container) logs(previous bool) string {
	if previous {
		return kubectl("logs", c.pod.Facts, "-c", c.Name, "--previous")
	}
	return kubectl("logs", c.pod.Facts, "-c", c.Name)
}

// trouble finds what is wrong with a container. One that only waits for its turn has none.
func (c container) trouble(now time.Time) (report.Finding, bool) {
	last := c.LastTerminationState.Terminated
	switch state := c.State; {
	case state.Waiting != nil && state.Waiting.Reason == string(report.StageCrashLoop) && last != nil:
		return c.crash(last), true
	case state.Waiting != nil:
		return c.setBack(state.Waiting)
	case state.Terminated != nil:
		done := state.Terminated.ExitCode == 0 && (c.once || c.pod.Object.Spec.RestartPolicy != corev1.RestartPolicyAlways)
		stoppedWithPod := core.IsSidecar(c.spec) && core.PodFinished(c.pod.Object)
		return c.crash(state.Terminated), !done && !stoppedWithPod
	case state.Running == nil:
	case last != nil && now.Sub(last.FinishedAt.Time) < recently && (c.Ready || c.RestartCount > 1 && last.FinishedAt.Sub(last.StartedAt.Time) < recently):
		return c.crash(last), true
	case c.once:
		f := c.stuck(report.StageInitializing)
		f.Severity, f.Cause = report.SeverityWaiting, fmt.Sprintf("init container %s is still running", c.Name)
		f.Next, f.Log = "if it should be done by now, find what it waits for with "+c.logs(false), &report.LogTail{}
		return f, true
	case !c.Ready:
		return c.unready(), true
	}
	return report.Finding{}, false
}

// pullPreamble is what the node puts before the registries' answers, which varies from one try to the next.
var pullPreamble = regexp.MustCompile(`^(Back-off pulling image "[^"]*": \w+: )?(failed to pull and unpack image "[^"]*": )?`)

// setBack explains a container that its node cannot create.
func (c container) setBack(waiting *corev1.ContainerStateWaiting) (report.Finding, bool) {
	f := c.stuck(report.StageImagePull)
	switch waiting.Reason {
	case "ContainerCreating", "PodInitializing", "":
		return f, false
	case "ErrImagePull", string(report.StageImagePull):
		explain(&f, onPull, c.spec.Image+": "+pullPreamble.ReplaceAllString(waiting.Message, ""))
	case "ErrImageNeverPull":
		f.Cause, f.Next = waiting.Message, "load the image with `wake image import`, or change imagePullPolicy"
	case "InvalidImageName":
		f.Cause, f.Next = waiting.Message, "correct the image with `kubectl set image`"
	default:
		f.Stage = report.StageCreating
		explain(&f, onSetUp, fmt.Sprintf("container %s cannot be started: %s", c.Name, cmp.Or(waiting.Message, waiting.Reason)))
	}
	return f, true
}

// crash explains an exit. A crash loop shows as waiting and running by turns, and has one cause throughout.
func (c container) crash(exit *corev1.ContainerStateTerminated) report.Finding {
	f := c.stuck(report.StageCrashLoop)
	f.Log = &report.LogTail{Previous: c.State.Terminated == nil}
	switch {
	case core.PodFinished(c.pod.Object) || c.pod.Object.Spec.RestartPolicy == corev1.RestartPolicyNever:
		f.Stage = report.StageFailed
	case c.Ready, c.State.Terminated != nil: // it is shown as terminated only if it is started again at once
		f.Stage, f.Severity = report.StageRestarted, report.SeverityWarning
	}
	f.Cause = fmt.Sprintf("container %s %s", c.Name, Exit(exit))
	f.Next = "read its whole log with " + c.logs(f.Log.Previous)
	switch probe, probed := c.fatalProbe(exit); {
	case exit.Reason == reasonOOM:
		f.Stage, f.Next = report.StageOOMKilled, "it has no limit, so the node itself ran short: give it a memory request and limit"
		if limit, ok := c.spec.Resources.Limits[corev1.ResourceMemory]; ok {
			f.Cause += " at its limit of " + limit.String()
			f.Next = "raise resources.limits.memory, or have the program use less"
		}
	case exit.Reason == reasonStartError:
		f.Next, f.Log = "check its command, and that the image has that program", nil
	case probed:
		explain(&f, onProbe, f.Cause+" after: "+probe.Reason)
	case exit.ExitCode == 0:
		f.Next = "its restartPolicy wants it to keep running: run the program in the foreground, or use restartPolicy OnFailure"
	}
	return f
}

// Exit says how a run ended, after the container's name.
func Exit(exit *corev1.ContainerStateTerminated) string {
	switch exit.Reason {
	case reasonOOM:
		return "ran out of memory and was killed"
	case reasonStartError:
		return "could not start: " + exit.Message
	}
	return fmt.Sprintf("exited with code %d", exit.ExitCode)
}

// fatalProbe finds a failure of one of the probes for which a container is stopped, if it is about the run that ended.
// A note is not repeated while readiness stays the same, so for a pod that is never ready an earlier one stands in.
func (c container) fatalProbe(exit *corev1.ContainerStateTerminated) (view.Note, bool) {
	return c.pod.LastNoteFunc(func(n view.Note) bool {
		fatal := c.spec.LivenessProbe != nil && strings.HasPrefix(n.Reason, "Liveness probe") ||
			c.spec.StartupProbe != nil && strings.HasPrefix(n.Reason, "Startup probe")
		return fatal && (n.Seq > c.pod.Marks.Ready || !n.Time.Before(exit.StartedAt.Time))
	})
}

// unready explains a container that runs but does not pass its probes.
func (c container) unready() report.Finding {
	f := c.stuck(report.StageNotReady)
	f.Since, f.Log = sinceReady(c.pod), &report.LogTail{}
	probe := "Readiness probe"
	if c.spec.StartupProbe != nil && (c.Started == nil || !*c.Started) {
		probe = "Startup probe"
	}
	note, failed := c.pod.NoteSaying(probe)
	if !failed || note.Seq < min(c.pod.Marks.Ready, c.pod.Marks.Progress) { // that one is about an earlier run
		f.Severity, f.Next = report.SeverityWaiting, "wait"
		f.Cause = fmt.Sprintf("container %s runs, and has yet to pass its %s", c.Name, strings.ToLower(probe))
		return f
	}
	f.Evidence = note.Seq
	explain(&f, onProbe, fmt.Sprintf("container %s runs but is not ready: %s", c.Name, note.Reason))
	return f
}
