package simulation

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// strikes reports whether a fault does so now, which in a storm it does once in so many times.
func (w *world) strikes(fault string, oneIn int) bool {
	if !w.stormy || !w.oneIn(oneIn) {
		return false
	}
	w.Faults[fault]++
	return true
}

// crash restarts the reactor of a decision that is under way, any other, or all of the server's.
func (w *world) crash() {
	w.Faults["crash"]++
	if w.oneIn(3) {
		w.remark("the leader crashes")
		w.changeLeader()
		return
	}
	c := oneOf(w, w.crews...)
	if len(w.pending) > 0 {
		c = oneOf(w, w.pending...).crew
	}
	w.remark("%s crashes", c.reactor.Name)
	w.restart(c)
}

func (w *world) toggleMachine() {
	if m := oneOf(w, w.machines...); m.on {
		w.Faults["lost node"]++
		w.switchOff(m)
	} else {
		w.switchOn(m)
	}
}

// scrapMachine switches a machine off and deletes its Node. If it comes back, it registers anew.
func (w *world) scrapMachine() {
	m := oneOf(w, w.machines...)
	w.switchOff(m)
	w.restart(m.crew)
	if node := w.view().Lookup(core.Nodes.Subject("", m.name)); node != nil {
		w.ask("delete", loop.Delete(node.Kind, node.Object))
	}
}

// breakPod has a ready pod fail its probe for a moment, or die.
func (w *world) breakPod() {
	entry := w.any(core.Pods.Kind)
	if entry == nil || !core.PodReady(entry.Object.(*corev1.Pod)) {
		return
	}
	w.Faults["broken pod"]++
	pod := reported(entry.Object.(*corev1.Pod), oneOf(w, corev1.PodRunning, corev1.PodFailed), false, now())
	w.request(event.NodeActorPrefix+pod.Spec.NodeName, "update", entry.Subject, func(ctx context.Context) error {
		return w.api.Apply(ctx, loop.UpdateStatus(core.Pods, pod))
	})
}
