package configured

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"

	"wake/schemas/kind"
)

// kinship is what ties a new object to its controller, if it has one.
type kinship struct {
	parent *metav1.OwnerReference
	labels labels.Set
}

func kinshipOf(a admission.Attributes) kinship {
	if obj, ok := a.GetObject().(metav1.Object); ok && a.GetOperation() == admission.Create {
		return kinship{metav1.GetControllerOf(obj), maps.Clone(obj.GetLabels())}
	}
	return kinship{}
}

// refuseStray refuses a reactor's new child if webhooks have changed it so that its parent would not count it.
// The reactor would make another, and another, as fast as the log can take them.
func (c Cluster) refuseStray(ctx context.Context, a admission.Attributes, before kinship) error {
	mutations := c.record(ctx, a).Mutations
	if before.parent == nil || mutations == nil {
		return nil
	}
	if byUser := c.Requester(ctx, a.GetUserInfo()) == a.GetUserInfo(); byUser {
		return nil
	}
	after, selector := kinshipOf(a), c.selector(ctx, a.GetNamespace(), before.parent)
	if after.parent != nil && after.parent.UID == before.parent.UID && (selector.Matches(after.labels) || !selector.Matches(before.labels)) {
		return nil
	}
	var names []string
	for _, m := range mutations {
		names = append(names, strconv.Quote(m.Webhook))
	}
	return admission.NewForbidden(a, fmt.Errorf("once admission webhook %s has changed its labels or owners, it no longer belongs to %s %s",
		strings.Join(names, " or "), before.parent.Kind, before.parent.Name))
}

// selector gives the one by which a parent finds its children. Without one, any labels will do.
func (c Cluster) selector(ctx context.Context, namespace string, parent *metav1.OwnerReference) labels.Selector {
	k, _ := c.Kind(ctx, schema.FromAPIVersionAndKind(parent.APIVersion, parent.Kind)) // only a custom kind can fail, and has no reactor
	if k == nil {
		return labels.Everything()
	}
	if entry := c.View().Lookup(k.Subject(namespace, parent.Name)); entry != nil {
		if selector, err := metav1.LabelSelectorAsSelector(selectorOf(entry.Object)); err == nil {
			return selector
		}
	}
	return labels.Everything()
}

func selectorOf(parent kind.Object) *metav1.LabelSelector {
	switch p := parent.(type) {
	case *appsv1.Deployment:
		return p.Spec.Selector
	case *appsv1.ReplicaSet:
		return p.Spec.Selector
	case *appsv1.StatefulSet:
		return p.Spec.Selector
	case *appsv1.DaemonSet:
		return p.Spec.Selector
	case *batchv1.Job:
		return p.Spec.Selector
	}
	return &metav1.LabelSelector{}
}
