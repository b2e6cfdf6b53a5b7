package core

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/podspec"
	"wake/schemas/table"
)

// Nodes is the Node kind. Unlike others, it keeps the status that it is created with.
var Nodes = kind.Define[corev1.NodeList](kind.Definition[*corev1.Node]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Node"), Plural: "nodes",
		ShortNames: []string{"no"},
	},
	Rules: kind.Rules[*corev1.Node]{
		Default:        defaultNode,
		PrepareUpdate:  func(node, old *corev1.Node) { node.Status = old.Status },
		PrepareStatus:  func(node, old *corev1.Node) { node.Spec = old.Spec },
		Validate:       validateNode,
		ValidateUpdate: validateNodeUpdate,
		ValidateStatus: validateNodeUpdate,
		Warn:           warnNode,
		Fields: func(node *corev1.Node) fields.Set {
			return fields.Set{"spec.unschedulable": strconv.FormatBool(node.Spec.Unschedulable)}
		},
		Cells:     nodeCells,
		EventType: nodeEventType,
		Claims:    nodeClaims,
		Node:      func(node *corev1.Node) string { return node.Name },
		Facets:    nodeFacets,
	},
	Columns: []table.Column{
		table.Name,
		table.Text("Status", "Whether the node is ready, and whether it is cordoned."),
		table.Text("Roles", "The roles that its labels give it."),
		table.Age,
		table.Text("Version", "The version of its agent."),
		table.Wide(table.Text("Internal-IP", "Its address inside the cluster.")),
		table.Wide(table.Text("External-IP", "Its address outside the cluster.")),
		table.Wide(table.Text("OS-Image", "Its operating system.")),
		table.Wide(table.Text("Kernel-Version", "Its kernel.")),
		table.Wide(table.Text("Container-Runtime", "Its container runtime and that runtime's version.")),
	},
})

func defaultNode(node *corev1.Node) {
	// podCIDR is the first of podCIDRs. Where they disagree, a client that knows only podCIDR has changed it.
	spec := &node.Spec
	switch {
	case spec.PodCIDR != "" && (len(spec.PodCIDRs) == 0 || spec.PodCIDRs[0] != spec.PodCIDR):
		spec.PodCIDRs = []string{spec.PodCIDR}
	case len(spec.PodCIDRs) > 0:
		spec.PodCIDR = spec.PodCIDRs[0]
	}
	podspec.RoundUp(node.Status.Capacity, node.Status.Allocatable)
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	}
}

// nodeFacets leaves out of Options what the node reactor adds, so that it changes when a user asks for evictions.
func nodeFacets(node *corev1.Node) kind.Facets {
	var evicting []string
	for _, taint := range EvictingTaints(node) {
		if taint.Key != corev1.TaintNodeUnreachable && taint.Key != corev1.TaintNodeNotReady {
			evicting = append(evicting, taint.ToString())
		}
	}
	return kind.Facets{Spec: &node.Spec, Ready: NodeReady(node), Options: evicting}
}

func nodeClaims(node *corev1.Node) []string {
	if node.Spec.PodCIDR == "" {
		return nil
	}
	return []string{PodCIDRClaim(node.Spec.PodCIDR)}
}

func nodeEventType(node, old *corev1.Node) string {
	switch {
	case node.Spec.Unschedulable && !old.Spec.Unschedulable:
		return event.NodeCordoned
	case !node.Spec.Unschedulable && old.Spec.Unschedulable:
		return event.NodeUncordoned
	case NodeReady(node) && !NodeReady(old):
		return event.NodeReady
	case !NodeReady(node) && NodeReady(old):
		return event.NodeNotReady
	default:
		return ""
	}
}

func nodeCells(node *corev1.Node, now time.Time) []any {
	info := &node.Status.NodeInfo
	return []any{
		node.Name, nodeStatus(node), nodeRoles(node), table.AgeOf(node, now), info.KubeletVersion,
		nodeAddress(node, corev1.NodeInternalIP), nodeAddress(node, corev1.NodeExternalIP),
		cmp.Or(info.OSImage, table.Unknown), cmp.Or(info.KernelVersion, table.Unknown),
		cmp.Or(info.ContainerRuntimeVersion, table.Unknown),
	}
}

func nodeStatus(node *corev1.Node) string {
	status := "Unknown"
	if NodeReady(node) {
		status = "Ready"
	} else if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }) {
		status = "NotReady"
	}
	if node.Spec.Unschedulable {
		status += ",SchedulingDisabled"
	}
	return status
}

func nodeRoles(node *corev1.Node) string {
	var roles []string
	for key, value := range node.Labels {
		if role, ok := strings.CutPrefix(key, "node-role.kubernetes.io/"); ok && role != "" {
			roles = append(roles, role)
		} else if key == "kubernetes.io/role" && value != "" {
			roles = append(roles, value)
		}
	}
	slices.Sort(roles)
	return table.List(slices.Compact(roles))
}

func nodeAddress(node *corev1.Node, addressType corev1.NodeAddressType) string {
	for _, address := range node.Status.Addresses {
		if address.Type == addressType {
			return address.Address
		}
	}
	return table.None
}
