package endpointslice

import (
	"fmt"
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/event"
)

// explanation is what the log will say of an edit.
type explanation struct {
	cause     event.Seq
	eventType string
	reason    string
}

// answeredAnnotation holds the cause of a slice's last write. Edits are made in the order of their causes,
// so every event up to the highest of these has had its answer.
const answeredAnnotation = "wake/answered"

// memory tells a change to a pod or Service, which is news, from damage to the slices, which also leaves a difference.
type memory struct {
	answered event.Seq
	// touched is the last time that anyone wrote or deleted one of the slices.
	touched event.Seq
}

func recall(v *view.View, service serviceEntry, own []sliceEntry) (m memory) {
	for t := range v.DeletedChildren(service.Object.UID) {
		if t.Subject.Resource == discovery.EndpointSlices.Resource() {
			m.touched = t.Deleted
		}
	}
	if len(own) == 0 {
		m.answered = m.touched
	}
	for _, slice := range own {
		m.touched = max(m.touched, slice.Version)
		if answered, err := event.ParseSeq(slice.Object.Annotations[answeredAnnotation]); err == nil {
			m.answered = max(m.answered, min(answered, slice.Version))
		}
	}
	return m
}

// review moves the blame for a difference that no news explains to whoever touched the slices.
func (m memory) review(e explanation) explanation {
	if e.cause <= m.answered {
		e.cause, e.reason = m.touched, e.reason+"; a slice had been edited or deleted"
	}
	return e
}

// isReady reads a condition as the API defines it: unknown counts as ready.
func isReady(e *discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) }

// explain gives a reason such as "hello-x (10.244.0.5) is ready".
func explain(e *discoveryv1.Endpoint, cause event.Seq, eventType, predicate string) explanation {
	who := strings.Join(e.Addresses, ", ")
	if e.TargetRef != nil {
		who = fmt.Sprintf("%s (%s)", e.TargetRef.Name, who)
	}
	return explanation{cause, eventType, who + " " + predicate}
}

// explainAddition blames the last of the things that the endpoint needed.
func explainAddition(service serviceEntry, want *target, past memory) explanation {
	e, pod := &want.endpoint, want.pod
	cause := max(service.Marks.Spec, pod.Marks.Labels, pod.Marks.Ready)
	if want.node.Facts != nil {
		cause = max(cause, want.node.Marks.Created)
	}
	if *e.Conditions.Serving && isReady(e) {
		return explain(e, cause, event.EndpointReady, "is ready")
	}
	// A pod that is not ready may have lacked only its address, whose arrival has no mark.
	if service.Marks.Spec <= past.answered {
		cause = max(cause, pod.Version)
	}
	if isReady(e) {
		return explain(e, cause, event.EndpointReady, publishedAnyway)
	}
	return explain(e, cause, "", "has an address, and is not ready")
}

const publishedAnyway = "is published though it is not ready"

func explainChange(service serviceEntry, have *discoveryv1.Endpoint, want *target) explanation {
	e, marks, eventType := &want.endpoint, want.pod.Marks, ""
	if isReady(e) && !isReady(have) {
		eventType = event.EndpointReady
	} else if isReady(have) && !isReady(e) {
		eventType = event.EndpointRemoved
	}
	was, is := have.Conditions, e.Conditions
	switch {
	case *is.Terminating && !ptr.Deref(was.Terminating, false):
		return explain(e, marks.Deleting, eventType, "is terminating")
	case *is.Serving && !ptr.Deref(was.Serving, false):
		return explain(e, marks.Ready, eventType, "is ready")
	case !*is.Serving && ptr.Deref(was.Serving, false):
		return explain(e, marks.Ready, eventType, "is no longer ready")
	case eventType == event.EndpointReady && !*is.Serving:
		return explain(e, service.Marks.Spec, eventType, publishedAnyway)
	case eventType == event.EndpointRemoved:
		return explain(e, service.Marks.Spec, eventType, "is not ready, and no longer published")
	case !slices.Equal(have.Addresses, e.Addresses):
		return explain(e, want.pod.Version, eventType, "has a new address")
	case !ptr.Equal(have.Zone, e.Zone) && want.node.Facts != nil:
		return explain(e, want.node.Marks.Labels, eventType, "is in another zone")
	}
	return explain(e, service.Marks.Spec, eventType, "follows the Service's spec")
}

func explainRemoval(v *view.View, service serviceEntry, have *discoveryv1.Endpoint) explanation {
	cause, predicate := whyRemoved(v, service, have)
	return explain(have, cause, event.EndpointRemoved, predicate)
}

func whyRemoved(v *view.View, service serviceEntry, have *discoveryv1.Endpoint) (event.Seq, string) {
	const stranger = "is none of the Service's pods"
	if have.TargetRef == nil {
		return 0, stranger
	}
	if t, ok := v.Tombstone(have.TargetRef.UID); ok {
		return t.Deleted, "was deleted"
	}
	pod, ok := view.Get(v, core.Pods, service.Object.Namespace, have.TargetRef.Name)
	if !ok || pod.Object.UID != have.TargetRef.UID {
		return 0, stranger
	}
	node := core.Nodes.Subject("", pod.Object.Spec.NodeName)
	switch {
	case !matches(service.Object, pod.Object):
		return max(service.Marks.Spec, pod.Marks.Labels), "no longer matches the selector"
	case core.PodFinished(pod.Object):
		return pod.Marks.Ready, "has finished"
	case addressOf(pod.Object) == "":
		return pod.Version, "has lost its address"
	case v.Lookup(node) == nil:
		return max(service.Marks.Spec, v.LastDeletion(node, 0)), "is on a node that is gone"
	}
	return 0, "was listed twice"
}

// summarize speaks for several edits of one cause. Traffic that starts is the headline, and then traffic that stops.
func summarize(all []explanation) explanation {
	headline := all[0]
	for _, eventType := range []string{event.EndpointRemoved, event.EndpointReady} {
		if i := slices.IndexFunc(all, func(e explanation) bool { return e.eventType == eventType }); i >= 0 {
			headline = all[i]
		}
	}
	if len(all) > 1 {
		headline.reason += fmt.Sprintf(" (and %d more)", len(all)-1)
	}
	return headline
}
