package events_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"wake/events"
	"wake/schemas/event"
)

// trim commits a trim, and leaves the purge to its caller.
func (c *cluster) trim(t *testing.T, through event.Seq, checkpoint []byte) *event.Trim {
	t.Helper()
	trim := &event.Trim{Through: through, Hash: c.ledger.all()[through-1].Hash}
	must(t, c.log.SaveCheckpoint(t.Context(), checkpoint, trim))
	c.commit(t, events.Draft{Event: event.Event{Subject: event.TrimSubject, Data: event.Data{Op: event.Note, Trim: trim}}})
	return trim
}

func (c *cluster) stream(t *testing.T, name string) jetstream.Stream {
	t.Helper()
	conn, err := c.broker.ConnectLog()
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must(t, err)
	stream, err := js.Stream(t.Context(), name)
	must(t, err)
	return stream
}

func startWithTenEvents(t *testing.T, dir string) *cluster {
	c := start(t, dir)
	for i := range 9 {
		c.commit(t, put(fmt.Sprint(i)))
	}
	return c
}

func TestATrimmedLogStartsAfterItsCheckpoint(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	c := startWithTenEvents(t, dir)
	long := bytes.Repeat([]byte("state"), 500_000)
	c.trim(t, 3, []byte("superseded"))
	trim := c.trim(t, 6, long)
	must(t, c.log.Purge(ctx))
	if parts := c.stream(t, "WAKE_CHECKPOINTS").CachedInfo().State.Msgs; parts != 3 {
		t.Errorf("%d parts are stored, want the last checkpoint's 3", parts)
	}
	c.stop()

	_, log, err := openLog(t, dir)
	must(t, err)
	must(t, log.Verify(ctx, 0))
	if checkpoint, err := log.Checkpoint(ctx); err != nil || !bytes.Equal(checkpoint, long) {
		t.Errorf("the checkpoint has %d bytes: %v", len(checkpoint), err)
	}
	if start, err := log.Start(ctx); err != nil || start != (events.Cursor{Seq: 6, Hash: trim.Hash}) {
		t.Errorf("the log starts after %v: %v", start, err)
	}
	ignore := func([]*events.Message) error { return nil }
	must(t, log.Scan(ctx, events.Range{First: 7, Last: 12}, ignore))
	_, readErr := log.Read(ctx, 6)
	for i, err := range []error{readErr, log.Scan(ctx, events.Range{First: 6, Last: 12}, ignore), log.Follow(ctx, events.Cursor{}, ignore)} {
		if !errors.Is(err, events.ErrTrimmed) {
			t.Errorf("way %d of reading what is gone gives %v", i, err)
		}
	}
}

func TestWhatNoTrimGaveUpIsDamage(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	c := startWithTenEvents(t, dir)
	trim := c.trim(t, 4, []byte("state"))
	must(t, c.stream(t, events.StreamName).Purge(ctx, jetstream.WithPurgeSequence(7)))
	wantCorruption(t, c.log.Verify(ctx, 0), 5)
	must(t, c.stream(t, "WAKE_CHECKPOINTS").DeleteMsg(ctx, uint64(trim.Parts[0])))
	wantCorruption(t, c.log.Verify(ctx, 0), 4)
	c.stop()

	_, _, err := openLog(t, dir)
	wantCorruption(t, err, 4)
}
