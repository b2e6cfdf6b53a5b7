package routes

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
)

// UnboundAnnotation is on a Node whose proxy cannot listen on some port. It is a JSON object of reasons by port.
const UnboundAnnotation = "wake/proxy-unbound"

// MaxFronts is as many addresses as a Gateway's status may have. It also keeps most nodes' comings and goings from
// rewriting every status.
const MaxFronts = 16

// Front is a node at which a status says that the proxy answers. Every node's does, named or not.
type Front struct{ Node, IP string }

// Unbound gives the ports on which a node's proxy cannot listen, with the reasons.
func Unbound(node *corev1.Node) (reasons map[int32]string) {
	if text, ok := node.Annotations[UnboundAnnotation]; !ok || json.Unmarshal([]byte(text), &reasons) != nil {
		return nil
	}
	return reasons
}

// FrontOf gives a node as a front, or the zero value if it is not ready to be one.
func FrontOf(node *corev1.Node) Front {
	if node == nil || !core.NodeReady(node) || !core.NodeHasAgent(node) {
		return Front{}
	}
	if _, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]; excluded {
		return Front{}
	}
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return Front{node.Name, address.Address}
		}
	}
	return Front{}
}

// Blocked is a port on which a node cannot listen.
type Blocked struct {
	Node   view.Entry[*corev1.Node]
	Port   int32
	Reason string
}

func (b Blocked) String() string {
	return fmt.Sprintf("node %s cannot listen on port %d: %s", b.Node.Object.Name, b.Port, b.Reason)
}

// Fronts lists, by name, the first ready nodes that listen on all the ports, and what keeps out those that it passed over.
func Fronts(v *view.View, ports []int32) (fronts []Front, blocked []Blocked) {
	for node := range view.List(v, core.Nodes, "") {
		front, unbound := FrontOf(node.Object), Unbound(node.Object)
		switch i := slices.IndexFunc(ports, func(port int32) bool { return unbound[port] != "" }); {
		case front == Front{}:
		case i >= 0:
			blocked = append(blocked, Blocked{node, ports[i], unbound[ports[i]]})
		default:
			fronts = append(fronts, front)
		}
		if len(fronts) == MaxFronts {
			break
		}
	}
	return fronts, blocked
}

// MovesFronts reports whether a change, of any kind, may alter what Fronts gives.
func MovesFronts(v *view.View, c view.Change) bool {
	before, after, ok := view.Objects(c, core.Nodes)
	if !ok || FrontOf(before) == FrontOf(after) && (before == nil || after == nil || before.Annotations[UnboundAnnotation] == after.Annotations[UnboundAnnotation]) {
		return false
	}
	ahead := 0
	for node := range view.List(v, core.Nodes, "") {
		if node.Object.Name >= c.Subject.Name || ahead == MaxFronts {
			break
		} else if FrontOf(node.Object) != (Front{}) && Unbound(node.Object) == nil {
			ahead++
		}
	}
	return ahead < MaxFronts
}

// HostPortHolders finds, by node, the pods that have a port at their node's own address.
func HostPortHolders(v *view.View, port core.Port) map[string]view.Entry[*corev1.Pod] {
	holders := map[string]view.Entry[*corev1.Pod]{}
	for pod := range view.Indexed(v, core.Pods, core.HoldsHostPort(port)) {
		node, known := view.Get(v, core.Nodes, "", pod.Object.Spec.NodeName)
		if known && slices.ContainsFunc(core.HostPorts(pod.Object), func(p corev1.ContainerPort) bool {
			return core.PortOf(p.HostPort, p.Protocol) == port && slices.Contains([]string{"", "0.0.0.0", core.NodeIP(node.Object).String()}, p.HostIP)
		}) {
			holders[node.Subject.Name] = pod
		}
	}
	return holders
}
