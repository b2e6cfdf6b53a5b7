package replicaset_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/reactors/loop"
	"wake/schemas/event"
)

func causes(events []*event.Event) []event.Seq {
	var seqs []event.Seq
	for _, e := range events {
		seqs = append(seqs, e.Cause)
	}
	slices.Sort(seqs)
	return seqs
}

func (w world) fail(pod *corev1.Pod) event.Seq {
	pod.Status = corev1.PodStatus{Phase: corev1.PodFailed}
	return w.Put(pod)
}

func (w world) relabel(pod *corev1.Pod) event.Seq {
	pod.Labels["app"] = "stray"
	return w.Put(pod)
}

// Each story starts with three ready pods, and returns the cause that each new pod should have.
func TestANewPodNamesWhatCalledForIt(t *testing.T) {
	type seqs = []event.Seq
	for name, story := range map[string]func(w world, pods []*corev1.Pod) seqs{
		"a deletion":          func(w world, pods []*corev1.Pod) seqs { return seqs{w.Delete(pods[0])} },
		"a forced deletion":   func(w world, pods []*corev1.Pod) seqs { return seqs{w.Remove(pods[0])} },
		"a failure":           func(w world, pods []*corev1.Pod) seqs { return seqs{w.fail(pods[0])} },
		"a change of labels":  func(w world, pods []*corev1.Pod) seqs { return seqs{w.relabel(pods[0])} },
		"a scale":             func(w world, _ []*corev1.Pod) seqs { return seqs{w.scale(4)} },
		"three fates at once": func(w world, p []*corev1.Pod) seqs { return seqs{w.Delete(p[0]), w.fail(p[1]), w.relabel(p[2])} },
		"a deletion that is over before the set looks": func(w world, pods []*corev1.Pod) seqs {
			asked := w.Delete(pods[0])
			w.Remove(pods[0])
			return seqs{asked}
		},
		"a deletion just before a scale": func(w world, pods []*corev1.Pod) seqs {
			deleted, scaled := w.Delete(pods[0]), w.scale(5)
			return seqs{deleted, scaled, scaled}
		},
		"a deletion in the middle of a scale": func(w world, pods []*corev1.Pod) seqs {
			scaled := w.scale(9)
			w.Step(0)
			return append(slices.Repeat(seqs{scaled}, 6), w.Delete(pods[0]))
		},
		"a scale up after a scale down": func(w world, _ []*corev1.Pod) seqs {
			w.scale(1)
			w.Settle()
			scaled := w.scale(3)
			return seqs{scaled, scaled}
		},
		"a deletion after a scale down": func(w world, pods []*corev1.Pod) seqs {
			w.scale(1)
			w.Settle()
			return seqs{w.Delete(pods[0])}
		},
		"a deletion, and then the clearing away of a pod that was replaced before": func(w world, pods []*corev1.Pod) seqs {
			failed := w.fail(pods[0])
			w.Settle()
			deleted := w.Delete(pods[1])
			w.Delete(pods[0])
			return seqs{failed, deleted}
		},
		"the deletion of a replacement": func(w world, pods []*corev1.Pod) seqs {
			first := w.Delete(pods[0])
			w.RunPods(nil)
			return seqs{first, w.Delete(w.Pods()[2])}
		},
		"a change of labels whose answer is refused at first": func(w world, pods []*corev1.Pod) seqs {
			w.refuse(loop.VerbCreate)
			relabelled := w.relabel(pods[0])
			w.Settle()
			w.Refuse = nil
			w.Advance(time.Minute)
			return seqs{relabelled}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.scale(3)
			w.RunPods(nil)
			start := w.View.Seq()
			want := story(w, w.Pods())
			w.RunPods(nil)
			if got := causes(w.Typed(podCreated, start)); !slices.Equal(got, want) {
				t.Errorf("the new pods' causes are %v, want %v", got, want)
			}
			for _, e := range w.Since(start) {
				if e.Root <= start || (e.Actor == "wake:replicaset" && (e.Cause == 0 || e.Data.Reason == "")) {
					t.Errorf("%s on %s has root %d and reason %q; the story began after %d", e.Type, e.Subject, e.Root, e.Data.Reason, start)
				}
			}
		})
	}
}

func TestARelabelledPodIsReleased(t *testing.T) {
	w := newWorld(t)
	w.scale(1)
	w.RunPods(nil)
	relabelled := w.relabel(w.Pods()[0])
	w.Settle()
	if got := causes(w.Typed(event.Released, 0)); !slices.Equal(got, []event.Seq{relabelled}) || len(w.Pods()[0].OwnerReferences) != 0 {
		t.Errorf("releases have causes %v, and the pod has owners %v", got, w.Pods()[0].OwnerReferences)
	}
}
