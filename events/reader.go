package events

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wake/schemas/event"
)

const (
	directGet = "$JS.API.DIRECT.GET."
	// A copy that lacks an announced event is asked again after a pause that doubles between these.
	firstPause, longestPause = 200 * time.Microsecond, 250 * time.Millisecond
	// readPatience is for a disk that is very busy.
	readPatience = 2 * time.Minute
)

// reader pages through this server's copy of the log with direct gets. A consumer would be placed on any server, and
// would stop with that one, or whenever JetStream has no leader.
type reader struct {
	log     *Log
	replies *nats.Subscription
	// more is whether the last page left events behind it.
	more bool
	// trusting is whether it may take a batch from this server's sequencer, and so never read it from the store.
	trusting bool
}

type storedMessage struct {
	seq     event.Seq
	subject string
	body    []byte
}

func (l *Log) newReader(trusting bool) (*reader, error) {
	replies, err := l.conn.SubscribeSync(l.conn.NewInbox())
	return &reader{log: l, replies: replies, more: true, trusting: trusting}, err
}

func (r *reader) close() { _ = r.replies.Unsubscribe() } // it fails only if the connection has closed

// next waits for a page of what follows an event.
func (r *reader) next(ctx context.Context, after event.Seq) ([]storedMessage, error) {
	for pause := firstPause; ; {
		if !r.more {
			if err := r.log.news.await(ctx, after+1); err != nil {
				return nil, err
			}
		}
		if r.trusting {
			if page := r.log.news.take(after + 1); page != nil {
				r.more = false
				return page, nil
			}
		}
		// Asked before the page, so that an event which arrives in between is not taken for one that cannot be read.
		var state extent
		if pause == longestPause {
			state, _ = r.log.state(ctx) // if it fails, the next turn asks again
		}
		page, err := r.fetch(ctx, after+1)
		switch {
		case errors.Is(err, nats.ErrNoResponders): // a replica that is catching up
		case err != nil:
			return nil, fmt.Errorf("reading event %d: %w", after+1, err)
		case len(page) > 0:
			return page, nil
		case state.last > uint64(after):
			return nil, &CorruptionError{after + 1, "it is stored, but cannot be read"}
		}
		if known, _ := r.log.news.knows(after + 1); !known {
			continue
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		}
	}
}

func (r *reader) fetch(ctx context.Context, first event.Seq) (page []storedMessage, err error) {
	request := fmt.Appendf(nil, `{"seq":%d,"batch":%d,"max_bytes":%d}`, first, maxBatch, batchBytes)
	if err := r.log.conn.PublishRequest(directGet+StreamName, r.replies.Subject, request); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	for r.more = false; ; {
		msg, err := r.replies.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		switch status := msg.Header.Get("Status"); status {
		case "":
		case "204", "404": // the end of a page, and no page
			r.more = len(page) > 0 && msg.Header.Get("Nats-Num-Pending") != "0"
			return page, nil
		default:
			return nil, fmt.Errorf("JetStream answered %s %s", status, msg.Header.Get("Description"))
		}
		seq, err := event.ParseSeq(msg.Header.Get(jetstream.SequenceHeader))
		if err != nil {
			return nil, err
		}
		page = append(page, storedMessage{seq, msg.Header.Get(jetstream.SubjectHeader), msg.Data})
	}
}
