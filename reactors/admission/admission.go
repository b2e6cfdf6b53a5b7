// Package admission holds the built-in steps between a write and the log. Every write, whether a client's or a
// reactor's, passes the mutating steps, then its kind's validation, then the validating steps.
//
// The plugins read the current view, which holds every acknowledged write, so none of them waits for a cache.
package admission

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/admission"

	"wake/projections/view"
	"wake/schemas/event"
)

// Cluster is what the plugins need of the store.
type Cluster struct {
	// View gives the current state.
	View func() *view.View
	// Guard makes the commit that ctx belongs to depend on another object's version.
	Guard func(ctx context.Context, guard event.Guard)
	// Record gives what the event of a write to a resource will say of its admission.
	Record func(ctx context.Context, resource string) *event.Admission
}

// Builtin lists the plugins in the order in which they run.
func Builtin(c Cluster) []admission.Interface {
	return []admission.Interface{
		namespaceLifecycle{admission.NewHandler(admission.Create, admission.Delete), c},
		limitRanges{admission.NewHandler(admission.Create, admission.Update), c.View},
		serviceAccounts{admission.NewHandler(admission.Create), c.View},
		priority{admission.NewHandler(admission.Create, admission.Update, admission.Delete), c.View},
		defaultTolerations{admission.NewHandler(admission.Create, admission.Update)},
		defaultClass{admission.NewHandler(admission.Create), c.View},
		claimResize{admission.NewHandler(admission.Update)},
		defaultIngressClass{admission.NewHandler(admission.Create), c.View},
		newPodSecurity(c),
	}
}

// podOf gives the pod that a request writes, unless it writes something else or only a subresource.
func podOf(a admission.Attributes) (*corev1.Pod, bool) {
	pod, ok := a.GetObject().(*corev1.Pod)
	return pod, ok && a.GetSubresource() == ""
}
