package events_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"wake/events"
	"wake/schemas/event"
)

// ledger is the least projection that a sequencer can run on.
type ledger struct {
	mu       sync.Mutex
	advanced *sync.Cond
	messages []*events.Message
	versions map[event.Subject]event.Seq
	holders  map[string]event.Subject
}

func (l *ledger) apply(run []*events.Message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := run[len(run)-1]; last.ID != last.DecisionEnd {
		return fmt.Errorf("was given a part of the decision that ends at %d", last.DecisionEnd)
	}
	for _, m := range run {
		l.messages = append(l.messages, m)
		if m.Data.Op == event.Put {
			l.versions[m.Subject] = m.ID
		}
		for _, claim := range m.Data.Claims {
			l.holders[claim] = m.Subject
		}
	}
	l.advanced.Broadcast()
	return nil
}

func (l *ledger) Version(s event.Subject) (event.Seq, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.versions[s], nil
}

func (l *ledger) Holder(claim string) (event.Subject, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, ok := l.holders[claim]
	return s, ok
}

func (l *ledger) Root(seq event.Seq) (event.Seq, error) {
	if all := l.all(); int(seq) <= len(all) {
		return all[seq-1].Root, nil
	}
	return 0, fmt.Errorf("no event %d", seq)
}

func (l *ledger) Await(ctx context.Context, seq event.Seq) error {
	defer context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.advanced.Broadcast()
	})()
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.messages) < int(seq) && ctx.Err() == nil {
		l.advanced.Wait()
	}
	return ctx.Err()
}

func (l *ledger) all() []*events.Message {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.messages
}

// cluster is a real log with a sequencer.
type cluster struct {
	*events.Sequencer
	broker *events.Broker
	log    *events.Log
	ledger *ledger
	ended  chan error // the sequencer's
	stop   func()
}

func openLog(t testing.TB, dir string) (*events.Broker, *events.Log, error) {
	t.Helper()
	broker, err := events.StartBroker(dir)
	if err != nil {
		return nil, nil, err
	}
	t.Cleanup(broker.Close)
	conn, err := broker.ConnectLog()
	must(t, err)
	t.Cleanup(conn.Close)
	log, err := events.OpenLog(t.Context(), conn)
	return broker, log, err
}

func start(t testing.TB, dir string) *cluster {
	t.Helper()
	broker, log, err := openLog(t, dir)
	must(t, err)
	c := &cluster{broker: broker, log: log, ended: make(chan error, 1)}
	c.ledger = &ledger{versions: map[event.Subject]event.Seq{}, holders: map[string]event.Subject{}}
	c.ledger.advanced = sync.NewCond(&c.ledger.mu)

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	c.stop = func() {
		cancel()
		running.Wait()
		broker.Close()
	}
	t.Cleanup(c.stop)
	running.Go(func() {
		if err := log.Follow(ctx, events.Cursor{}, c.ledger.apply); ctx.Err() == nil {
			t.Errorf("following: %v", err)
			cancel()
		}
	})
	c.Sequencer, err = events.Lead(ctx, log, c.ledger, "test")
	must(t, err)
	running.Go(func() { c.ended <- c.Run(ctx) })
	return c
}

func subject(name string) event.Subject { return event.Subject{Resource: "things", Name: name} }

func put(name string, claims ...string) events.Draft {
	return events.Draft{Event: event.Event{Type: "wake.ThingUpdated", Subject: subject(name), Actor: "test", Data: event.Data{
		Op: event.Put, Claims: claims, Object: fmt.Appendf(nil, `{"metadata":{"name":%q,"resourceVersion":"0"}}`, name),
	}}}
}

func (c *cluster) commit(t testing.TB, drafts ...events.Draft) event.Seq {
	t.Helper()
	first, err := c.Commit(t.Context(), events.Proposal{Drafts: drafts})
	must(t, err)
	return first
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
