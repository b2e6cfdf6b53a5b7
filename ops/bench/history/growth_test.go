package history

import (
	"flag"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/ops/cluster/clustertest"
	"wake/schemas/event"
)

var fullSize = flag.Uint64("events", 5_000_000, "the length of the longer log")

func sizes() []event.Seq { return []event.Seq{event.Seq(*fullSize / 10), event.Seq(*fullSize)} }

// figures are measurements by their units.
type figures map[string]float64

// BenchmarkGrowth compares the real binary, with no agent, on a long log and on a tenth of it. The same objects exist at
// the end of both. Each run is one trial, whatever -benchtime says.
func BenchmarkGrowth(b *testing.B) {
	var servers []*clustertest.Server
	for _, size := range sizes() {
		s := grown(b, size)
		s.Stop()
		servers = append(servers, s)
	}
	short, long, ratios := costs(b, servers[0]), costs(b, servers[1]), figures{}
	for unit := range long {
		ratios[unit] = long[unit] / short[unit]
	}
	short.report(b, "events="+sizes()[0].String())
	long.report(b, "events="+sizes()[1].String())
	ratios.report(b, "ratio")
}

func (f figures) report(b *testing.B, name string) {
	b.Run(name, func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		for unit, value := range f {
			b.ReportMetric(value, unit)
		}
	})
}

// costs runs the binary in the place of a server that has stopped, and asks it through that server's client.
func costs(b *testing.B, s *clustertest.Server) figures {
	const starts, reads, writes = 9, 1000, 1000
	ctx, f, pods := b.Context(), figures{}, s.CoreV1().Pods("default")

	p := start(b, s)
	p.awaitRest() // growing leaves compactions to do
	f["start-ms"] = medianMilliseconds(starts, func() time.Duration {
		p.stop(syscall.SIGTERM)
		p = start(b, s)
		return p.startUp
	})
	p.awaitRest()
	f["idle-MB"] = float64(p.resident()) / 1e6

	name := must(pods.List(ctx, metav1.ListOptions{})).Items[0].Name
	f["get-ms"] = medianMilliseconds(reads, timed(func() { must(pods.Get(ctx, name, metav1.GetOptions{})) }))
	f["list-ms"] = medianMilliseconds(reads, timed(func() { must(pods.List(ctx, metav1.ListOptions{})) }))

	f["start-after-kill-ms"] = medianMilliseconds(starts, func() time.Duration {
		for i := range writes {
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"count":"%d"}}}`, i)
			must(s.CoreV1().Namespaces().Patch(ctx, "default", types.MergePatchType, patch, metav1.PatchOptions{}))
		}
		p.stop(syscall.SIGKILL)
		p = start(b, s)
		return p.startUp
	})

	// A pod's life bears its share of all that happened to its Deployment, ReplicaSet and Service.
	e := recorded(b)
	lives := float64(must(event.ParseSeq(s.Head()))) / float64(len(e.lines)) * float64(e.pods)
	p.stop(syscall.SIGTERM)
	for _, part := range []string{"log", "projections"} {
		each := float64(diskUsage(filepath.Join(s.Options.DataDir, part))) / 1e3 / lives
		f[fmt.Sprint(part, "-KB/pod")] = each
		f["disk-KB/pod"] += each
	}
	return f
}

func timed(work func()) func() time.Duration {
	return func() time.Duration {
		began := time.Now()
		work()
		return time.Since(began)
	}
}

func medianMilliseconds(trials int, trial func() time.Duration) float64 {
	times := make([]time.Duration, trials)
	for i := range times {
		times[i] = trial()
	}
	slices.Sort(times)
	return times[trials/2].Seconds() * 1000
}

// diskUsage counts the bytes of the blocks that are in use, as du does.
func diskUsage(dir string) (bytes int64) {
	const blockSize = 512
	must(0, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var stat syscall.Stat_t
		if err == nil {
			err = syscall.Lstat(path, &stat)
		}
		bytes += stat.Blocks * blockSize
		return err
	}))
	return bytes
}
