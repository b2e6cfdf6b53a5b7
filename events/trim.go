package events

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"wake/events/stream"
	"wake/schemas/event"
)

// The log starts just after what its latest LogTrimmed event gives up. That event is the one step that commits a trim:
// the archive and the checkpoint are durable before it, and events are removed only afterwards. So whatever is missing
// without its word is damage.

// ErrTrimmed means that an event is no longer kept.
var ErrTrimmed = errors.New("it has been trimmed from the log")

// LastTrim is the trim in force, or nil if the log is whole.
func (l *Log) LastTrim(ctx context.Context) (*event.Trim, error) {
	var stored *jetstream.RawStreamMsg
	err := stream.Patiently(ctx, func(ctx context.Context) (err error) {
		stored, err = l.stream.GetLastMsgForSubject(ctx, event.TrimSubject.NATSSubject(""))
		return err
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("finding where the log starts: %w", err)
	}
	m, err := decode(event.Seq(stored.Sequence), stored.Subject, stored.Data)
	if err != nil {
		return nil, err
	}
	return m.Data.Trim, nil
}

// Start is the place just before the first event that is kept.
func (l *Log) Start(ctx context.Context) (Cursor, error) {
	trim, err := l.LastTrim(ctx)
	if trim == nil {
		return Cursor{}, err
	}
	return Cursor{trim.Through, trim.Hash}, nil
}

// before is the place just before an event.
func (l *Log) before(ctx context.Context, seq event.Seq) (Cursor, error) {
	start, err := l.Start(ctx)
	switch {
	case err != nil, seq == start.Seq+1:
		return start, err
	case seq <= start.Seq:
		return Cursor{}, fmt.Errorf("event %d: %w", seq, ErrTrimmed)
	}
	m, err := l.Read(ctx, seq-1)
	if err != nil {
		return Cursor{}, err
	}
	return m.Cursor(), nil
}

// unlessTrimmed passes on the error of reading an event, unless it takes for damage what a trim gave up.
func (l *Log) unlessTrimmed(ctx context.Context, seq event.Seq, failure error) error {
	if !errors.As(failure, new(*CorruptionError)) {
		return failure
	}
	// A replica that is catching up drops what its peers have trimmed before it has the event that says so.
	if l.settle != nil {
		if err := l.settle(ctx); err != nil {
			return err
		}
	}
	start, err := l.Start(ctx)
	switch {
	case err != nil:
		return err
	case seq <= start.Seq:
		return fmt.Errorf("event %d: %w", seq, ErrTrimmed)
	}
	return failure
}

// complete reports whether a stream with these counts lacks nothing but what has been trimmed.
func (l *Log) complete(ctx context.Context, first, last, count uint64) (bool, error) {
	if count == last {
		return true, nil
	}
	start, err := l.Start(ctx)
	return first <= uint64(start.Seq)+1 && first+count == last+1, err
}

// Size is how many bytes the stream's events take before compression.
func (l *Log) Size(ctx context.Context) (uint64, error) {
	s, err := l.sibling(ctx, StreamName) // Info would write to the handle that the log's readers share
	if err != nil {
		return 0, fmt.Errorf("measuring the log: %w", err)
	}
	return s.CachedInfo().State.Bytes, nil
}

// Purge removes the events that the trim in force gives up, and the checkpoints before its own. It may be repeated.
func (l *Log) Purge(ctx context.Context) error {
	trim, err := l.LastTrim(ctx)
	if trim == nil {
		return err
	}
	checkpoints, err := l.sibling(ctx, checkpointStream)
	if err == nil {
		err = errors.Join(purgeBefore(ctx, l.stream, trim.Through+1), purgeBefore(ctx, checkpoints, trim.Parts[0]))
	}
	if err != nil {
		return fmt.Errorf("removing the events up to %d: %w", trim.Through, err)
	}
	return nil
}

func purgeBefore(ctx context.Context, s jetstream.Stream, first event.Seq) error {
	if first <= 1 {
		return nil // JetStream would take 0 to mean everything
	}
	return s.Purge(ctx, jetstream.WithPurgeSequence(uint64(first)))
}
