package lifecycle_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/agent/pods/lifecycle"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
)

// node stands in for a pod's worker. What it is told to do succeeds at once, but for quirks, hooks, probes and draining.
type node struct {
	t       *testing.T
	world   *looptest.World
	pending []loop.Change
	spec    *corev1.Pod
	last    view.Entry[*corev1.Pod]
	state   *lifecycle.State
	quirks  map[string]string

	sandboxSince time.Time
	containers   []lifecycle.Found

	began, wake time.Time
	printed     event.Seq
	transcript  strings.Builder
}

func newNode(t *testing.T, spec string) *node {
	n := &node{t: t, quirks: map[string]string{}}
	n.spec = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web", Labels: map[string]string{"app": "web"}}}
	if err := yaml.UnmarshalStrict([]byte(spec), &n.spec.Spec); err != nil {
		t.Fatal(err)
	}
	n.spec.Spec.NodeName = "n1"
	n.world = looptest.New(t, loop.Reactor{
		Name: "agent", Initial: []loop.Key{{}},
		Keys: func(*view.View, view.Change) []loop.Key { return nil },
		Decide: func(in loop.Input) (d loop.Decision) {
			d.Changes, d.WakeAt, n.pending = n.pending, in.Now, nil
			return d
		},
	})
	n.began = n.world.Now
	return n
}

func (n *node) input() lifecycle.Input {
	pod, present := view.Get(n.world.View, core.Pods, "default", "web")
	if present {
		n.last = pod
	}
	return lifecycle.Input{View: n.world.View, Pod: n.last, Gone: !present, HostIP: "192.0.2.1", Now: n.world.Now}
}

func (n *node) print(format string, args ...any) {
	fmt.Fprintf(&n.transcript, "%-6s %s\n", n.world.Now.Sub(n.began), strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (n *node) wait(d time.Duration) {
	end := n.world.Now.Add(d)
	for !n.wake.IsZero() && !n.wake.After(end) {
		n.world.Advance(n.wake.Sub(n.world.Now))
		n.settle()
	}
	n.world.Advance(end.Sub(n.world.Now))
}

// settle acts and reports until there is nothing left to do at this moment.
func (n *node) settle() {
	for range 100 {
		if n.printEvents(); n.state == nil {
			return
		}
		in := n.input()
		n.state.Recorded(&in.Pod.Object.Status, in.Pod.Version)
		actions, planWake := lifecycle.Plan(in, n.state)
		for _, action := range actions {
			n.state.Begin(in, action)
			n.perform(in, action)
		}
		if len(actions) > 0 {
			continue
		}
		if n.pending, n.wake = lifecycle.Report(in, n.state); n.wake.IsZero() || !planWake.IsZero() && planWake.Before(n.wake) {
			n.wake = planWake
		}
		if n.state.Notes = nil; len(n.pending) == 0 {
			if n.state.Forgettable(in) {
				n.print("forgotten")
				n.state = nil
			}
			return
		}
		n.world.Advance(0)
		n.world.Settle()
	}
	n.t.Fatalf("the node does not settle:\n%s", &n.transcript)
}

func (n *node) perform(in lifecycle.Input, a lifecycle.Action) {
	switch a.Verb { // the rest end by a command, or not at all
	case lifecycle.End, lifecycle.BeginStop:
		return
	case lifecycle.Watch:
		n.print("%s %s %s", a.Verb, a.Container, a.Probe)
	default:
		n.print("%s %s%s", a.Verb, a.Container, a.ID)
	}
	switch a.Verb {
	case lifecycle.SyncVolumes:
		n.state.VolumesSynced(in, time.Time{}, n.failure("volumes"))
	case lifecycle.BuildSandbox:
		if err := n.failure("sandbox"); err != nil {
			n.state.SandboxBuilt(in, "", err)
		} else {
			n.sandboxSince = in.Now
			n.state.SandboxBuilt(in, "10.0.0.2", nil)
		}
	case lifecycle.Start:
		n.start(in, a.Container)
	case lifecycle.AbortStart:
		n.state.StartAbandoned(a.Container)
	case lifecycle.Terminate:
		if n.quirks[a.Container] != "stubborn" {
			n.exit(a.Container, lifecycle.Exit{})
		}
	case lifecycle.Kill:
		n.exit(a.Container, lifecycle.Exit{Code: 137})
	case lifecycle.Discard:
		n.containers = slices.DeleteFunc(n.containers, func(c lifecycle.Found) bool { return c.Run.ID == a.ID })
		n.state.Discarded(in, a.ID, nil)
	case lifecycle.TearDown:
		n.sandboxSince = time.Time{}
		n.state.TearDown.Finish(in.Now, nil)
	}
}

func (n *node) failure(part string) error {
	if n.quirks[part] == "" {
		return nil
	}
	return errors.New(n.quirks[part])
}

func (n *node) start(in lifecycle.Input, name string) {
	c := n.state.Containers[name]
	run := lifecycle.Run{Attempt: c.NextAttempt(), Image: lifecycle.FullName(c.Starting.Image), StartedAt: in.Now}
	run.ID = fmt.Sprintf("%s-%d", name, run.Attempt)
	switch quirk := n.quirks[name]; quirk {
	case "slow":
		n.state.Pulling(in, name)
	case "StartError":
		n.state.StartFailed(in, name, &run, errors.New("no such program"))
	case "", "stubborn":
		n.containers = append(n.containers, lifecycle.Found{Name: name, Run: run, Alive: true})
		n.state.Started(in, name, &run)
	default:
		n.state.StartSetBack(in, name, quirk, errors.New("not found"))
	}
}

func (n *node) exit(name string, exit lifecycle.Exit) {
	exit.At = n.world.Now
	n.state.Exited(name, exit)
}

func (n *node) remains() lifecycle.Remains {
	return lifecycle.Remains{SandboxSince: n.sandboxSince, IP: "10.0.0.2", Containers: n.containers}
}

func (n *node) boot() {
	n.sandboxSince = time.Time{}
	for i := range n.containers {
		n.containers[i].Alive = false
	}
	n.state = lifecycle.NewState(n.input(), n.remains())
}

// checkAdoption holds at every pause of every story: an agent that started now would have nothing to write.
func (n *node) checkAdoption() {
	in := n.input()
	if n.state == nil || in.Gone || in.Pod.Object.Status.StartTime == nil || n.state.Ending != nil {
		return
	}
	changes, _ := lifecycle.Report(in, lifecycle.NewState(in, n.remains()))
	for _, change := range changes {
		n.print("A NEW AGENT WOULD WRITE %s: %s", change.Reason, summary(change.Object.(*corev1.Pod)))
	}
}

func (n *node) printEvents() {
	for _, e := range n.world.Since(n.printed) {
		line := fmt.Sprintf("#%d", e.ID)
		if e.Cause != 0 {
			line += fmt.Sprintf("<-%d", e.Cause)
		}
		line += " " + strings.TrimPrefix(e.Type, event.TypePrefix)
		if e.Actor == looptest.User {
			n.print("%s", line)
			continue
		}
		n.print("%s: %s", line, e.Data.Reason)
		if e.Data.Op == event.Put {
			var notices []string
			for _, notice := range e.Data.Notices {
				notices = append(notices, notice.Reason)
			}
			n.print("= %s %v", summary(must(core.Pods.Decode(e.Data.Object)).(*corev1.Pod)), notices)
		}
	}
	n.printed = n.world.View.Seq()
}

func summary(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase) + pod.Status.Reason}
	if core.PodReady(pod) {
		words = append(words, "Ready")
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses) {
		word := c.Name + ":running"
		if c.State.Waiting != nil {
			word = c.Name + ":" + c.State.Waiting.Reason
		} else if c.State.Terminated != nil {
			word = c.Name + ":" + c.State.Terminated.Reason
		}
		if last := c.LastTerminationState.Terminated; last != nil || c.RestartCount > 0 {
			last = cmp.Or(last, &corev1.ContainerStateTerminated{Reason: "nothing"})
			word += fmt.Sprintf("(%d, last %s)", c.RestartCount, last.Reason)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
