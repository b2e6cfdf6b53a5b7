package why_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/events"
	"wake/projections"
	"wake/projections/why"
	"wake/reactors/loop/looptest"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// asking folds a world's log, and gives a way to ask it about an object.
func asking(tb testing.TB, w *looptest.World, k *kind.Kind, obj kind.Object) func() *report.Why {
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	log, err := projections.Open(tb.TempDir(), schemas.Builtin)
	must(err)
	tb.Cleanup(func() { must(log.Close()) })
	for batch := range slices.Chunk(w.Log, 1000) {
		var messages []*events.Message
		for _, ev := range batch {
			body, err := event.Marshal(ev)
			must(err)
			messages = append(messages, &events.Message{Event: *ev, Body: body})
		}
		must(log.Apply(messages))
	}
	return func() *report.Why {
		answer, err := why.Answer(log, why.Question{
			Kind: k, Subject: k.SubjectOf(obj), Restarts: why.DefaultRestarts, Now: w.Now, MayRead: func(event.Subject) bool { return true },
		})
		must(err)
		return answer
	}
}

func TestALongChainKeepsItsRootAndItsEnd(t *testing.T) {
	for _, length := range []int{1, why.MaxChain, why.MaxChain + 1, 500} {
		w, cm := looptest.New(t), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "relay"}}
		for i := range length {
			cm.Data = map[string]string{"n": fmt.Sprint(i)}
			w.PutCausedBy(cm, w.View.Seq())
		}
		chain := asking(t, w, core.ConfigMaps.Kind, cm)().Chain
		if len(chain) != min(length, why.MaxChain) || chain[0].ID != 1 || chain[len(chain)-1].ID != w.View.Seq() {
			t.Fatalf("of %d links, there are %d, from %d to %d", length, len(chain), chain[0].ID, chain[len(chain)-1].ID)
		}
		for i, link := range chain[1:] {
			if gap := link.Event.Cause != chain[i].ID; gap != link.AfterGap {
				t.Errorf("of %d links, %d follows %d, and AfterGap is %t", length, link.ID, chain[i].ID, link.AfterGap)
			}
		}
	}
}

// BenchmarkABusyPod asks about a deleted pod that restarted 100 times, evenly among ever more versions.
func BenchmarkABusyPod(b *testing.B) {
	for _, versions := range []int{300, 30_000} {
		b.Run(fmt.Sprint(versions), func(b *testing.B) {
			w, pod := looptest.New(b), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "busy"}}
			for i := range versions + 1 {
				pod.Status.Message = fmt.Sprint(i)
				pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", RestartCount: int32(i * 100 / versions)}}
				w.Put(pod)
			}
			w.Remove(pod)
			ask := asking(b, w, core.Pods.Kind, pod)
			for b.Loop() {
				if listed := len(ask().Restarts); listed != 100 {
					b.Fatalf("%d restarts are listed", listed)
				}
			}
		})
	}
}
