// Package positions keeps how far each reader of the log has come, in a stream beside the log.
//
// A position changes too often to be an event. Kept in JetStream, it is as durable as the log and is copied with it.
package positions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wake/events/stream"
)

const (
	streamName    = "WAKE_POSITIONS"
	subjectPrefix = "wake.positions.v1."
)

// Book holds the latest position of each reader. A reader's name is one token of a NATS subject.
type Book struct {
	js     jetstream.JetStream
	stream jetstream.Stream
}

// Open opens the stream of positions, making it if need be.
func Open(ctx context.Context, conn *nats.Conn) (*Book, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute)) // a busy disk is no reason to fail
	if err != nil {
		return nil, err
	}
	s, err := stream.Open(ctx, js, jetstream.StreamConfig{
		Name: streamName, Subjects: []string{subjectPrefix + "*"}, Storage: jetstream.FileStorage, MaxMsgsPerSubject: 1,
	})
	if err != nil {
		return nil, fmt.Errorf("opening the stream of positions: %w", err)
	}
	return &Book{js, s}, nil
}

// Load decodes a reader's position, and leaves position as it is if none was saved.
func (b *Book) Load(ctx context.Context, reader string, position any) error {
	err := stream.Patiently(ctx, func(ctx context.Context) error {
		stored, err := b.stream.GetLastMsgForSubject(ctx, subjectPrefix+reader)
		if err != nil {
			return err
		}
		return json.Unmarshal(stored.Data, position)
	})
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return fmt.Errorf("reading the position of %s: %w", reader, err)
	}
	return nil
}

// Save returns once a reader's position is durable.
func (b *Book) Save(ctx context.Context, reader string, position any) error {
	encoded, err := json.Marshal(position)
	if err == nil {
		_, err = b.js.Publish(ctx, subjectPrefix+reader, encoded)
	}
	if err != nil {
		return fmt.Errorf("saving the position of %s: %w", reader, err)
	}
	return nil
}

// Readers lists those that have a position.
func (b *Book) Readers(ctx context.Context) (readers []string, err error) {
	var info *jetstream.StreamInfo
	err = stream.Patiently(ctx, func(ctx context.Context) (err error) {
		info, err = b.stream.Info(ctx, jetstream.WithSubjectFilter(subjectPrefix+"*"))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listing positions: %w", err)
	}
	for subject := range info.State.Subjects {
		readers = append(readers, strings.TrimPrefix(subject, subjectPrefix))
	}
	return readers, nil
}

// Prune removes the position of every reader that is not to be kept.
func (b *Book) Prune(ctx context.Context, keep func(reader string) bool) error {
	readers, err := b.Readers(ctx)
	for _, reader := range readers {
		if !keep(reader) {
			if err := b.stream.Purge(ctx, jetstream.WithPurgeSubject(subjectPrefix+reader)); err != nil {
				return fmt.Errorf("removing the position of %s: %w", reader, err)
			}
		}
	}
	return err
}
