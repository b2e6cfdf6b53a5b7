package endpointslice_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/reactors/endpointslice"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

type step = func(*looptest.World) event.Seq

func put(obj kind.Object) step    { return func(w *looptest.World) event.Seq { return w.Put(obj) } }
func remove(obj kind.Object) step { return func(w *looptest.World) event.Seq { return w.Remove(obj) } }

// Before the reactor runs, each change is followed by one that does not matter, which must not get the blame.
func TestEachWriteNamesWhatMadeItNecessary(t *testing.T) {
	type objects = []kind.Object
	serving := objects{pod(1), service()}
	emptySlice := func(w *looptest.World) event.Seq {
		slice := allSlices(w)[0]
		slice.Endpoints = nil
		return w.Put(slice)
	}
	const p1, restored = "p1 (10.244.0.1) ", "is ready; a slice had been edited or deleted"
	for name, tc := range map[string]struct {
		before            objects
		change            step
		eventType, reason string
	}{
		"the Service is first": {nil, put(service()), "EndpointSliceCreated", "no pod that the Service selects has an address"},
		"the Service is last":  {objects{pod(1), pod(2)}, put(service()), "EndpointReady", p1 + "is ready (and 1 more)"},
		"an address arrives": {
			objects{pod(1, unstarted), service()}, put(pod(1, unready)), "EndpointSliceUpdated", p1 + "has an address, and is not ready",
		},
		"ready at once": {objects{pod(1, unstarted), service()}, put(pod(1)), "EndpointReady", p1 + "is ready"},
		"ready later":   {objects{pod(1, unready), service()}, put(pod(1)), "EndpointReady", p1 + "is ready"},
		"labelled last": {objects{service(), pod(1, unlabelled)}, put(pod(1)), "EndpointReady", p1 + "is ready"},
		"published": {
			objects{pod(1, unready), service()}, put(service(publishing)), "EndpointReady", p1 + "is published though it is not ready",
		},
		"a probe fails": {serving, put(pod(1, unready)), "EndpointRemoved", p1 + "is no longer ready"},
		"deletion is requested": {
			serving, func(w *looptest.World) event.Seq { return w.Delete(pod(1)) }, "EndpointRemoved", p1 + "is terminating",
		},
		"the pod is gone":       {serving, remove(pod(1)), "EndpointRemoved", p1 + "was deleted"},
		"the pod fails":         {serving, put(pod(1, finished)), "EndpointRemoved", p1 + "has finished"},
		"the pod is unlabelled": {serving, put(pod(1, unlabelled)), "EndpointRemoved", p1 + "no longer matches the selector"},
		"the node is gone":      {serving, remove(node("a")), "EndpointRemoved", p1 + "is on a node that is gone"},
		"the node changes zone": {serving, put(node("b")), "EndpointSliceUpdated", p1 + "is in another zone"},
		"the port changes":      {serving, put(service(target(intstr.FromInt32(81)))), "EndpointSliceUpdated", p1 + "follows the Service's spec"},
		"the slice is emptied":  {serving, emptySlice, "EndpointReady", p1 + restored},
		"the slice is deleted": {
			serving, func(w *looptest.World) event.Seq { return w.Delete(allSlices(w)[0]) }, "EndpointReady", p1 + restored,
		},
		"its labels change": {
			serving, put(service(func(s *corev1.Service) { s.Labels = map[string]string{"a": "b"} })), "EndpointSliceUpdated", "it carries the Service's labels",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := settled(t, tc.before...)
			cause := tc.change(w)
			for entry := range w.View.All() {
				// The arrival of an address has no mark, so it is known only as the pod's latest change.
				if _, isService := entry.Object.(*corev1.Service); isService || entry.Subject.Name == "p1" && name != "an address arrives" {
					obj := entry.Object.DeepCopyObject().(kind.Object)
					obj.SetAnnotations(map[string]string{"a": "b"})
					w.Put(obj)
				}
			}
			got := writes(w)
			if len(got) != 1 {
				t.Fatalf("%d writes, want 1", len(got))
			}
			if ev := got[0]; ev.Cause != cause || ev.Type != event.TypePrefix+tc.eventType || ev.Data.Reason != tc.reason {
				t.Errorf("got  %s, cause %d: %s\nwant %s, cause %d: %s", ev.Type, ev.Cause, ev.Data.Reason, tc.eventType, cause, tc.reason)
			}
		})
	}
}

func TestOverlappingChangesAreOneDecisionButKeepTheirOwnBlame(t *testing.T) {
	w := settled(t, pod(1), pod(2, unready), pod(3, unready), service())
	causes := []event.Seq{w.Put(pod(3)), w.Delete(pod(1)), w.Put(pod(2))}
	w.Step(0)

	got := w.Since(causes[2])
	if len(got) != len(causes) || listing(w) != "[8080: p1?! p2 p3]" {
		t.Fatalf("%d writes left %s", len(got), listing(w))
	}
	for i, ev := range got {
		if ev.Cause != causes[i] {
			t.Errorf("%q is caused by %d, want %d", ev.Data.Reason, ev.Cause, causes[i])
		}
	}
}

func TestAChangeDuringADecisionIsNotBlamedOnThatDecision(t *testing.T) {
	w := settled(t, pod(1, unready), pod(2, unready), service())
	first := w.Put(pod(1))
	decision := endpointslice.New().Decide(w.Input(core.Services.SubjectOf(service())))
	second := w.Put(pod(2))
	w.PutCausedBy(decision.Changes[0].Object, first)
	if got := writes(w); len(got) != 1 || got[0].Cause != second {
		t.Errorf("got %v, want one write caused by %d", got, second)
	}
}
