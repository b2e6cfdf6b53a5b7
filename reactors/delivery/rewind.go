package delivery

import (
	"context"

	"github.com/nats-io/nats.go"

	"wake/events/positions"
	"wake/schemas/event"
)

// Rewind moves back every position that is beyond the end of a restored log. Such a subscription would otherwise
// miss the new events that get those sequences. Nothing may be delivering.
func Rewind(ctx context.Context, conn *nats.Conn, end event.Seq) error {
	book, err := positions.Open(ctx, conn)
	if err != nil {
		return err
	}
	readers, err := book.Readers(ctx)
	if err != nil {
		return err
	}
	for _, reader := range readers {
		var saved checkpoint
		err := book.Load(ctx, reader, &saved)
		if err == nil && saved.Position > end {
			saved.Position = end
			err = book.Save(ctx, reader, saved)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
