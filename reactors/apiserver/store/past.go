package store

import (
	"context"
	"errors"
	"time"

	"wake/projections"
	"wake/schemas/event"
)

// Past is a moment at which reads are answered.
type Past struct {
	Seq event.Seq
	// Time is what the clock showed. Until ends what is not on the log, such as containers' output: it is Time for a
	// moment named by the clock, and else when the next event came.
	Time, Until time.Time
}

type pastKey struct{}

// Revisit makes the reads and watches in the returned context see the cluster as it was, and its writes fail.
func (s *Store) Revisit(ctx context.Context, when event.When) (_ context.Context, err error) {
	past := Past{Time: when.Time, Until: when.Time}
	if past.Seq, err = s.projection.Resolve(when); err != nil {
		return nil, err
	}
	if when.Time.IsZero() {
		if past.Time, err = s.projection.Time(past.Seq); err != nil {
			return nil, err
		}
		if past.Until = time.Now(); past.Seq < s.projection.Cursor().Seq {
			past.Until, err = s.projection.Time(past.Seq + 1)
		}
	}
	return context.WithValue(ctx, pastKey{}, past), err
}

// PastOf gives the moment that ctx revisits, if it does.
func PastOf(ctx context.Context) (Past, bool) {
	past, ok := ctx.Value(pastKey{}).(Past)
	return past, ok
}

// Now is the time as a reader with that context sees it.
func Now(ctx context.Context) time.Time {
	if past, ok := PastOf(ctx); ok {
		return past.Time
	}
	return time.Now()
}

// head is the last event that a reader with that context may see.
func (s *Store) head(ctx context.Context) event.Seq {
	if past, ok := PastOf(ctx); ok {
		return past.Seq
	}
	return s.projection.Cursor().Seq
}

// moment gives the state just after event seq or, for 0, at the reader's head.
func (s *Store) moment(ctx context.Context, seq event.Seq) (*projections.Moment, error) {
	if _, forked := s.present.(*projections.Fork); forked {
		return nil, errors.New("a fork serves no lists or watches")
	}
	if past, ok := PastOf(ctx); ok && seq == 0 {
		seq = past.Seq
	}
	return s.projection.At(seq), nil
}

// record reads an object as a reader with that context sees it, or gives nil.
func (s *Store) record(ctx context.Context, subject event.Subject) (*projections.Record, error) {
	if past, ok := PastOf(ctx); ok {
		return s.projection.RecordAt(subject, past.Seq)
	}
	return s.present.Get(subject)
}
