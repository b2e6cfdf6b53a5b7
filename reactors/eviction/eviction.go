// Package eviction deletes the pods that do not tolerate a NoExecute taint of their node, or tolerate it no longer.
//
// A key is a Node. Its taints say since when it has been in trouble, so the timers outlast any server. But a taint may
// also outlast the trouble, if the node came back while no server was leading. So nothing is evicted from an unreachable
// node until this leader too has found it silent.
package eviction

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"wake/projections/view"
	"wake/reactors/loop"
	nodes "wake/reactors/node"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

type (
	nodeEntry = view.Entry[*corev1.Node]
	podEntry  = view.Entry[*corev1.Pod]
)

// leastStay is how long a pod is left on a node that had the taint before the pod was made. Its replacement is likely
// to come to the same node, so without a pause the two reactors would fill the log between them.
const leastStay = 10 * time.Second

// New makes the reactor.
func New(sense func(loop.Key) nodelink.Pulse) loop.Reactor {
	return loop.Sensing(sense, func(pulse nodelink.Pulse) loop.Reactor {
		return loop.Reactor{
			Name: "eviction", Version: 3, Keys: keys, Independent: true,
			Decide: func(in loop.Input) loop.Decision { return decide(in, pulse) },
		}
	})
}

func keys(v *view.View, c view.Change) []loop.Key {
	if c.New == nil || c.Kind != core.Nodes.Kind && c.Kind != core.Pods.Kind {
		return nil
	}
	if node, ok := view.Get(v, core.Nodes, "", c.Kind.Node(c.New.Object)); ok && len(core.EvictingTaints(node.Object)) > 0 {
		return []loop.Key{node.Subject}
	}
	return nil
}

func decide(in loop.Input, pulse nodelink.Pulse) (d loop.Decision) {
	node, ok := view.Get(in.View, core.Nodes, "", in.Key.Name)
	if !ok {
		return d
	}
	taints := core.EvictingTaints(node.Object)
	if unreachable := keyed(corev1.TaintNodeUnreachable); slices.ContainsFunc(taints, unreachable) && !pulse.Lost() {
		taints = slices.DeleteFunc(taints, unreachable)
		if due, pending := pulse.Due(in.Now); pending {
			d.WakeBy(due)
		}
	}
	// Whoever sets this taint vouches that the machine is off, which is all that a deleted pod waits to hear.
	switchedOff := slices.ContainsFunc(taints, keyed(corev1.TaintNodeOutOfService)) && !core.NodeReady(node.Object)

	for pod := range view.OnNode(in.View, core.Pods, node.Object.Name) {
		if len(d.Changes)+2 > loop.MaxChanges {
			break
		}
		first, limited := firstLimit(pod.Object, taints)
		due := first.end
		if pod.Marks.Created > node.Marks.Spec {
			due = latest(due, arrival(pod.Object).Add(leastStay))
		}
		switch {
		case pod.Object.DeletionTimestamp != nil:
			if switchedOff {
				d.Add(nodes.Discard(pod.Object, pod.Marks.Deleting, "its node is out of service", in.Now)...)
			}
		case !limited:
		case in.Now.Before(due):
			d.WakeBy(due)
		default:
			d.Add(evict(pod, node, first, in.Now)...)
		}
	}
	d.Guards = []loop.Guard{{Subject: node.Subject, Version: node.Version}}
	return d
}

func keyed(key string) func(corev1.Taint) bool {
	return func(t corev1.Taint) bool { return t.Key == key }
}

// limit is how long one taint lets a pod stay.
type limit struct {
	taint     corev1.Taint
	tolerated time.Duration
	end       time.Time // zero if the taint is not tolerated
}

// firstLimit finds the taint that ends a pod's stay soonest. Of several tolerations of one taint, the first counts.
func firstLimit(pod *corev1.Pod, taints []corev1.Taint) (first limit, found bool) {
	for _, taint := range taints {
		i := slices.IndexFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Background(), &taint, false) })
		if i < 0 {
			return limit{taint: taint}, true
		}
		seconds := pod.Spec.Tolerations[i].TolerationSeconds
		if seconds == nil || taint.TimeAdded == nil { // the node reactor is about to add the time
			continue
		}
		l := limit{taint: taint, tolerated: time.Duration(min(max(*seconds, 0), math.MaxInt32)) * time.Second}
		l.end = latest(taint.TimeAdded.Time, arrival(pod)).Add(l.tolerated)
		if !found || l.end.Before(first.end) {
			first, found = l, true
		}
	}
	return first, found
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// arrival is when a pod came to its node.
func arrival(pod *corev1.Pod) time.Time {
	if scheduled := core.PodCondition(&pod.Status, corev1.PodScheduled); scheduled != nil && !scheduled.LastTransitionTime.IsZero() {
		return scheduled.LastTransitionTime.Time
	}
	return pod.CreationTimestamp.Time
}

func evict(pod podEntry, node nodeEntry, l limit, now time.Time) (changes []loop.Change) {
	cause, trouble := cmp.Or(node.Marks.Options, node.Marks.Created), "has the taint "+l.taint.ToString()
	switch l.taint.Key {
	case corev1.TaintNodeUnreachable:
		cause, trouble = node.Marks.Ready, "is lost"
	case corev1.TaintNodeNotReady:
		cause, trouble = node.Marks.Ready, "is not ready"
	}
	reason := fmt.Sprintf("evicted: its node %s %s, which it does not tolerate", node.Object.Name, trouble)
	if !l.end.IsZero() {
		reason = fmt.Sprintf("evicted: its node %s %s, which it tolerates for %s", node.Object.Name, trouble, l.tolerated)
	}
	if !core.PodFinished(pod.Object) {
		marked := pod.Object.DeepCopy()
		core.Disrupt(&marked.Status, marked.Generation, "DeletionByTaintManager", reason, now)
		changes = append(changes, loop.UpdateStatus(core.Pods, marked).As(event.PodEvicted).CausedBy(cause).Because("%s", reason).
			Noticing(event.Notice{Reason: "TaintManagerEviction", Message: reason}))
	}
	return append(changes, loop.Delete(core.Pods.Kind, pod.Object).CausedBy(cause).Because("%s", reason))
}
