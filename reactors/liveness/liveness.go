// Package liveness gives up on a node that has fallen silent: its conditions become Unknown, and its pods unready,
// which takes them out of their Services. The node's agent undoes both when it is back.
//
// Heartbeats are not on the log. A key is a Node, and what has been heard of it is the decision's observation.
package liveness

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// agentGrace is the least time that a Node which was made by hand has for an agent to come.
const agentGrace = time.Minute

// New makes the reactor.
func New(sense func(loop.Key) nodelink.Pulse) loop.Reactor {
	return loop.Sensing(sense, func(pulse nodelink.Pulse) loop.Reactor {
		return loop.Reactor{
			Name: "liveness", Version: 1, Keys: keys, Independent: true,
			Decide: func(in loop.Input) loop.Decision { return decide(in, pulse) },
		}
	})
}

func keys(v *view.View, c view.Change) []loop.Key {
	if c.Kind == core.Nodes.Kind {
		return []loop.Key{c.Subject}
	}
	if _, pod, _ := view.Objects(c, core.Pods); pod != nil && core.PodReady(pod) {
		if node, ok := view.Get(v, core.Nodes, "", pod.Spec.NodeName); ok && core.NodeUnreachable(node.Object) {
			return []loop.Key{node.Subject}
		}
	}
	return nil
}

func decide(in loop.Input, pulse nodelink.Pulse) (d loop.Decision) {
	node, ok := view.Get(in.View, core.Nodes, "", in.Key.Name)
	if !ok {
		return d
	}
	if pulse.Grace > 0 && !core.NodeHasAgent(node.Object) {
		pulse.Grace = max(pulse.Grace, agentGrace)
	}
	switch due, pending := pulse.Due(in.Now); {
	case pending:
		d.WakeBy(due)
	case !pulse.Lost():
	case !core.NodeUnreachable(node.Object):
		d.Add(giveUp(node.Object, pulse, in.Now))
	default:
		d.Changes, d.Guards = withdrawPods(in, node), []loop.Guard{{Subject: node.Subject, Version: node.Version}}
	}
	return d
}

// giveUp is a root: nothing on the log called for the silence.
func giveUp(node *corev1.Node, pulse nodelink.Pulse, now time.Time) loop.Change {
	node = node.DeepCopy()
	for _, reported := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeReady} {
		i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == reported })
		if i < 0 {
			i, node.Status.Conditions = len(node.Status.Conditions), append(node.Status.Conditions, corev1.NodeCondition{Type: reported})
		}
		c := &node.Status.Conditions[i]
		c.Status, c.Reason, c.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "the node's agent has stopped sending heartbeats"
		c.LastHeartbeatTime, c.LastTransitionTime = metav1.NewTime(now.Add(-pulse.Silence)), metav1.NewTime(now)
	}
	return loop.UpdateStatus(core.Nodes, node).As(event.NodeNotReady).
		Because("node %s is lost: it has sent no heartbeat for %s", node.Name, pulse.Silence.Truncate(time.Second)).
		Noticing(event.Notice{Reason: "NodeNotReady", Message: "Node " + node.Name + " status is now: NodeNotReady"})
}

func withdrawPods(in loop.Input, node view.Entry[*corev1.Node]) (changes []loop.Change) {
	reason := fmt.Sprintf("its node %s is lost", node.Object.Name)
	for entry := range view.OnNode(in.View, core.Pods, node.Object.Name) {
		if !core.PodReady(entry.Object) || len(changes) == loop.MaxChanges {
			continue
		}
		pod := entry.Object.DeepCopy()
		ready := core.PodCondition(&pod.Status, corev1.PodReady)
		ready.Status, ready.Reason, ready.Message, ready.LastTransitionTime = corev1.ConditionFalse, core.ReasonNodeLost, reason, metav1.NewTime(in.Now)
		changes = append(changes, loop.UpdateStatus(core.Pods, pod).As(event.PodNotReady).CausedBy(node.Marks.Ready).Because("%s", reason).
			Noticing(event.Notice{Warning: true, Reason: "NodeNotReady", Message: "Node is not ready"}))
	}
	return changes
}
