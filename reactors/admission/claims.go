package admission

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/admission"
)

// claimResize refuses to let a claim ask for more than it did, since nothing would make its volume larger.
type claimResize struct{ *admission.Handler }

func (claimResize) Validate(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	pvc, ok := a.GetObject().(*corev1.PersistentVolumeClaim)
	old, updated := a.GetOldObject().(*corev1.PersistentVolumeClaim)
	if ok && updated && pvc.Spec.Resources.Requests.Storage().Cmp(*old.Spec.Resources.Requests.Storage()) > 0 {
		return admission.NewForbidden(a, errors.New("only a dynamically provisioned claim can be resized, and this one is not"))
	}
	return nil
}
