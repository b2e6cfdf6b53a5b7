package admission

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/admission"

	"wake/projections/claims"
	"wake/projections/view"
	"wake/schemas/core"
)

// defaultClass gives the default StorageClass to a new claim that leaves its class open.
type defaultClass struct {
	*admission.Handler
	view func() *view.View
}

func (d defaultClass) Admit(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if pvc, ok := a.GetObject().(*corev1.PersistentVolumeClaim); ok && core.LeavesClassOpen(pvc) {
		if class, exists := claims.DefaultClass(d.view()); exists {
			claims.AssignClass(pvc, class.Object)
		}
	}
	return nil
}

// claimResize refuses to let a claim ask for more than it did, since nothing would make its volume larger.
type claimResize struct{ *admission.Handler }

func (claimResize) Validate(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	pvc, ok := a.GetObject().(*corev1.PersistentVolumeClaim)
	old, updated := a.GetOldObject().(*corev1.PersistentVolumeClaim)
	if ok && updated && pvc.Spec.Resources.Requests.Storage().Cmp(*old.Spec.Resources.Requests.Storage()) > 0 {
		return admission.NewForbidden(a, errors.New("a claim cannot be resized, since Wake expands no volume"))
	}
	return nil
}
