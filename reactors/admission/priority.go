package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/scheduling"
)

// priority resolves a pod's priority class, and keeps the classes fit for that.
type priority struct {
	*admission.Handler
	view func() *view.View
}

func (p priority) Admit(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	pod, ok := podOf(a)
	if !ok {
		return nil
	}
	spec := &pod.Spec
	if old, ok := a.GetOldObject().(*corev1.Pod); ok {
		// The manifest that replaces a pod never had these fields.
		spec.Priority = cmp.Or(spec.Priority, old.Spec.Priority)
		spec.PreemptionPolicy = cmp.Or(spec.PreemptionPolicy, old.Spec.PreemptionPolicy)
		return nil
	}
	class := p.class(spec.PriorityClassName)
	if class == nil {
		return admission.NewForbidden(a, fmt.Errorf("no PriorityClass with name %s was found", spec.PriorityClassName))
	}
	policy := ptr.Deref(class.PreemptionPolicy, corev1.PreemptLowerPriority)
	switch {
	case spec.Priority != nil && *spec.Priority != class.Value:
		return admission.NewForbidden(a, fmt.Errorf("spec.priority is %d, but follows from spec.priorityClassName, which gives %d; leave it out", *spec.Priority, class.Value))
	case spec.PreemptionPolicy != nil && *spec.PreemptionPolicy != policy:
		return admission.NewForbidden(a, fmt.Errorf("spec.preemptionPolicy is %s, but follows from spec.priorityClassName, which gives %s; leave it out", *spec.PreemptionPolicy, policy))
	}
	spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = class.Name, new(class.Value), &policy
	return nil
}

// class finds the class of a pod that gives that name, or nil. With no name and no default, it has priority 0.
func (p priority) class(name string) *schedulingv1.PriorityClass {
	if name == "" {
		return cmp.Or(p.globalDefault(), &schedulingv1.PriorityClass{})
	}
	if entry, ok := view.Get(p.view(), scheduling.PriorityClasses, "", name); ok {
		return entry.Object
	}
	return scheduling.SystemClass(name) // the bootstrap reactor is about to make it
}

// globalDefault gives the lowest, should two have been made the default at the same instant, or nil if none is.
func (p priority) globalDefault() (lowest *schedulingv1.PriorityClass) {
	for entry := range view.List(p.view(), scheduling.PriorityClasses, "") {
		if class := entry.Object; class.GlobalDefault && (lowest == nil || class.Value < lowest.Value) {
			lowest = class
		}
	}
	return lowest
}

func (p priority) Validate(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if a.GetResource() != scheduling.PriorityClasses.GVR() {
		return nil
	}
	if old, ok := a.GetOldObject().(*schedulingv1.PriorityClass); ok && a.GetOperation() == admission.Delete && scheduling.SystemClass(old.Name) != nil {
		return admission.NewForbidden(a, errors.New("this is a system priority class and cannot be deleted"))
	}
	if class, ok := a.GetObject().(*schedulingv1.PriorityClass); ok && class.GlobalDefault {
		if other := p.globalDefault(); other != nil && other.Name != class.Name {
			return admission.NewForbidden(a, fmt.Errorf("PriorityClass %s is already marked as default, and there can be only one", other.Name))
		}
	}
	return nil
}
