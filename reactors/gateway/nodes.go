package gateway

import (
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
	case before == nil || after == nil || !reflect.DeepEqual(outlineOf(before), outlineOf(after)):
		touch(everyNode, c.Subject)
		fallthrough
	default:
		touch(c.Subject.Name, c.Subject)
	}
}

// outline is what it takes to reach a node and its pods. It reads as a Node, but has none of the empty members of one.
type outline struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     corev1.NodeSpec   `json:"spec"`
	Status   struct {
		Addresses []corev1.NodeAddress `json:"addresses,omitempty"`
	} `json:"status"`
}

func outlineOf(node *corev1.Node) (o outline) {
	o.Metadata.Name, o.Spec.PodCIDR, o.Status.Addresses = node.Name, node.Spec.PodCIDR, node.Status.Addresses
	for key, value := range node.Labels {
		if strings.HasPrefix(key, "wake/") {
			metav1.SetMetaDataLabel(&o.Metadata, key, value)
		}
	}
	return o
}
