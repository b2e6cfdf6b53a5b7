package lead

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"wake/events"
	"wake/schemas/event"
)

const (
	// indexSubject takes other servers' requests for a read index, and termSubject tells them of the term.
	indexSubject = "wake.lead.v1.index"
	termSubject  = "wake.lead.v1.term"
	// maxWaiting bounds the readers that share one write to the fence.
	maxWaiting = 4096
)

// term is one stretch of this server's leading.
type term struct {
	ctx       context.Context
	resign    context.CancelCauseFunc
	self      Server
	ledger    events.Ledger
	sequencer *events.Sequencer

	// These are zero on a lone server.
	fence         *fence
	began         event.Seq
	confirmations chan chan<- struct{}
}

// readIndex is a leader's answer to a reader.
type readIndex struct {
	Leader Server `json:"leader"`
	// Term is the sequence of its LeaderElected.
	Term event.Seq `json:"term"`
	// Seq is at or past all that any client had been told when the reader asked.
	Seq event.Seq `json:"seq"`
}

// index gives a read index that the ledger has reached.
//
// It covers the batch in flight too: another server may fold that and show it to a client before this one has.
func (t *term) index(ctx context.Context) (readIndex, error) {
	index := readIndex{t.self, t.began, t.sequencer.Proposed()}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	confirmed := make(chan struct{})
	for queue := t.confirmations; ; queue = nil {
		select {
		case <-ctx.Done():
			return index, ctx.Err()
		case queue <- confirmed:
		case <-confirmed:
			// If the term has ended meanwhile, another's event may have taken that place, which is no less recent.
			return index, t.ledger.Await(ctx, index.Seq)
		}
	}
}

// confirm writes the fence once for all the readers who were waiting when the write began.
func (t *term) confirm() error {
	for {
		var waiting []chan<- struct{}
		select {
		case <-t.ctx.Done():
			return context.Cause(t.ctx)
		case first := <-t.confirmations:
			waiting = append(waiting, first)
		}
		for range len(t.confirmations) {
			waiting = append(waiting, <-t.confirmations)
		}
		if err := t.fence.write(t.ctx); err != nil {
			return err
		}
		for _, reader := range waiting {
			close(reader)
		}
	}
}

// proclaim tells every server of the term, at once and then each second. A replica cannot tell them that they have no
// leader, since it counts itself as current while it stands for election.
func (t *term) proclaim(conn *nats.Conn) error {
	for ticks := time.Tick(time.Second); ; {
		if err := publish(conn, termSubject, readIndex{t.self, t.began, t.began}); err != nil {
			return err
		}
		select {
		case <-t.ctx.Done():
			return context.Cause(t.ctx)
		case <-ticks:
		}
	}
}

// answer serves the other servers' readers.
func (t *term) answer(conn *nats.Conn) error {
	requests, err := conn.SubscribeSync(indexSubject)
	if err != nil {
		return err
	}
	defer requests.Unsubscribe() //nolint:errcheck // it fails only if the connection has closed
	var answering errgroup.Group
	answering.SetLimit(maxWaiting)
	defer answering.Wait() //nolint:errcheck // a reader who gets no answer asks again
	for {
		request, err := requests.NextMsgWithContext(t.ctx)
		if errors.Is(err, nats.ErrSlowConsumer) {
			continue
		} else if err != nil {
			return context.Cause(t.ctx)
		}
		answering.Go(func() error {
			index, err := t.index(t.ctx)
			if err != nil {
				return err
			}
			return publish(conn, request.Reply, index)
		})
	}
}

func publish(conn *nats.Conn, subject string, index readIndex) error {
	encoded, err := json.Marshal(index)
	if err != nil {
		return err
	}
	return conn.Publish(subject, encoded)
}
