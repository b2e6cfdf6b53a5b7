package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Follow passes every event after from to apply, in order and in whole decisions, until ctx ends or apply fails.
// It stops with a *CorruptionError at a gap or a broken link in the hash chain, before passing anything beyond it,
// and with ErrTrimmed if its next event is no longer kept.
func (l *Log) Follow(ctx context.Context, from Cursor, apply func([]*Message) error) error {
	return l.follow(ctx, from, true, apply)
}

func (l *Log) follow(ctx context.Context, from Cursor, trusting bool, apply func([]*Message) error) (err error) {
	defer func() { err = l.unlessTrimmed(ctx, from.Seq+1, err) }()
	r, err := l.newReader(trusting)
	if err != nil {
		return fmt.Errorf("following the log: %w", err)
	}
	defer r.close()

	var run []*Message // what has been read of a decision that has not been read to its end
	for {
		page, err := r.next(ctx, from.Seq)
		if err != nil {
			return err
		}
		whole := 0
		for _, stored := range page {
			var m *Message
			if m, err = stored.after(from); err != nil {
				break
			}
			if from, run = m.Cursor(), append(run, m); m.ID == m.DecisionEnd {
				whole = len(run)
			}
		}
		if whole > 0 {
			err, run = cmp.Or(apply(run[:whole:whole]), err), slices.Clone(run[whole:])
		}
		if err != nil {
			return err
		}
	}
}

// after decodes the event that should follow a cursor.
func (s storedMessage) after(c Cursor) (*Message, error) {
	if s.seq != c.Seq+1 {
		return nil, &CorruptionError{c.Seq + 1, fmt.Sprintf("it is missing, and the next is %d", s.seq)}
	}
	m, err := decode(s.seq, s.subject, s.body)
	if err == nil && m.PrevHash != c.Hash {
		return nil, &CorruptionError{c.Seq, "its hash is not the one that the next event records"}
	}
	return m, err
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

// Scan is Follow for a range of events that should exist, all read from the store. Its last run may end inside a decision.
func (l *Log) Scan(ctx context.Context, r Range, use func([]*Message) error) error {
	from, err := l.before(ctx, r.First)
	if err != nil {
		return err
	}
	// A gap shows at the event after it. If there is none, the reader would just wait for one.
	if _, err := l.Read(ctx, r.Last); err != nil {
		return err
	}
	l.Expect(r.Last)
	reached := errors.New("reached the end")
	err = l.follow(ctx, from, false, func(run []*Message) error {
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
