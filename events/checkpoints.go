package events

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"wake/events/stream"
	"wake/schemas/event"
)

// A checkpoint is opaque here. It is kept in parts, in a stream of its own, and the event that records its digest
// lists them. A part that no event lists is left over from a crash, and goes with the next purge.
const (
	checkpointStream  = "WAKE_CHECKPOINTS"
	checkpointSubject = "wake.checkpoints.v1"
	checkpointPart    = 1 << 20
)

// sibling gives a fresh handle on a stream of the log's account.
func (l *Log) sibling(ctx context.Context, name string) (s jetstream.Stream, err error) {
	js, err := jetstream.New(l.conn)
	if err != nil {
		return nil, err
	}
	err = stream.Patiently(ctx, func(ctx context.Context) (err error) {
		s, err = js.Stream(ctx, name)
		return err
	})
	return s, err
}

// SaveCheckpoint makes a checkpoint as durable as the log, reads it back, and records in trim where it is.
func (l *Log) SaveCheckpoint(ctx context.Context, checkpoint []byte, trim *event.Trim) (err error) {
	trim.Digest = sha256.Sum256(checkpoint)
	if trim.Parts, err = l.saveParts(ctx, checkpoint); err != nil {
		return fmt.Errorf("saving the checkpoint at event %d: %w", trim.Through, err)
	}
	_, err = l.readCheckpoint(ctx, trim)
	return err
}

func (l *Log) saveParts(ctx context.Context, checkpoint []byte) (parts []event.Seq, err error) {
	js, err := jetstream.New(l.conn)
	if err != nil {
		return nil, err
	}
	config := jetstream.StreamConfig{Name: checkpointStream, Subjects: []string{checkpointSubject}, Storage: jetstream.FileStorage}
	if _, err := stream.Open(ctx, js, config); err != nil {
		return nil, err
	}
	for part := range slices.Chunk(checkpoint, checkpointPart) {
		ack, err := js.Publish(ctx, checkpointSubject, part)
		if err != nil {
			return nil, err
		}
		parts = append(parts, event.Seq(ack.Sequence))
	}
	return parts, nil
}

// Checkpoint reads the one in force, checked against its digest, or gives nil if the log is whole.
func (l *Log) Checkpoint(ctx context.Context) ([]byte, error) {
	trim, err := l.LastTrim(ctx)
	if trim == nil {
		return nil, err
	}
	checkpoint, err := l.readCheckpoint(ctx, trim)
	if _, damaged := errors.AsType[*CorruptionError](err); damaged {
		// A later trim may have purged it meanwhile.
		if start, err := l.Start(ctx); err != nil {
			return nil, err
		} else if start.Seq > trim.Through {
			return l.Checkpoint(ctx)
		}
	}
	return checkpoint, err
}

func (l *Log) readCheckpoint(ctx context.Context, trim *event.Trim) (checkpoint []byte, err error) {
	parts, err := l.sibling(ctx, checkpointStream)
	for i := 0; i < len(trim.Parts) && err == nil; i++ {
		err = stream.Patiently(ctx, func(ctx context.Context) error {
			part, err := parts.GetMsg(ctx, uint64(trim.Parts[i]))
			if err == nil {
				checkpoint = append(checkpoint, part.Data...)
			}
			return err
		})
	}
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound), errors.Is(err, jetstream.ErrMsgNotFound):
		return nil, &CorruptionError{trim.Through, "the checkpoint that stands in for the events up to there is missing"}
	case err != nil:
		return nil, fmt.Errorf("reading the checkpoint at event %d: %w", trim.Through, err)
	case sha256.Sum256(checkpoint) != trim.Digest:
		return nil, &CorruptionError{trim.Through, "the checkpoint that stands in for the events up to there has been changed"}
	}
	return checkpoint, nil
}
