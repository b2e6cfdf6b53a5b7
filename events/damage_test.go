package events_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"wake/events"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

func wantCorruption(t *testing.T, err error, at event.Seq) {
	t.Helper()
	if corrupt, ok := errors.AsType[*events.CorruptionError](err); !ok || corrupt.Seq != at {
		t.Errorf("got %v, want damage at event %d", err, at)
	}
}

func TestAFollowerHaltsAtAForgedEvent(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir)
	c.commit(t, put("a"))
	last := c.ledger.all()[1]
	c.stop()

	broker, log, err := openLog(t, dir)
	must(t, err)
	conn, err := broker.ConnectLog()
	must(t, err)
	defer conn.Close()
	_, err = conn.Request(last.NATSSubject, bytes.ReplaceAll(last.Body, []byte(`"2"`), []byte(`"3"`)), time.Minute)
	must(t, err)

	wantCorruption(t, log.Follow(t.Context(), events.Cursor{}, func(run []*events.Message) error {
		if run[len(run)-1].ID > 2 {
			t.Error("the forged event was passed on")
		}
		return nil
	}), 2)
	wantCorruption(t, log.Verify(t.Context(), 0), 2)
	wantCorruption(t, log.Holds(t.Context(), events.Cursor{Seq: 2}), 2)
	wantCorruption(t, log.Holds(t.Context(), events.Cursor{Seq: 4}), 4)
	must(t, log.Holds(t.Context(), last.Cursor()))
}

func TestALogWithALostBlockDoesNotOpen(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir)
	for i := range 20 {
		big := put(fmt.Sprint(i))
		big.Data.Reason = string(bytes.Repeat([]byte("x"), 1<<20))
		c.commit(t, big)
	}
	c.stop()
	stream := filepath.Join(dir, "jetstream", "LOG", "streams", events.StreamName, "msgs")
	must(t, errors.Join(os.Remove(filepath.Join(stream, "2.blk")), os.Remove(filepath.Join(stream, "index.db"))))

	broker, _, err := openLog(t, dir)
	if corrupt, ok := errors.AsType[*events.CorruptionError](err); !ok || corrupt.Seq < 2 || corrupt.Seq > 20 {
		t.Errorf("got %v, want the first event of the lost block", err)
	}
	broker.Close()

	// JetStream cannot open a stream at all if a compressed block is cut short.
	must(t, errors.Join(os.Truncate(filepath.Join(stream, "1.blk"), 100), os.RemoveAll(filepath.Join(stream, "index.db"))))
	if _, _, err := openLog(t, dir); !errors.As(err, new(*events.CorruptionError)) {
		t.Errorf("with a block cut short: %v", err)
	}
}

func TestANodeCannotReachTheLogOrAnotherNode(t *testing.T) {
	c := start(t, t.TempDir())
	gateway, err := c.broker.ConnectGateway()
	must(t, err)
	defer gateway.Close()
	heard, err := gateway.SubscribeSync(">")
	must(t, errors.Join(err, gateway.Flush()))
	node, err := c.broker.ConnectNode("n1")
	must(t, err)
	defer node.Close()

	own := nodelink.RequestSubject("n1", nodelink.Commit)
	for _, target := range []string{"wake.v1._.things._._", "$JS.API.STREAM.PURGE.WAKE", nodelink.RequestSubject("n2", nodelink.Commit), nodelink.DialSubject("n2"), own} {
		must(t, node.Publish(target, nil))
	}
	if first, err := heard.NextMsg(time.Minute); err != nil || first.Subject != own {
		t.Errorf("the first message to get through is %v (%v)", first, err)
	}
	// Even with no permissions to stop it, the nodes' account is not the log's.
	must(t, errors.Join(gateway.Publish("wake.v1._.things._._", nil), gateway.Flush()))
	if seq := c.commit(t, put("a")); seq != 2 {
		t.Errorf("the next event is %d, want 2", seq)
	}
}
