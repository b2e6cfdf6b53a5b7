package gateway

import (
	"maps"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
)

// nodes is the share of a node's own Node, and of an outline of every other. Most changes to a Node leave its outline
// as it was, so a node that comes, goes or is tainted is not news to all the rest.
type nodes struct{ whole }

func (nodes) affected(_ *view.View, c view.Change, touch func(string, event.Subject)) {
	switch before, after, isNode := view.Objects(c, core.Nodes); {
	case !isNode:
	case before == nil || after == nil || !reflect.DeepEqual(outline(before), outline(after)):
		touch(everyNode, c.Subject)
		fallthrough
	default:
		touch(c.Subject.Name, c.Subject)
	}
}

// outline is what it takes to reach a node and its pods.
func outline(node *corev1.Node) *corev1.Node {
	labels := maps.Clone(node.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return !strings.HasPrefix(key, "wake/") })
	if len(labels) == 0 {
		labels = nil
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: labels},
		Spec:       corev1.NodeSpec{PodCIDR: node.Spec.PodCIDR},
		Status:     corev1.NodeStatus{Addresses: node.Status.Addresses},
	}
}
