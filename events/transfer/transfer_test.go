package transfer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wake/events"
	"wake/events/stream"
	"wake/events/transfer"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func connect(t *testing.T) *nats.Conn {
	broker := must(events.StartBroker(t.TempDir()))
	t.Cleanup(broker.Close)
	conn := must(broker.ConnectLog())
	t.Cleanup(conn.Close)
	return conn
}

// contents has a line for each stream and each message, with the numbers that a copy must keep.
func contents(t *testing.T, conn *nats.Conn) (lines []string) {
	for _, s := range must(transfer.List(t.Context(), conn)) {
		if !s.IsMap() {
			lines = append(lines, fmt.Sprint(s.Config.Name, " ", s.First, "..", s.Last))
		}
		check(transfer.Read(t.Context(), conn, s, 0, func(m transfer.Message) error {
			if s.IsMap() {
				m.Seq = 0
			}
			lines = append(lines, fmt.Sprintf("%s %d %s %s", s.Config.Name, m.Seq, m.Subject, m.Data))
			return nil
		}))
	}
	return lines
}

func TestACopyKeepsNumbersAndGapsThroughEveryChangeOfItsSource(t *testing.T) {
	ctx, from, to := t.Context(), connect(t), connect(t)
	js := must(jetstream.New(from))
	log := must(js.CreateStream(ctx, jetstream.StreamConfig{Name: stream.Log, Subjects: []string{"log.>"}, DenyDelete: true, AllowAtomicPublish: true}))
	keys := must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "KEYS", Subjects: []string{"key.*"}}))
	must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "MAP", Subjects: []string{"map.*"}, MaxMsgsPerSubject: 1}))
	published := 0
	publish := func(subjects ...string) {
		for _, subject := range subjects {
			published++
			must(js.Publish(ctx, subject, fmt.Append(nil, published)))
		}
	}
	for _, step := range []struct {
		name   string
		change func()
	}{
		{"nothing", func() {}},
		{"the first messages", func() { publish("log.a", "log.b", "key.a", "key.a", "key.a", "key.a", "map.a", "map.b", "map.a") }},
		{"more than a batch", func() {
			batch := make([]*nats.Msg, stream.MaxBatch)
			for i := range batch {
				batch[i] = &nats.Msg{Subject: "log.c", Data: fmt.Append(nil, i)}
			}
			check(stream.Append(ctx, from, 2, batch))
			publish("log.d", "map.b")
		}},
		{"a gap inside", func() { check(keys.DeleteMsg(ctx, 2)) }},
		{"a gap at the end", func() { check(keys.DeleteMsg(ctx, 4)) }},
		{"a message after that gap", func() { publish("key.b") }},
		{"a trim", func() { check(log.Purge(ctx, jetstream.WithPurgeSequence(900))) }},
		{"a stream emptied", func() { check(keys.Purge(ctx)) }},
	} {
		step.change()
		check(transfer.Copy(ctx, from, to, 1))
		if got, want := contents(t, to), contents(t, from); !slices.Equal(got, want) {
			t.Fatalf("after %s, the copy has\n%s\nand the source\n%s", step.name, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
	if got := contents(t, to); got[0] != "WAKE 900..1003" || !slices.Contains(got, "KEYS 6..5") {
		t.Errorf("the copy ends as %q", got)
	}
}

func TestALogWithAGapIsRefused(t *testing.T) {
	log := transfer.Stream{Config: jetstream.StreamConfig{Name: stream.Log, Subjects: []string{"log"}, DenyDelete: true}, First: 1, Last: 3}
	loader := must(transfer.Load(t.Context(), connect(t), log, 1))
	check(loader.Add(t.Context(), transfer.Message{Seq: 1, Subject: "log"}))
	if err := loader.Add(t.Context(), transfer.Message{Seq: 3, Subject: "log"}); err == nil || err.Error() != "message 2 of WAKE is missing" {
		t.Errorf("got %v", err)
	}
}

// A paused consumer stands in for one that a request for messages has not reached.
func TestAReadGoesOnIfItsConsumerFallsSilent(t *testing.T) {
	ctx, conn := t.Context(), connect(t)
	js := must(jetstream.New(conn))
	keys := transfer.Stream{Config: jetstream.StreamConfig{Name: "KEYS", Subjects: []string{"key"}, Storage: jetstream.MemoryStorage}, First: 1, Last: 40}
	source := must(js.CreateStream(ctx, keys.Config))
	var got, want []uint64
	for range keys.Last { // more than is read ahead
		want = append(want, must(js.Publish(ctx, "key", make([]byte, 1<<20))).Sequence)
	}
	check(transfer.Read(ctx, conn, keys, 0, func(m transfer.Message) error {
		if got = append(got, m.Seq); m.Seq == 1 {
			for name := range source.ConsumerNames(ctx).Name() {
				must(source.PauseConsumer(ctx, name, time.Now().Add(time.Hour)))
			}
		}
		return nil
	}))
	if !slices.Equal(got, want) {
		t.Errorf("read %v", got)
	}
}

// A stream that gets the rest of its messages only once a reader is at its end stands in for a replica that is behind.
func TestAReadGoesOnIfItsConsumerEndsEarly(t *testing.T) {
	ctx, conn := t.Context(), connect(t)
	js := must(jetstream.New(conn))
	keys := transfer.Stream{Config: jetstream.StreamConfig{Name: "KEYS", Subjects: []string{"key"}}, First: 1, Last: 3}
	must(js.CreateStream(ctx, keys.Config))
	must(js.Publish(ctx, "key", nil))
	var got []uint64
	check(transfer.Read(ctx, conn, keys, 0, func(m transfer.Message) error {
		got = append(got, m.Seq)
		_, err := js.Publish(ctx, "key", nil)
		return err
	}))
	if !slices.Equal(got, []uint64{1, 2, 3}) {
		t.Errorf("it read %v", got)
	}
}
