package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wake/events/stream"
	"wake/schemas/event"
)

// StreamName is the log's name in JetStream.
const StreamName = stream.Log

// appendPatience is how long a failing append is tried. After a disk error JetStream refuses writes until it restarts.
const appendPatience = 30 * time.Second

// ErrSuperseded means that another writer has appended to the log, so this one no longer leads.
var ErrSuperseded = errors.New("another server has appended to the log")

// CorruptionError means that the stored log is not what was written.
type CorruptionError struct {
	// Seq is 0 if the store cannot be opened at all.
	Seq     event.Seq
	Problem string
}

func (e *CorruptionError) Error() string {
	if e.Seq == 0 {
		return "the log is damaged: " + e.Problem
	}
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
	switch err := event.Unmarshal(body, &m.Event); {
	case m.Format > event.Format:
		return nil, fmt.Errorf("event %d has format %d, which needs a newer Wake", seq, m.Format)
	case err != nil:
		return nil, &CorruptionError{seq, "it is not an event: " + err.Error()}
	case m.ID != seq:
		return nil, &CorruptionError{seq, "it calls itself " + m.ID.String()}
	}
	return m, nil
}

// Log is the stream of events. Every read of it is of this server's own copy, so damage shows on the server that has it.
type Log struct {
	conn   *nats.Conn
	stream jetstream.Stream
	// state is that of this server's copy.
	state func(context.Context) (extent, error)
	// settle, if there are replicas, returns once this one has caught up.
	settle func(context.Context) error
	news   news
}

// extent is what a copy of a stream holds.
type extent struct{ first, last, count uint64 }

// OpenLog opens the stream, making it if this is a new cluster, and checks that no event is missing from it.
func OpenLog(ctx context.Context, conn *nats.Conn) (*Log, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	s, err := stream.Open(ctx, js, jetstream.StreamConfig{
		Name: StreamName, Subjects: []string{event.AllNATSSubjects}, Storage: jetstream.FileStorage,
		Compression: stream.LogCompression(1), AllowAtomicPublish: true, AllowDirect: true, DenyDelete: true,
	})
	if err == nil && !s.CachedInfo().Config.AllowDirect {
		config := s.CachedInfo().Config
		config.AllowDirect = true
		s, err = js.UpdateStream(ctx, config)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the log: %w", err)
	}
	l := &Log{conn: conn, stream: s, state: func(ctx context.Context) (extent, error) {
		s, err := js.Stream(ctx, StreamName) // Info would write to the handle that the log's readers share
		if err != nil {
			return extent{}, err
		}
		state := s.CachedInfo().State
		return extent{state.FirstSeq, state.LastSeq, state.Msgs}, nil
	}}
	return l, cmp.Or(l.listen(), l.CheckCount(ctx))
}

// CheckCount fails if the store counts fewer events than it should have.
// JetStream drops what it cannot read from a damaged block, and carries on without a word.
func (l *Log) CheckCount(ctx context.Context) error {
	state, err := l.state(ctx)
	if err != nil {
		return err
	}
	if complete, err := l.complete(ctx, state.first, state.last, state.count); complete || err != nil {
		return err
	}
	if err := l.Verify(ctx, 0); err != nil {
		return err
	}
	return &CorruptionError{event.Seq(state.last), fmt.Sprintf("only %d of its events are there", state.count)}
}

// Head reads the last event, or gives nil if there is none.
func (l *Log) Head(ctx context.Context) (*Message, error) {
	state, err := l.state(ctx)
	if err != nil {
		return nil, fmt.Errorf("finding the log's head: %w", err)
	}
	if state.last == 0 {
		return nil, nil
	}
	return l.Read(ctx, event.Seq(state.last))
}

// restingHead is Head, but gives a replica that is in the middle of storing a decision a while to finish.
func (l *Log) restingHead(ctx context.Context) (*Message, error) {
	for began := time.Now(); ; time.Sleep(glance) {
		head, err := l.Head(ctx)
		if head == nil || head.DecisionEnd == head.ID || l.settle == nil || time.Since(began) > appendPatience {
			return head, err
		}
	}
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
	defer func() { AppendSeconds.Observe(time.Since(began).Seconds()) }()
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
			slog.Warn("cannot append to the log; trying again", "event", batch[0].ID, "error", err)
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
	messages := make([]*nats.Msg, len(batch))
	for i, m := range batch {
		messages[i] = &nats.Msg{Subject: m.NATSSubject, Data: m.Body}
	}
	return stream.Append(ctx, l.conn, uint64(batch[0].ID-1), messages)
}
