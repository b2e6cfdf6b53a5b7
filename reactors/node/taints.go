package node

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// mirror is a NoSchedule taint that a node has exactly while something is true of it.
type mirror struct {
	key   string
	holds func(*corev1.Node) bool
	cause func(nodeEntry) event.Seq
	// state completes "the node is …".
	state string
}

var mirrors = []mirror{
	{corev1.TaintNodeUnschedulable, cordoned, specChange, "cordoned"},
	{corev1.TaintNodeNotReady, notReady, readinessChange, "unready"},
	{corev1.TaintNodeUnreachable, core.NodeUnreachable, readinessChange, "unreachable"},
	{corev1.TaintNodeMemoryPressure, reports(corev1.NodeMemoryPressure), statusChange, "short of memory"},
	{corev1.TaintNodeDiskPressure, reports(corev1.NodeDiskPressure), statusChange, "short of disk space"},
	{corev1.TaintNodePIDPressure, reports(corev1.NodePIDPressure), statusChange, "short of process ids"},
	{corev1.TaintNodeNetworkUnavailable, reports(corev1.NodeNetworkUnavailable), statusChange, "without a network"},
}

func cordoned(node *corev1.Node) bool { return node.Spec.Unschedulable }

// notReady includes a node that has yet to report.
func notReady(node *corev1.Node) bool { return !core.NodeReady(node) && !core.NodeUnreachable(node) }

func reports(trouble corev1.NodeConditionType) func(*corev1.Node) bool {
	return func(node *corev1.Node) bool { return core.NodeIs(node, trouble, corev1.ConditionTrue) }
}

func specChange(node nodeEntry) event.Seq { return node.Marks.Spec }

// statusChange stands in for the conditions that a view does not mark.
func statusChange(node nodeEntry) event.Seq { return node.Version }

func readinessChange(node nodeEntry) event.Seq {
	wasDown := tainted(node.Object, corev1.TaintNodeNotReady) || tainted(node.Object, corev1.TaintNodeUnreachable)
	if wasDown && !core.NodeReady(node.Object) {
		return statusChange(node) // between False and Unknown, which is no change of readiness
	}
	return node.Marks.Ready
}

func barring(key string) func(corev1.Taint) bool {
	return func(t corev1.Taint) bool { return t.Key == key && t.Effect == corev1.TaintEffectNoSchedule }
}

func tainted(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, barring(key))
}

func outOfStep(node *corev1.Node) (wrong []mirror) {
	for _, m := range mirrors {
		if m.holds(node) != tainted(node, m.key) {
			wrong = append(wrong, m)
		}
	}
	return wrong
}

// retaint makes one change for each taint, since each has its own cause. Each holds those before it.
func retaint(have nodeEntry, now time.Time) (changes []loop.Change) {
	node := have.Object
	for _, m := range outOfStep(node) {
		node = node.DeepCopy()
		change := loop.Update(core.Nodes, node).CausedBy(m.cause(have))
		if m.holds(node) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: m.key, Effect: corev1.TaintEffectNoSchedule, TimeAdded: new(metav1.NewTime(now))})
			change = change.Because("tainted %s: the node is %s", m.key, m.state)
		} else {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, barring(m.key))
			change = change.Because("untainted %s: the node is no longer %s", m.key, m.state)
		}
		changes = append(changes, change)
	}
	return changes
}
