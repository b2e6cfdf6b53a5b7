package admission

import (
	"context"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apiserver/pkg/admission"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/networking"
)

// defaultIngressClass gives a new Ingress that names no class the default one, which it keeps if the default changes.
type defaultIngressClass struct {
	*admission.Handler
	view func() *view.View
}

func (p defaultIngressClass) Admit(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	in, ok := a.GetObject().(*networkingv1.Ingress)
	if !ok || in.Spec.IngressClassName != nil {
		return nil
	}
	if _, annotated := in.Annotations[networking.ClassAnnotation]; annotated {
		return nil
	}
	if class := routes.DefaultIngressClass(p.view()); class != nil {
		in.Spec.IngressClassName = new(class.Name)
	}
	return nil
}
