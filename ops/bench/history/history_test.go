package history

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"wake/ops/client"
	"wake/schemas/event"
)

// BenchmarkHistory asks questions about the end of a log and about its middle, through the API over TLS.
func BenchmarkHistory(b *testing.B) {
	for _, size := range sizes() {
		b.Run("events="+size.String(), func(b *testing.B) {
			s := grown(b, size)
			ctx, c := b.Context(), s.Client("", "")
			var middle event.Event // the start of a pod that has been deleted since, with its Deployment
			must(0, c.Log(ctx, client.LogQuery{Since: (size / 2).String(), Types: []string{event.PodReady}, Tail: -1}, func(line []byte) error {
				if middle.ID == 0 || !strings.HasPrefix(middle.Subject.Name, "app-") {
					return json.Unmarshal(line, &middle)
				}
				return nil
			}))
			pod := middle.Subject.Name
			deployment := strings.Join(strings.Split(pod, "-")[:2], "-")
			past := func(path string) int {
				return len(must(s.CoreV1().RESTClient().Get().AbsPath("at", middle.ID.String(), path).DoRaw(ctx)))
			}
			replay := func(name string) int {
				return len(must(c.Replay(ctx, client.RolloutQuery{Target: "deployment/" + name})).NewPods)
			}

			measure(b, "why a Deployment", func() int { return len(must(c.Why(ctx, "deployment/hello", 10)).Chain) })
			measure(b, "why a deleted pod", func() int { return len(must(c.Why(ctx, "pod/"+pod, 10)).Chain) })
			measure(b, "replay the latest", func() int { return replay("hello") })
			measure(b, "replay a deleted Deployment", func() int { return replay(deployment) })
			measure(b, "get a past pod", func() int { return past("api/v1/namespaces/default/pods/" + pod) })
			measure(b, "list past pods", func() int { return past("api/v1/namespaces/default/pods") })
		})
	}
}

// measure reports the median and the slowest answer, the first among them, and the answer's size in parts or bytes.
func measure(b *testing.B, name string, ask func() int) {
	summarize(b, name, func() (time.Duration, int) {
		began, size := time.Now(), ask()
		return time.Since(began), size
	})
}

// summarize is measure for what times itself.
func summarize(b *testing.B, name string, ask func() (time.Duration, int)) {
	b.Run(name, func(b *testing.B) {
		var times []time.Duration
		size := 0
		for b.Loop() {
			var took time.Duration
			took, size = ask()
			times = append(times, took)
		}
		if size == 0 {
			b.Fatal("the answer is empty")
		}
		slices.Sort(times)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(size), "size")
		b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
		b.ReportMetric(times[len(times)-1].Seconds()*1000, "max-ms")
	})
}
