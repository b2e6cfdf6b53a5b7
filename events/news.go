package events

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"wake/schemas/event"
)

// headSubject carries the sequence of the last event that the leader has committed.
const headSubject = "wake.head.v1"

// news is how far the log is known to reach. It wakes followers, who believe nothing that they have not checked.
type news struct {
	// recheck, unless it is 0, is how often followers look anyway, since word from another server can be lost.
	recheck time.Duration

	mu      sync.Mutex
	head    event.Seq
	changed chan struct{} // made for those who wait, and closed when head moves
	fresh   []*Message    // the last batch that this server's own copy acknowledged, until a follower takes it
}

func (l *Log) listen() error {
	_, err := l.conn.Subscribe(headSubject, func(msg *nats.Msg) {
		if seq, err := event.ParseSeq(string(msg.Data)); err == nil {
			l.Expect(seq)
		}
	})
	return err
}

// announce tells every server's followers of a batch that has been committed.
func (l *Log) announce(batch []*Message) {
	head := batch[len(batch)-1].ID
	if l.settle == nil { // a lone server: the copy that acknowledged the batch is its own, and there is nobody else to tell
		l.news.leave(batch)
		l.Expect(head)
		return
	}
	l.Expect(head)
	if err := l.conn.Publish(headSubject, []byte(head.String())); err != nil {
		slog.Debug("cannot announce an event", "event", head, "error", err)
	}
}

// Expect tells this server's followers that an event has been committed, so they look for it until it is here.
func (l *Log) Expect(seq event.Seq) {
	n := &l.news
	n.mu.Lock()
	defer n.mu.Unlock()
	if seq <= n.head {
		return
	}
	if n.head = seq; n.changed != nil {
		close(n.changed)
		n.changed = nil
	}
}

func (n *news) leave(batch []*Message) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.fresh = batch
}

// take gives the fresh batch as it was stored, if it begins with that event. That spares a follower asking JetStream for it.
func (n *news) take(first event.Seq) (page []storedMessage) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.fresh) == 0 || n.fresh[0].ID != first {
		return nil
	}
	for _, m := range n.fresh {
		page = append(page, storedMessage{m.ID, m.NATSSubject, m.Body})
	}
	n.fresh = nil
	return page
}

func (n *news) knows(seq event.Seq) (known bool, changed <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changed == nil {
		n.changed = make(chan struct{})
	}
	return n.head >= seq, n.changed
}

// await returns once it is worth looking for an event.
func (n *news) await(ctx context.Context, seq event.Seq) error {
	for recheck := time.Tick(n.recheck); ; {
		known, changed := n.knows(seq)
		if known {
			return ctx.Err()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-recheck:
			return nil
		case <-changed:
		}
	}
}
