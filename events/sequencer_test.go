package events_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"wake/events"
	"wake/schemas/event"
)

func TestEventsAreStampedAndChained(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir)
	request := c.commit(t, put("a"))
	effect, unrelated := put("b"), put("c")
	effect.Cause, effect.Node = request, "n1"
	second := c.commit(t, effect, unrelated)
	c.stop()

	c = start(t, dir)
	later := put("d")
	later.Cause = second
	c.commit(t, later)

	var got []string
	var previous *events.Message
	for _, m := range c.ledger.all() {
		got = append(got, fmt.Sprintf("%d %s cause=%d root=%d end=%d epoch=%d %s", m.ID, m.NATSSubject, m.Cause, m.Root, m.DecisionEnd, m.Epoch, m.Data.Object))
		if previous != nil {
			if m.PrevHash != sha256.Sum256(append([]byte(previous.NATSSubject), previous.Body...)) {
				t.Errorf("event %d does not hold the hash of the one before", m.ID)
			}
			if m.Time.Before(&previous.Time) || m.Source != previous.Source {
				t.Errorf("event %d is at %v from %s, after one at %v from %s", m.ID, m.Time, m.Source, previous.Time, previous.Source)
			}
		}
		previous = m
	}
	const want = `1 wake.v1.wake.servers._._ cause=0 root=1 end=1 epoch=1 
2 wake.v1._.things._._ cause=0 root=2 end=2 epoch=1 {"metadata":{"name":"a","resourceVersion":"2"}}
3 wake.v1._.things._.n1 cause=2 root=2 end=4 epoch=1 {"metadata":{"name":"b","resourceVersion":"3"}}
4 wake.v1._.things._._ cause=0 root=4 end=4 epoch=1 {"metadata":{"name":"c","resourceVersion":"4"}}
5 wake.v1.wake.servers._._ cause=0 root=5 end=5 epoch=2 
6 wake.v1._.things._._ cause=3 root=2 end=6 epoch=2 {"metadata":{"name":"d","resourceVersion":"6"}}`
	if joined := strings.Join(got, "\n"); joined != want {
		t.Errorf("the log is\n%s\nwant\n%s", joined, want)
	}
	must(t, c.log.Verify(t.Context(), 0))
}

func TestOfRacingProposalsExactlyOneWins(t *testing.T) {
	c := start(t, t.TempDir())
	version := c.commit(t, put("shared"))
	for name, propose := range map[string]func(i int) events.Proposal{
		"guard": func(int) events.Proposal {
			return events.Proposal{Drafts: []events.Draft{put("shared")}, Guards: []event.Guard{{Subject: subject("shared"), Version: version}}}
		},
		"absence": func(int) events.Proposal {
			return events.Proposal{Drafts: []events.Draft{put("new")}, Guards: []event.Guard{{Subject: subject("new")}}}
		},
		"claim": func(i int) events.Proposal {
			return events.Proposal{Drafts: []events.Draft{put(fmt.Sprint("beside-", i)), put(fmt.Sprint("claimant-", i), "port/80")}}
		},
	} {
		before := len(c.ledger.all())
		var wins atomic.Int32
		var racing sync.WaitGroup
		for i := range 64 {
			racing.Go(func() {
				if _, err := c.Commit(t.Context(), propose(i)); err == nil {
					wins.Add(1)
				} else if !errors.Is(err, events.ErrConflict) || len(c.ledger.all()) == before {
					t.Errorf("%s: a loser got %v, or could not yet see the winner", name, err)
				}
			})
		}
		racing.Wait()
		if appended := len(c.ledger.all()) - before; wins.Load() != 1 || appended != len(propose(0).Drafts) {
			t.Errorf("%s: %d won, and %d events were appended", name, wins.Load(), appended)
		}
	}
}

func TestABadProposalLeavesNoTraceAndHarmsNoOther(t *testing.T) {
	c := start(t, t.TempDir())
	future, huge, nameless := put("b"), put("b"), put("")
	future.Cause, huge.Data.Reason = 99, strings.Repeat("x", events.MaxEvent)
	for want, bad := range map[string]events.Draft{"root of its cause": future, "the limit is": huge, "cannot be a subject": nameless, "both": put("b", "x")} {
		_, err := c.Commit(t.Context(), events.Proposal{Drafts: []events.Draft{put("a", "x"), bad}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if seq := c.commit(t, put("c", "x")); seq != 2 {
		t.Errorf("the next event is %d, want 2", seq)
	}
}

func TestLargeDecisionsAreNeverSplit(t *testing.T) {
	c := start(t, t.TempDir())
	var writing sync.WaitGroup
	for range 4 {
		writing.Go(func() {
			drafts := make([]events.Draft, 600)
			for i := range drafts {
				drafts[i] = put(fmt.Sprint(i))
			}
			first, err := c.Commit(t.Context(), events.Proposal{Drafts: drafts})
			if err != nil || c.ledger.all()[first-1].DecisionEnd != first+599 {
				t.Errorf("the decision at %d is not whole: %v", first, err)
			}
		})
	}
	writing.Wait()
}

func TestASupersededSequencerStops(t *testing.T) {
	c := start(t, t.TempDir())
	_, err := events.Lead(t.Context(), c.log, c.ledger, "usurper")
	must(t, err)
	if _, err := c.Commit(t.Context(), events.Proposal{Drafts: []events.Draft{put("a"), put("b")}}); !errors.Is(err, events.ErrStopped) {
		t.Errorf("its commit gave %v", err)
	}
	if err := <-c.ended; !errors.Is(err, events.ErrSuperseded) || len(c.ledger.all()) != 2 {
		t.Errorf("it ended with %v, and the log has %d events", err, len(c.ledger.all()))
	}
}

func BenchmarkCommit(b *testing.B) {
	for _, writers := range []int{1, 64} {
		b.Run(fmt.Sprint(writers, "-writers"), func(b *testing.B) {
			c, draft := start(b, b.TempDir()), put("a")
			draft.Data.Reason = strings.Repeat("x", 2048)
			var left atomic.Int64
			left.Store(int64(b.N))
			var writing sync.WaitGroup
			b.ResetTimer()
			for range writers {
				writing.Go(func() {
					for left.Add(-1) >= 0 {
						c.commit(b, draft)
					}
				})
			}
			writing.Wait()
		})
	}
}
