package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"wake/schemas/event"
)

// Follow passes every event after from to apply, in order and in whole decisions, until ctx ends or apply fails.
// It stops with a *CorruptionError at a gap or a broken link in the hash chain, before passing anything beyond it,
// and with ErrTrimmed if its next event is no longer kept.
func (l *Log) Follow(ctx context.Context, from Cursor, apply func([]*Message) error) (err error) {
	defer func() { err = l.unlessTrimmed(ctx, from.Seq+1, err) }()
	consumer, err := l.stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(from.Seq) + 1,
	})
	if err != nil {
		return fmt.Errorf("following the log: %w", err)
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(2 * MaxMessage))
	if err != nil {
		return fmt.Errorf("following the log: %w", err)
	}
	defer messages.Stop()

	var (
		run  []*Message
		size int
	)
	for {
		m, behind, err := next(ctx, messages, from)
		if err != nil {
			return err
		}
		from, run, size = m.Cursor(), append(run, m), size+len(m.Body)
		if m.ID == m.DecisionEnd && (!behind || len(run) >= maxBatch || size >= batchBytes) {
			if err := apply(run); err != nil {
				return err
			}
			run, size = nil, 0
		}
	}
}

// next waits for the event after a cursor, and reports whether more are waiting behind it.
func next(ctx context.Context, messages jetstream.MessagesContext, after Cursor) (m *Message, behind bool, err error) {
	msg, err := messages.Next(jetstream.NextContext(ctx))
	if err != nil {
		return nil, false, fmt.Errorf("waiting for event %d: %w", after.Seq+1, err)
	}
	meta, err := msg.Metadata()
	if err != nil {
		return nil, false, err
	}
	if event.Seq(meta.Sequence.Stream) != after.Seq+1 {
		return nil, false, &CorruptionError{after.Seq + 1, fmt.Sprintf("it is missing, and the next is %d", meta.Sequence.Stream)}
	}
	if m, err = decode(after.Seq+1, msg.Subject(), msg.Data()); err != nil {
		return nil, false, err
	}
	if m.PrevHash != after.Hash {
		return nil, false, &CorruptionError{after.Seq, "its hash is not the one that the next event records"}
	}
	return m, meta.NumPending > 0, nil
}

// Holds checks that a cursor was made on this log, and that the log still reaches it.
// One that has been trimmed passes: following from there checks the next link, or else gives ErrTrimmed.
func (l *Log) Holds(ctx context.Context, c Cursor) error {
	if c.Seq == 0 {
		return nil
	}
	m, err := l.Read(ctx, c.Seq)
	if errors.Is(err, ErrTrimmed) {
		return nil
	} else if err == nil && m.Hash != c.Hash {
		return &CorruptionError{c.Seq, "it is not the event that was read there before"}
	}
	return err
}

// Scan is Follow for a range of events that should exist. Its last run may end inside a decision.
func (l *Log) Scan(ctx context.Context, r Range, use func([]*Message) error) error {
	from, err := l.before(ctx, r.First)
	if err != nil {
		return err
	}
	// A gap shows at the event after it. If there is none, JetStream would just wait for one.
	if _, err := l.Read(ctx, r.Last); err != nil {
		return err
	}
	reached := errors.New("reached the end")
	err = l.Follow(ctx, from, func(run []*Message) error {
		if end := int(r.Last-run[0].ID) + 1; end <= len(run) {
			return cmp.Or(use(run[:end]), reached)
		}
		return use(run)
	})
	if errors.Is(err, reached) {
		return nil
	}
	return err
}

// Verify reads the checkpoint, if any, and the stored log up to its present head, and checks the digest and the chain.
// It rests for pause after each run of events, so that a scrub does not slow the cluster.
func (l *Log) Verify(ctx context.Context, pause time.Duration) error {
	if _, err := l.Checkpoint(ctx); err != nil {
		return err
	}
	start, err := l.Start(ctx)
	if err != nil {
		return err
	}
	head, err := l.Head(ctx)
	if head == nil {
		return err
	}
	err = l.Scan(ctx, Range{start.Seq + 1, head.ID}, func([]*Message) error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			return nil
		}
	})
	if errors.Is(err, ErrTrimmed) { // overtaken
		return l.Verify(ctx, pause)
	}
	return err
}

// Scrub verifies the log soon after start and then once a day, until ctx ends or it finds damage.
func (l *Log) Scrub(ctx context.Context) error {
	for wait := 10 * time.Minute; ; wait = 24 * time.Hour {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
		if err := l.Verify(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}
