package node

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// settling is how long no node may have come or gone before it is judged whether most are down.
// Nodes that are lost together are noticed a moment apart, and come back so.
const settling = 5 * time.Second

// outage is how many of the nodes are down.
type outage struct {
	down, all int
	// settled is when the count can be trusted, and latest the event that last changed it.
	settled time.Time
	latest  event.Seq
}

func survey(in loop.Input) (o outage) {
	for node := range view.List(in.View, core.Nodes, "") {
		if o.all++; !core.NodeReady(node.Object) {
			o.down++
		}
		o.latest = max(o.latest, node.Marks.Ready)
		// A time from an agent whose clock is far ahead must not hold up everything.
		if ready := core.NodeCondition(node.Object, corev1.NodeReady); ready != nil && ready.LastTransitionTime.Sub(in.Now) < settling {
			o.settled = slices.MaxFunc([]time.Time{o.settled, ready.LastTransitionTime.Add(settling)}, time.Time.Compare)
		}
	}
	return o
}

// widespread means that the fault is more likely the server's or the network's, and that the rest have no room anyway.
func (o outage) widespread() bool { return 2*o.down > o.all }

// evictionKey is that of the NoExecute taint that a node's readiness calls for, if any.
func evictionKey(node *corev1.Node) string {
	switch ready := core.NodeCondition(node, corev1.NodeReady); {
	case ready == nil || ready.Status == corev1.ConditionTrue:
		return ""
	case ready.Status == corev1.ConditionUnknown:
		return corev1.TaintNodeUnreachable
	}
	return corev1.TaintNodeNotReady
}

func marksOutage(t corev1.Taint) bool {
	return t.Effect == corev1.TaintEffectNoExecute && (t.Key == corev1.TaintNodeUnreachable || t.Key == corev1.TaintNodeNotReady)
}

func undated(t corev1.Taint) bool {
	return t.Effect == corev1.TaintEffectNoExecute && t.TimeAdded == nil
}

// retaint keeps the taint that evicts the pods of a node that is down. A time means that it is too early to say.
func (o outage) retaint(in loop.Input, node *corev1.Node, facts *view.Facts) (changes []loop.Change, again time.Time) {
	key, i := evictionKey(node), slices.IndexFunc(node.Spec.Taints, marksOutage)
	if key == "" && i < 0 {
		return nil, again
	}
	next := node.DeepCopy()
	next.Spec.Taints = slices.DeleteFunc(next.Spec.Taints, marksOutage)
	change := loop.Update(core.Nodes, next).CausedBy(facts.Marks.Ready)
	switch {
	case key == "":
		change = change.Because("its pods may stay: the node is no longer down")
	case o.widespread() && i >= 0:
		change = change.CausedBy(o.latest).Because("its pods may stay: most nodes are down")
	case i >= 0 && node.Spec.Taints[i].Key == key:
		return nil, again
	case i >= 0: // the outage is the same, and so is its start
		next.Spec.Taints = append(next.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute, TimeAdded: node.Spec.Taints[i].TimeAdded})
		change = change.CausedBy(facts.Version).Because("tainted %s:NoExecute: the node is still down", key)
	case in.Now.Before(o.settled):
		return nil, o.settled
	case o.widespread():
		notice := event.Notice{Warning: true, Reason: "EvictionsHeld", Message: "Most nodes are down, so no pod is evicted for that"}
		if !hasPods(in.View, node.Name) || facts.Repeats(notice.Reason, notice.Message, in.Now) {
			return nil, again
		}
		change = loop.Note(core.Nodes.Kind, node, notice).CausedBy(o.latest)
	default:
		next.Spec.Taints = append(next.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute, TimeAdded: stamp(in.Now)})
		change = change.Because("tainted %s:NoExecute: its pods stay only as long as they tolerate that", key)
	}
	return []loop.Change{change}, again
}

func hasPods(v *view.View, node string) bool {
	for range view.OnNode(v, core.Pods, node) {
		return true
	}
	return false
}

// date gives a user's NoExecute taints the time from which tolerations of them count.
func date(node *corev1.Node, facts *view.Facts, now time.Time) []loop.Change {
	if !slices.ContainsFunc(node.Spec.Taints, undated) {
		return nil
	}
	node = node.DeepCopy()
	for i, taint := range node.Spec.Taints {
		if undated(taint) {
			node.Spec.Taints[i].TimeAdded = stamp(now)
		}
	}
	return []loop.Change{loop.Update(core.Nodes, node).CausedBy(facts.Marks.Spec).Because("dated its NoExecute taints, for tolerations to count from")}
}

// stamp rounds up to the whole seconds that the API keeps, so that no toleration is cut short.
func stamp(now time.Time) *metav1.Time {
	return new(metav1.NewTime(now.Add(time.Second - 1).Truncate(time.Second)))
}
