package events

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wake/schemas/event"
)

// StreamName is the log's name in JetStream.
const StreamName = "WAKE"

// appendPatience is how long a failing append is tried. After a disk error JetStream refuses writes until it restarts.
const appendPatience = 30 * time.Second

// ErrSuperseded means that another writer has appended to the log, so this one no longer leads.
var ErrSuperseded = errors.New("another server has appended to the log")

// CorruptionError means that the stored log is not what was written.
type CorruptionError struct {
	Seq     event.Seq
	Problem string
}

func (e *CorruptionError) Error() string {
	return fmt.Sprintf("the log is damaged at event %d: %s", e.Seq, e.Problem)
}

// Cursor is a place on one particular log. The zero value is before the first event of any.
type Cursor struct {
	Seq  event.Seq
	Hash event.Hash
}

// Message is an event with the bytes that were stored for it.
type Message struct {
	event.Event
	NATSSubject string
	Body        []byte
	Hash        event.Hash
}

// Cursor is the place just after the message.
func (m *Message) Cursor() Cursor { return Cursor{m.ID, m.Hash} }

func decode(seq event.Seq, natsSubject string, body []byte) (*Message, error) {
	m := &Message{NATSSubject: natsSubject, Body: body, Hash: event.HashMessage(natsSubject, body)}
	switch err := json.Unmarshal(body, &m.Event); {
	case m.Format > event.Format:
		return nil, fmt.Errorf("event %d has format %d, which needs a newer Wake", seq, m.Format)
	case err != nil:
		return nil, &CorruptionError{seq, "it is not an event: " + err.Error()}
	case m.ID != seq:
		return nil, &CorruptionError{seq, "it calls itself " + m.ID.String()}
	}
	return m, nil
}

// Log is the stream of events.
type Log struct {
	conn   *nats.Conn
	stream jetstream.Stream
}

// OpenLog opens the stream, making it if this is a new cluster, and checks that no event is missing from it.
func OpenLog(ctx context.Context, conn *nats.Conn) (*Log, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(ctx, StreamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = js.CreateStream(ctx, jetstream.StreamConfig{
			Name: StreamName, Subjects: []string{event.AllNATSSubjects}, Storage: jetstream.FileStorage,
			Compression: jetstream.S2Compression, AllowAtomicPublish: true, DenyDelete: true,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("opening the log: %w", err)
	}
	l := &Log{conn, stream}
	// JetStream drops what it cannot read from a damaged block, and carries on without a word.
	state := stream.CachedInfo().State
	if complete, err := l.complete(ctx, state.FirstSeq, state.LastSeq, state.Msgs); err != nil {
		return nil, err
	} else if !complete {
		if err := l.Verify(ctx, 0); err != nil {
			return nil, err
		}
		return nil, &CorruptionError{event.Seq(state.LastSeq), fmt.Sprintf("only %d of its events are there", state.Msgs)}
	}
	return l, nil
}

// Head reads the last event, or gives nil if there is none.
func (l *Log) Head(ctx context.Context) (*Message, error) {
	info, err := l.stream.Info(ctx)
	if err != nil {
		return nil, fmt.Errorf("finding the log's head: %w", err)
	}
	if info.State.LastSeq == 0 {
		return nil, nil
	}
	return l.Read(ctx, event.Seq(info.State.LastSeq))
}

// Read fetches one event that should exist.
func (l *Log) Read(ctx context.Context, seq event.Seq) (*Message, error) {
	stored, err := l.stream.GetMsg(ctx, uint64(seq))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, l.unlessTrimmed(ctx, seq, &CorruptionError{seq, "it is missing"})
	} else if err != nil {
		return nil, fmt.Errorf("reading event %d: %w", seq, err)
	}
	return decode(seq, stored.Subject, stored.Data)
}

// append stores a batch atomically, right after the event before its first.
//
// A failed publish proves nothing: one that timed out may still commit, and then its resend fails on the sequence.
// So the same bytes are sent until the first event's place is filled, and the hash of what fills it decides.
func (l *Log) append(ctx context.Context, batch []*Message) error {
	began := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		err := l.publish(ctx, batch)
		if err == nil {
			return nil
		}
		if stored, err := l.Read(ctx, batch[0].ID); err == nil {
			if stored.Hash != batch[0].Hash {
				return ErrSuperseded
			}
			return nil
		}
		if time.Since(began) > appendPatience {
			return fmt.Errorf("cannot append event %d to the log; check the data directory's disk, then start Wake again: %w", batch[0].ID, err)
		}
		if ctx.Err() == nil {
			slog.Error("cannot append to the log; trying again", "event", batch[0].ID, "error", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (l *Log) publish(ctx context.Context, batch []*Message) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	messages := frame(batch)
	last := len(messages) - 1
	for _, msg := range messages[:last] {
		if err := l.conn.PublishMsg(msg); err != nil {
			return err
		}
	}
	reply, err := l.conn.RequestMsgWithContext(ctx, messages[last])
	if err != nil {
		return err
	}
	var ack struct {
		Seq   uint64
		Error *jetstream.APIError
	}
	switch err := json.Unmarshal(reply.Data, &ack); {
	case err != nil:
		return fmt.Errorf("reading JetStream's answer: %w", err)
	case ack.Error != nil:
		return ack.Error
	case event.Seq(ack.Seq) != batch[last].ID:
		return fmt.Errorf("event %d was acknowledged as %d", batch[last].ID, ack.Seq)
	}
	return nil
}

// frame adds the headers of an atomic batch. A lone event needs none, and is several times faster without.
func frame(batch []*Message) []*nats.Msg {
	messages := make([]*nats.Msg, len(batch))
	for i, m := range batch {
		messages[i] = &nats.Msg{Subject: m.NATSSubject, Data: m.Body, Header: nats.Header{}}
	}
	messages[0].Header.Set(jetstream.ExpectedLastSeqHeader, (batch[0].ID - 1).String())
	if len(batch) > 1 {
		id := rand.Text()
		for i, msg := range messages {
			msg.Header.Set("Nats-Batch-Id", id)
			msg.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		}
		messages[len(messages)-1].Header.Set("Nats-Batch-Commit", "1")
	}
	return messages
}
