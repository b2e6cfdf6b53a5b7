package admission

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/admission"
)

// priorities are the classes that every cluster has. A pod with no class has priority 0.
var priorities = map[string]int32{
	"":                        0,
	"system-cluster-critical": 2_000_000_000,
	"system-node-critical":    2_000_001_000,
}

// priority resolves a pod's priority class.
type priority struct{ *admission.Handler }

func (priority) Admit(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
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
	value, known := priorities[spec.PriorityClassName]
	switch {
	case !known:
		return admission.NewForbidden(a, fmt.Errorf("no PriorityClass with name %s was found", spec.PriorityClassName))
	case spec.Priority != nil && *spec.Priority != value:
		return admission.NewForbidden(a, fmt.Errorf("spec.priority is %d, but follows from spec.priorityClassName, which gives %d; leave it out", *spec.Priority, value))
	case spec.PreemptionPolicy != nil && *spec.PreemptionPolicy != corev1.PreemptLowerPriority:
		return admission.NewForbidden(a, fmt.Errorf("spec.preemptionPolicy is %s, but follows from spec.priorityClassName, which gives %s; leave it out", *spec.PreemptionPolicy, corev1.PreemptLowerPriority))
	}
	spec.Priority, spec.PreemptionPolicy = &value, new(corev1.PreemptLowerPriority)
	return nil
}
