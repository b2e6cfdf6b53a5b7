package deputy

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/apiserver/store"
	"wake/schemas/apps"
	"wake/schemas/batch"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/rbac"
)

// foundations are restored first and in this order, since other objects refer to them.
var foundations = []*kind.Kind{
	core.Namespaces.Kind, core.ServiceAccounts.Kind, core.Secrets.Kind, core.ConfigMaps.Kind, rbac.Roles.Kind, rbac.RoleBindings.Kind, core.Services.Kind,
	core.PersistentVolumeClaims.Kind,
}

// pastObject is an object as it was.
type pastObject struct {
	kind *kind.Kind
	kind.Object
}

func (p pastObject) subject() event.Subject { return p.kind.SubjectOf(p.Object) }

// rank puts foundations first, and dependents after whatever may own them.
func (p pastObject) rank() int {
	if len(p.GetOwnerReferences()) > 0 {
		return len(foundations) + 1
	} else if i := slices.Index(foundations, p.kind); i >= 0 {
		return i
	}
	return len(foundations)
}

// finished reports whether the object is work that had come to its end.
func (p pastObject) finished() bool {
	switch work := p.Object.(type) {
	case *corev1.Pod:
		return core.PodFinished(work)
	case *batchv1.Job:
		return batch.Ending(work) != nil
	}
	return false
}

// isCopy reports whether the object only repeated a Service's EndpointSlices, and so comes back with the Service.
func (p pastObject) isCopy() bool {
	e, ok := p.Object.(*corev1.Endpoints)
	return ok && (core.IsCopiedFromSlices(e) || e.Namespace == metav1.NamespaceDefault && e.Name == "kubernetes")
}

// lostValues says why a Secret has no values, if it has lost them.
func (p pastObject) lostValues() string {
	if seq, forgotten := p.GetAnnotations()[store.ForgottenAnnotation]; forgotten && p.kind.Sealed {
		return "its values of that time were forgotten at event " + seq
	}
	return ""
}

// pod is the object itself, or one made from its template, or else an empty one.
func (p pastObject) pod() *corev1.Pod {
	if pod, ok := p.Object.(*corev1.Pod); ok {
		return pod
	} else if template := cmp.Or(apps.TemplateOf(p.Object), batch.TemplateOf(p.Object)); template != nil {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.GetNamespace()}, Spec: template.Spec}
	}
	return &corev1.Pod{}
}
