package otlp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// Rollout gives a span for the whole, one under it for each pod, and under those one for each stage.
// A step is an event on its pod's span, or else on the whole.
func Rollout(r *report.Replay) Request {
	events := map[event.Subject][]spanEvent{}
	pods := slices.DeleteFunc(slices.Concat(r.NewPods, r.OldPods), func(pod report.RolloutPod) bool { return len(pod.Stages) == 0 })
	for _, pod := range pods {
		events[core.Pods.Subject(r.Subject.Namespace, pod.Name)] = nil
	}
	whole := wholeSpan(r)
	for _, step := range r.Steps {
		if _, ofPod := events[step.Subject]; ofPod {
			events[step.Subject] = append(events[step.Subject], eventOf(step))
		} else if !step.Routine {
			whole.Events = append(whole.Events, eventOf(step))
		}
	}
	spans := []span{whole}
	for _, pod := range pods {
		spans = append(spans, podSpans(&whole, pod, events[core.Pods.Subject(r.Subject.Namespace, pod.Name)])...)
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
