package lifecycle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/event"
)

// A deleted pod waits for its traffic to be routed elsewhere for a third of its grace period, within these bounds.
const (
	minDrain = 2 * time.Second
	// MaxDrain outlasts a busy disk or an election, and the time in which a silent node is found lost.
	MaxDrain = 10 * time.Second
)

// drained reports whether a pod may be told to stop without dropping a request. It may once its EndpointSlices
// have let go of it, and every node has applied that.
func (p *planner) drained() bool {
	if !p.Ending.Deleted || p.Drain.Done {
		return true
	}
	pod := p.Pod.Object
	var latest event.Seq
	var serving bool
	for slice := range view.List(p.View, discovery.EndpointSlices, pod.Namespace) {
		latest = max(latest, slice.Version)
		serving = serving || slices.ContainsFunc(slice.Object.Endpoints, func(e discoveryv1.Endpoint) bool {
			return e.TargetRef != nil && e.TargetRef.UID == pod.UID && !ptr.Deref(e.Conditions.Terminating, false)
		})
	}
	limit := min(max(p.Ending.Grace/3, minDrain), MaxDrain)
	if !serving && !selected(p.View, pod) || p.reached(p.Ending.Since.Add(limit)) {
		return true
	}
	if !serving && !p.Drain.Busy {
		p.do(Action{Verb: Drain, Routed: latest})
	}
	return false
}

func selected(v *view.View, pod *corev1.Pod) bool {
	for service := range view.List(v, core.Services, pod.Namespace) {
		if selector := service.Object.Spec.Selector; len(selector) > 0 && labels.ValidatedSetSelector(selector).Matches(labels.Set(pod.Labels)) {
			return true
		}
	}
	return false
}
