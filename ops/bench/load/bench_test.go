package load

import (
	"context"
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/client"
	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// BenchmarkWatchers has one client write while all watch. Each run is one trial, whatever -benchtime says.
func BenchmarkWatchers(b *testing.B) {
	const creations = 200
	for _, watchers := range []int{100, 1000} {
		for _, stalled := range []int{0, 1} {
			b.Run(fmt.Sprintf("watchers=%d/stalled=%d", watchers, stalled), func(b *testing.B) {
				s := up(b)
				if stalled > 0 {
					s.stall()
				}
				served, writer := s.audience(watchers-stalled, "", creations), s.user("writer")
				began := time.Now()
				var writes []time.Duration
				for range creations {
					sent := time.Now()
					if got := writer.create(b.Context(), configMap("small", 1000)); got != created {
						b.Fatalf("a write got %s", got)
					}
					writes = append(writes, time.Since(sent))
				}
				written := time.Now()
				served()
				slices.Sort(writes)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(milliseconds(writes[creations/2]), "write-median-ms")
				b.ReportMetric(milliseconds(writes[creations*99/100]), "write-p99-ms")
				b.ReportMetric(milliseconds(time.Since(written)), "last-watcher-ms")
				b.ReportMetric(float64(creations*(watchers-stalled))/time.Since(began).Seconds(), "deliveries/s")
			})
		}
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// BenchmarkOverload finds how many writes a second the server takes, and then offers a multiple of that for longer than
// a node may be silent. The clients share its cores, and so may fall short of their rate.
func BenchmarkOverload(b *testing.B) {
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprintf("times=%d", times), func(b *testing.B) {
			s := server{clustertest.UpWithNode(b, func(o *cluster.Options) {
				o.NATSPort, o.NodeGrace = fmt.Sprint(clustertest.FreePort(b)), nodelink.DefaultGrace
			}), b}
			s.agent("far")()
			must(s.CoreV1().Nodes().Patch(b.Context(), "far", "application/merge-patch+json", []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{}))
			capacity := s.capacity()

			const span = 2 * nodelink.DefaultGrace
			ended, peak := s.flood(capacity*float64(times), span), watchMemory(b.Context())
			time.Sleep(span / 4)
			began := time.Now()
			s.rollOut("web", 10)
			rollout := time.Since(began)
			got := ended()

			must(0, s.Client("", "").Log(b.Context(), client.LogQuery{Types: []string{event.NodeNotReady}, AllNamespaces: true, Tail: -1}, func(line []byte) error {
				return fmt.Errorf("a node was lost: %s", line)
			}))
			for one, count := range got {
				if one != created && one != shed {
					b.Errorf("%d writes got %s", count, one)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(capacity, "capacity/s")
			b.ReportMetric(float64(got[created])/span.Seconds(), "created/s")
			b.ReportMetric(float64(got[shed])/span.Seconds(), "shed/s")
			b.ReportMetric(float64(peak.Load()>>20), "peak-MiB")
			b.ReportMetric(milliseconds(rollout), "rollout-ms")
		})
	}
}

// capacity is the writes a second of 64 clients that each wait for their answer.
func (s server) capacity() float64 {
	const span = 2 * time.Second
	var made atomic.Int64
	var clients sync.WaitGroup
	writer, manifest, end := s.user("flooder"), tedious(), time.Now().Add(span)
	for range 64 {
		clients.Go(func() {
			for time.Now().Before(end) && writer.create(s.t.Context(), manifest) == created {
				made.Add(1)
			}
		})
	}
	clients.Wait()
	return float64(made.Load()) / span.Seconds()
}

// watchMemory keeps the most that the Go runtime has held, in bytes.
func watchMemory(ctx context.Context) *atomic.Uint64 {
	debug.FreeOSMemory()
	var peak atomic.Uint64
	go func() {
		memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			metrics.Read(memory)
			peak.Store(max(peak.Load(), memory[0].Value.Uint64()-memory[1].Value.Uint64()))
		}
	}()
	return &peak
}
