package positions_test

import (
	"errors"
	"testing"

	"wake/events"
	"wake/events/positions"
)

func TestTheLatestPositionIsKeptUntilItIsPruned(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	with := func(use func(*positions.Book) error) {
		t.Helper()
		broker, err := events.StartBroker(dir)
		if err != nil {
			t.Fatal(err)
		}
		defer broker.Close()
		conn, err := broker.ConnectLog()
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		book, err := positions.Open(ctx, conn)
		if err == nil {
			err = use(book)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	with(func(b *positions.Book) error {
		return errors.Join(b.Save(ctx, "kept", 1), b.Save(ctx, "kept", 2), b.Save(ctx, "ended", 3),
			b.Prune(ctx, func(reader string) bool { return reader == "kept" }))
	})
	kept, ended := -1, -1
	with(func(b *positions.Book) error {
		return errors.Join(b.Load(ctx, "kept", &kept), b.Load(ctx, "ended", &ended))
	})
	if kept != 2 || ended != -1 {
		t.Errorf("after a restart, the positions are %d and %d", kept, ended)
	}
}
