package otlp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// Rollout gives a span for the whole, one under it for each pod, and under those one for each stage.
// A step is an event on its pod's span, or else on the whole.
func Rollout(r *report.Replay) Request {
	pods := slices.DeleteFunc(slices.Concat(r.NewPods, r.OldPods), func(pod report.RolloutPod) bool { return len(pod.Stages) == 0 })
	// A StatefulSet's pod takes the name of the one before, so a name has a line of pods, the first to go first.
	lines := map[event.Subject][]report.RolloutPod{}
	for _, pod := range slices.Concat(r.OldPods, r.NewPods) {
		if subject := core.Pods.Subject(r.Subject.Namespace, pod.Name); len(pod.Stages) > 0 {
			lines[subject] = append(lines[subject], pod)
		}
	}
	whole, events := wholeSpan(r), map[types.UID][]spanEvent{}
	for _, step := range r.Steps {
		line := lines[step.Subject]
		if i := slices.IndexFunc(line, func(pod report.RolloutPod) bool { return pod.Deleted == 0 || step.Event <= pod.Deleted }); i >= 0 {
			events[line[i].UID] = append(events[line[i].UID], eventOf(step))
		} else if !step.Routine {
			whole.Events = append(whole.Events, eventOf(step))
		}
	}
	spans := []span{whole}
	for _, pod := range pods {
		spans = append(spans, podSpans(&whole, pod, events[pod.UID])...)
	}
	plural, _, _ := strings.Cut(r.Subject.Resource, ".")
	workload := "k8s." + strings.TrimSuffix(plural, "s")
	return Request{[]resourceSpans{{
		Resource: resource{attributes(
			"service.name", "wake", "k8s.namespace.name", r.Subject.Namespace, workload+".name", r.Subject.Name, workload+".uid", string(r.UID))},
		ScopeSpans: []scopeSpans{{scope{"wake replay"}, spans}},
	}}}
}

func wholeSpan(r *report.Replay) span {
	trace := span{TraceID: id(traceIDSize, r.UID, r.Request.Event)}
	s := trace.child("rollout", fmt.Sprintf("rollout %s", r.Subject.Name), r.Request.Time, r.Until)
	s.Attributes = attributes(
		"wake.revision", strconv.FormatUint(r.Revision, 10), "wake.outcome", string(r.Outcome),
		"wake.actor", r.Request.Actor, "wake.event", r.Request.Event.String(), "wake.images", strings.Join(r.Images, ","))
	if r.Stalled {
		s.Status = status{statusError, "it passed its progress deadline"}
	} else if r.Outcome == report.RolloutCompleted {
		s.Status.Code = statusOK
	}
	return s
}

func podSpans(whole *span, pod report.RolloutPod, events []spanEvent) []span {
	s := whole.child(pod.UID, "pod "+pod.Name, pod.Stages[0].Start, pod.Stages[len(pod.Stages)-1].End)
	s.Attributes, s.Events = attributes("k8s.pod.name", pod.Name, "k8s.pod.uid", string(pod.UID), "k8s.node.name", pod.Node), events
	spans := []span{s}
	for i, stage := range pod.Stages {
		part := s.child(i, string(stage.Stage), stage.Start, stage.End)
		if stage.Unfinished {
			part.Attributes = attributes("wake.outcome", "unfinished")
		}
		spans = append(spans, part)
	}
	return spans
}

func eventOf(step report.RolloutStep) spanEvent {
	return spanEvent{step.Time.UnixNano(), step.Type, attributes(
		"wake.event", step.Event.String(), "wake.subject", step.Subject.String(), "wake.actor", step.Actor, "wake.reason", step.Reason)}
}
