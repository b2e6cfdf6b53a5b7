package events

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"wake/schemas/event"
)

// IsWhole asks the store whether it has a message for every sequence from the first that is kept to at least head.
// It reads none of them, as Verify does.
func (l *Log) IsWhole(ctx context.Context, head event.Seq) (bool, error) {
	js, err := jetstream.New(l.conn)
	if err != nil {
		return false, err
	}
	stream, err := js.Stream(ctx, StreamName) // Info would write to the handle that the log's readers share
	if err != nil {
		return false, fmt.Errorf("counting the log's events: %w", err)
	}
	state := stream.CachedInfo().State
	complete, err := l.complete(ctx, state.FirstSeq, state.LastSeq, state.Msgs)
	return complete && event.Seq(state.LastSeq) >= head, err
}
