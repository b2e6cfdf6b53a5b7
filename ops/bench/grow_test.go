package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/events"
	"wake/ops/client"
	"wake/ops/cluster/clustertest"
	"wake/projections"
	"wake/schemas"
	"wake/schemas/event"
)

func must[T any](value T, err error) T { return clustertest.Must(value, err) }

// rollOut makes a Deployment of three pods, and then changes its image.
func rollOut(b *testing.B, s *clustertest.Server, name string) {
	deployments := s.AppsV1().Deployments("default")
	must(deployments.Create(b.Context(), clustertest.Deployment(name, "web:1", 3), metav1.CreateOptions{}))
	s.RolledOut("default", name)
	patch := `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"web:2"}]}}}}`
	must(deployments.Patch(b.Context(), name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}))
	s.RolledOut("default", name)
}

// episode is the events of one Deployment's whole life, as the real reactors made them.
type episode struct {
	lines []string
	uids  map[types.UID]bool
}

const original = "original"

func record(b *testing.B) episode {
	s := clustertest.UpWithNode(b)
	defer s.Stop()
	rollOut(b, s, original)
	must(0, s.AppsV1().Deployments("default").Delete(b.Context(), original, metav1.DeleteOptions{}))
	s.Until("no pod", func() bool {
		return len(must(s.CoreV1().Pods("default").List(b.Context(), metav1.ListOptions{})).Items) == 0
	})
	e := episode{uids: map[types.UID]bool{}}
	must(0, s.Client("", "").Log(b.Context(), client.LogQuery{Tail: -1}, func(line []byte) error {
		var ev event.Event
		err := json.Unmarshal(line, &ev)
		if strings.HasPrefix(ev.Subject.Name, original) {
			e.lines, e.uids[ev.UID] = append(e.lines, string(line)), true
		}
		return err
	}))
	return e
}

// perform commits the episode's decisions again, as the nth copy, under another name.
func (e episode) perform(ctx context.Context, sequencer *events.Sequencer, name string, n int64) {
	pairs := []string{original, name}
	for uid := range e.uids {
		pairs = append(pairs, string(uid), fmt.Sprintf("%08x%s", n, uid[8:]))
	}
	rename, moved := strings.NewReplacer(pairs...), map[event.Seq]event.Seq{}
	var decision events.Proposal
	for _, line := range e.lines {
		var draft events.Draft
		must(0, json.Unmarshal([]byte(rename.Replace(line)), &draft.Event))
		draft.Cause = moved[draft.Cause]
		if decision.Drafts = append(decision.Drafts, draft); draft.ID == draft.DecisionEnd {
			first := must(sequencer.Commit(ctx, decision))
			for i, committed := range decision.Drafts {
				moved[committed.ID] = first + event.Seq(i)
			}
			decision.Drafts = nil
		}
	}
}

// grow appends copies of an episode to a stopped server's log until that has so many events. A hundred copies are under
// way at any time, in one namespace, and one of those is always named hello, which so gets a long history of its own.
func grow(b *testing.B, dir string, size event.Seq) {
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

	e, count := record(b), atomic.Int64{}
	for lane := range 100 {
		copies.Go(func() {
			for projection.Cursor().Seq < size {
				n, name := count.Add(1), "hello"
				if lane > 0 {
					name = fmt.Sprint("app-", n)
				}
				e.perform(ctx, sequencer, name, n)
			}
		})
	}
	copies.Wait()
}
