package simulation

import (
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/events"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

func inReactor(name string, alter func(*loop.Reactor)) Bug {
	return Bug{Reactor: func(r *loop.Reactor) {
		if r.Name == name {
			alter(r)
		}
	}}
}

// inDecisions alters what a reactor has decided.
func inDecisions(name string, alter func(loop.Input, *loop.Decision)) Bug {
	return inReactor(name, func(r *loop.Reactor) {
		decide := r.Decide
		r.Decide = func(in loop.Input) loop.Decision {
			d := decide(in)
			alter(in, &d)
			return d
		}
	})
}

// inChanges alters each of its changes.
func inChanges(name string, alter func(loop.Input, *loop.Change)) Bug {
	return inDecisions(name, func(in loop.Input, d *loop.Decision) {
		for i := range d.Changes {
			alter(in, &d.Changes[i])
		}
	})
}

// misled has a reactor see objects of one type other than they are.
func misled[T kind.Object](name string, distort func(T)) Bug {
	return inReactor(name, func(r *loop.Reactor) {
		decide := r.Decide
		r.Decide = func(in loop.Input) loop.Decision {
			editor := in.View.Edit()
			for entry := range in.View.All() {
				if obj, ok := entry.Object.(T); ok {
					obj = obj.DeepCopyObject().(T)
					distort(obj)
					editor.Set(&view.Any{Object: obj, Facts: entry.Facts})
				}
			}
			in.View = editor.Done(in.View.Seq())
			return decide(in)
		}
	})
}

// overstep has the deployment reactor go one pod too far whenever it resizes a ReplicaSet in a direction.
func overstep(direction int32) Bug {
	return inChanges("deployment", func(in loop.Input, c *loop.Change) {
		if set, ok := c.Object.(*appsv1.ReplicaSet); ok && c.Type == event.ReplicaSetScaled {
			if was := in.View.Lookup(c.Subject()).Object.(*appsv1.ReplicaSet); (*set.Spec.Replicas-*was.Spec.Replicas)*direction > 0 {
				set.Spec.Replicas = new(max(0, *set.Spec.Replicas+direction))
			}
		}
	})
}

var planted = []struct {
	name   string
	breaks Invariant
	bug    Bug
}{
	{"the scheduler puts every pod on one node", Room, inChanges("scheduler", func(_ loop.Input, c *loop.Change) {
		if pod, ok := c.Object.(*corev1.Pod); ok && c.Verb == loop.VerbBind {
			pod.Spec.NodeName = "n1"
		}
	})},
	{"the scheduler ignores memory", Room, misled("scheduler", func(pod *corev1.Pod) {
		delete(pod.Spec.Containers[0].Resources.Requests, corev1.ResourceMemory)
	})},
	{"a write's claims are lost", Addresses, Bug{Proposal: func(p *events.Proposal) {
		for i := range p.Drafts {
			p.Drafts[i].Data.Claims = nil
		}
	}}},
	{"a rollout adds a pod too many", Surge, overstep(+1)},
	{"a rollout removes a pod too many", Availability, overstep(-1)},
	{"a Job runs a pod too many", Surge, misled("job", func(job *batchv1.Job) { *job.Spec.Parallelism++ })},
	{"a StatefulSet has a pod too many", Surge, misled("statefulset", func(set *appsv1.StatefulSet) { *set.Spec.Replicas++ })},
	{"a StatefulSet does not wait for its pods", Availability, misled("statefulset", func(pod *corev1.Pod) {
		pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: pod.CreationTimestamp}}
	})},
	{"a DaemonSet always surges", Surge, misled("daemonset", func(set *appsv1.DaemonSet) {
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0))}
	})},
	{"a DaemonSet replaces all its pods at once", Availability, misled("daemonset", func(set *appsv1.DaemonSet) {
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromString("100%"))}
	})},
	{"the scheduler blames the event after its view", Causes, inChanges("scheduler", func(in loop.Input, c *loop.Change) {
		c.Cause = in.View.Seq() + 1
	})},
	{"a reactor reads a pod that is gone", Decisions, inDecisions("replicaset", func(in loop.Input, _ *loop.Decision) {
		if set := in.View.Lookup(in.Key); set != nil {
			for gone := range in.View.DeletedChildren(set.Object.GetUID()) {
				_ = in.View.Lookup(gone.Subject).Object.GetName()
			}
		}
	})},
	{"a reactor writes to its view", History, inDecisions("serviceaccount", func(in loop.Input, _ *loop.Decision) {
		for node := range view.List(in.View, core.Nodes, "") {
			node.Object.Status.NodeInfo.KernelVersion = in.Now.String()
		}
	})},
	{"a reactor writes the time at each decision", Quiet, inDecisions("serviceaccount", func(in loop.Input, d *loop.Decision) {
		if ns, ok := view.Get(in.View, core.Namespaces, "", in.Key.Name); ok {
			stamped := ns.Object.DeepCopy()
			stamped.Labels["seen"] = in.Now.Format("150405.000")
			d.Add(loop.UpdateMetadata(ns.Kind, stamped))
		}
	})},
	{"a reactor writes the date each day", Quiet, inDecisions("serviceaccount", func(in loop.Input, d *loop.Decision) {
		if ns, ok := view.Get(in.View, core.Namespaces, "", in.Key.Name); ok && ns.Object.DeletionTimestamp == nil {
			stamped := ns.Object.DeepCopy()
			stamped.Labels["seen"] = in.Now.Format(time.DateOnly)
			d.Add(loop.UpdateMetadata(ns.Kind, stamped))
			d.WakeBy(in.Now.Add(24 * time.Hour))
		}
	})},
	{"a ReplicaSet is not told of its pods", Wakefulness, inReactor("replicaset", func(r *loop.Reactor) {
		keys := r.Keys
		r.Keys = func(v *view.View, c view.Change) []loop.Key {
			if c.Kind == core.Pods.Kind {
				return nil
			}
			return keys(v, c)
		}
	})},
	{"the garbage collector spares pods", Convergence, inDecisions("garbage", func(_ loop.Input, d *loop.Decision) {
		d.Changes = slices.DeleteFunc(d.Changes, func(c loop.Change) bool { return c.Kind == core.Pods.Kind })
	})},
}

func TestAPlantedBugIsCaughtAndItsSeedFailsAgainInTheSameWay(t *testing.T) {
	const patience = 100 // seeds
	for _, p := range planted {
		t.Run(p.name, func(t *testing.T) {
			for seed := range uint64(patience) {
				if found := Run(t, seed, p.bug); found.Violation != nil && found.Violation.Invariant == p.breaks {
					t.Logf("seed %d: %.200v", seed, found.Violation)
					if p.breaks == Quiet {
						return // which takes thousands of events
					}
					if again := Run(t, seed, p.bug); again.Violation == nil || again.Violation.Invariant != p.breaks || again.Story() != found.Story() {
						t.Errorf("the second time, it gave %v", again.Violation)
					}
					return
				}
			}
			t.Errorf("in %d seeds it was never false that %s", patience, p.breaks)
		})
	}
}
