package history

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/events"
	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
	"wake/ops/isolate"
	"wake/projections"
	"wake/schemas"
	"wake/schemas/event"
)

var keep = flag.String("keep", "", "absolute path of a folder in which the grown logs are kept for the next run")

func TestMain(m *testing.M) { isolate.Main(m) }

func must[T any](value T, err error) T { return clustertest.Must(value, err) }

// kept is the folder of the grown logs, each of which is a data directory that is named for its size.
func kept() string {
	dir := cmp.Or(*keep, filepath.Join(os.TempDir(), "logs"))
	must(0, os.MkdirAll(dir, 0o700))
	return dir
}

// grown starts a server whose log has at least so many events, and ends with two rollouts of hello.
func grown(b *testing.B, size event.Seq) *clustertest.Server {
	dir := filepath.Join(kept(), size.String())
	if from := longestUpTo(size); from != 0 && from != size {
		must(0, exec.CommandContext(b.Context(), "cp", "-a", filepath.Join(kept(), from.String()), dir).Run())
	}
	s := clustertest.UpWithNode(b, func(o *cluster.Options) { o.DataDir = dir })
	if must(event.ParseSeq(s.Head())) < size {
		remove(b, s, "hello")
		s.Stop()
		grow(b, dir, size)
		s.Start()
		rollOut(b, s, "hello")
	}
	return s
}

// longestUpTo finds the kept log that has least to grow, or gives 0.
func longestUpTo(size event.Seq) (longest event.Seq) {
	for _, entry := range must(os.ReadDir(kept())) {
		if other, err := event.ParseSeq(entry.Name()); err == nil && other <= size {
			longest = max(longest, other)
		}
	}
	return longest
}

// rollOut makes a Deployment of three pods, and then changes its image.
func rollOut(b *testing.B, s *clustertest.Server, name string) {
	deployments := s.AppsV1().Deployments("default")
	must(deployments.Create(b.Context(), clustertest.Deployment(name, "web:1", 3), metav1.CreateOptions{}))
	s.RolledOut("default", name)
	patch := `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"web:2"}]}}}}`
	must(deployments.Patch(b.Context(), name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}))
	s.RolledOut("default", name)
}

// remove undoes rollOut, if that was done.
func remove(b *testing.B, s *clustertest.Server, name string) {
	ctx, apps := b.Context(), s.AppsV1()
	must(0, apps.Deployments("default").DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{FieldSelector: "metadata.name=" + name}))
	s.Until("nothing of "+name, func() bool {
		its := metav1.ListOptions{LabelSelector: "app=" + name}
		return len(must(apps.ReplicaSets("default").List(ctx, its)).Items)+len(must(s.CoreV1().Pods("default").List(ctx, its)).Items) == 0
	})
}

// grow appends to a stopped server's log until that has so many events. To run the reactors for each would take hours,
// so it sends copies of one recorded episode through the real sequencer, log and projection. A hundred copies are under
// way at any time, in one namespace, and one of those is always named hello, which so gets a long history of its own.
func grow(b *testing.B, dir string, size event.Seq) {
	e := recorded(b)
	ctx, stop := context.WithCancel(b.Context())
	broker := must(events.StartBroker(filepath.Join(dir, "log")))
	defer broker.Close()
	conn := must(broker.ConnectLog())
	defer conn.Close()
	log, projection := must(events.OpenLog(ctx, conn)), must(projections.Open(filepath.Join(dir, "projections"), schemas.Builtin))
	defer func() { must(0, projection.Close()) }()
	var background, copies sync.WaitGroup
	defer background.Wait()
	defer stop()
	run := func(f func(context.Context) error) {
		background.Go(func() {
			if err := f(ctx); !errors.Is(err, context.Canceled) {
				panic(err)
			}
		})
	}
	run(func(ctx context.Context) error { return log.Follow(ctx, projection.Cursor(), projection.Apply) })
	sequencer := must(events.Lead(ctx, log, projection, "n1"))
	run(sequencer.Run)

	var count atomic.Uint64
	count.Store(uint64(projection.Cursor().Seq) / uint64(len(e.lines))) // no fewer than the copies that it has
	for lane := range 100 {
		copies.Go(func() {
			for projection.Cursor().Seq < size {
				name := fmt.Sprint("app-", count.Add(1))
				if lane == 0 {
					name = "hello"
				}
				commit(ctx, sequencer, e.copyAs(name))
			}
		})
	}
	copies.Wait()
}

// commit appends a copy of an episode, one decision after another, with its causes moved to where they land.
func commit(ctx context.Context, sequencer *events.Sequencer, copied []event.Event) {
	moved := map[event.Seq]event.Seq{}
	var decision events.Proposal
	for _, ev := range copied {
		ev.Cause = moved[ev.Cause]
		if decision.Drafts = append(decision.Drafts, events.Draft{Event: ev}); ev.ID == ev.DecisionEnd {
			first := must(sequencer.Commit(ctx, decision))
			for i, committed := range decision.Drafts {
				moved[committed.ID] = first + event.Seq(i)
			}
			decision.Drafts = nil
		}
	}
}
