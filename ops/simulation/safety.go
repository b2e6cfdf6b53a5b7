package simulation

import (
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/events"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
)

// These checks count for themselves, from the objects, and so share no mistake with the scheduler or the claims.

// checkRoom looks at the node of each pod that has just been placed.
func (w *world) checkRoom() {
	for _, change := range w.changes {
		before, after, _ := view.Objects(change, core.Pods)
		if after == nil || before != nil && before.Spec.NodeName == after.Spec.NodeName {
			continue
		}
		if node, ok := view.Get(w.view(), core.Nodes, "", after.Spec.NodeName); ok {
			w.checkNode(node.Object)
		}
	}
}

func (w *world) checkNode(node *corev1.Node) {
	var milliCPUs, bytes, pods int64
	ports := map[int32]bool{}
	for pod := range view.OnNode(w.view(), core.Pods, node.Name) {
		if core.PodFinished(pod.Object) {
			continue
		}
		pods++
		for _, container := range pod.Object.Spec.Containers {
			milliCPUs += container.Resources.Requests.Cpu().MilliValue()
			bytes += container.Resources.Requests.Memory().Value()
			for _, port := range container.Ports {
				if port.HostPort != 0 && ports[port.HostPort] {
					w.violate(Room, "two pods on %s have its port %d", node.Name, port.HostPort)
				}
				ports[port.HostPort] = true
			}
		}
	}
	if room := node.Status.Allocatable; milliCPUs > room.Cpu().MilliValue() || bytes > room.Memory().Value() || pods > room.Pods().Value() {
		w.violate(Room, "%s has room for %s pods, %s CPUs and %s, and has %d pods that request %dm and %dMi",
			node.Name, room.Pods(), room.Cpu(), room.Memory(), pods, milliCPUs, bytes>>20)
	}
}

func (w *world) checkAddresses() {
	if !slices.ContainsFunc(w.changes, func(c view.Change) bool { return c.Kind == core.Services.Kind || c.Kind == core.Nodes.Kind }) {
		return
	}
	holders := map[string]event.Subject{}
	hold := func(address string, holder event.Subject) {
		if other, held := holders[address]; held && other != holder {
			w.violate(Addresses, "both %s and %s have %s", other, holder, address)
		}
		holders[address] = holder
	}
	for node := range view.List(w.view(), core.Nodes, "") {
		for _, cidr := range node.Object.Spec.PodCIDRs { // all have one size, so two are equal or apart
			hold(cidr, node.Subject)
		}
	}
	for service := range view.List(w.view(), core.Services, "") {
		spec := service.Object.Spec
		if spec.ClusterIP != corev1.ClusterIPNone {
			hold(spec.ClusterIP, service.Subject)
		}
		for _, port := range spec.Ports {
			if port.NodePort != 0 {
				hold(fmt.Sprint("the node port ", port.NodePort), service.Subject)
			}
			for _, ingress := range service.Object.Status.LoadBalancer.Ingress {
				hold(fmt.Sprint(ingress.IP, ":", port.Port), service.Subject)
			}
		}
	}
}

// checkCauses holds a reactor to more than the log's order: it must have seen the event that it blames.
func (w *world) checkCauses(decision []*events.Message) {
	for _, m := range decision {
		switch {
		case m.Cause == 0 && m.Data.Decision != nil && m.Subject.Resource == core.Pods.Resource() && m.Data.Op != event.Note:
			w.violate(Causes, "%s gives no cause for event %d, %s on %s", m.Actor, m.ID, m.Type, m.Subject)
		case m.Cause == 0:
		case m.Cause >= m.ID, m.Data.Decision != nil && m.Cause > m.Data.Decision.View:
			w.violate(Causes, "%s blames event %d on event %d, which it cannot have seen", m.Actor, m.ID, m.Cause)
		case m.Root != w.Log[m.Cause-1].Root, m.Time.Before(&w.Log[m.Cause-1].Time):
			w.violate(Causes, "event %d has another root than its cause, or an earlier time", m.ID)
		}
	}
}

// checkHistory compares a view that reactors had with what the projection now makes of that moment. They also differ
// if a reactor has written to an object in its view.
func (w *world) checkHistory() {
	then := oneOf(w, w.views[1:]...)
	recalled, err := w.projection.ViewAt(w.ctx, then.Seq())
	if err != nil {
		w.violate(History, "event %d cannot be read: %v", then.Seq(), err)
		return
	}
	for _, pair := range [][2]*view.View{{then, recalled}, {recalled, then}} {
		for entry := range pair[0].All() {
			if other := pair[1].Lookup(entry.Subject); other == nil || other.Marks != entry.Marks || !reflect.DeepEqual(other.Object, entry.Object) {
				w.violate(History, "%s is not as it was at event %d", entry.Subject, then.Seq())
			}
		}
	}
}
