// Package transfer moves the streams of the log's account from one NATS server to another, or through a file.
//
// Events and sealing keys are known by their sequence numbers, so a stream keeps those, gaps included. The exception
// is a stream that holds one message a subject. That is a map, whose numbers mean nothing and are mostly gaps.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wake/events/stream"
)

// Stream is what a stream was at one moment. Last is First-1 if it was empty.
type Stream struct {
	Config jetstream.StreamConfig `json:"config"`
	First  uint64                 `json:"first"`
	Last   uint64                 `json:"last"`
}

// IsMap reports whether the stream's numbers are left behind.
func (s Stream) IsMap() bool { return s.Config.MaxMsgsPerSubject == 1 }

// Message is one of a stream's. Its headers said only how to store it.
type Message struct {
	Seq     uint64
	Subject string
	Data    []byte
}

// List describes the streams. The log comes first, in time too, so the others hold whatever its events depend on.
func List(ctx context.Context, conn *nats.Conn) ([]Stream, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	log, err := inspect(ctx, js, stream.Log)
	if err != nil {
		return nil, err
	}
	streams, lister := []Stream{describe(log)}, js.StreamNames(ctx)
	for name := range lister.Name() {
		if name != stream.Log && name != stream.Fence {
			other, inspectErr := inspect(ctx, js, name)
			if err = cmp.Or(err, inspectErr); err == nil {
				streams = append(streams, describe(other))
			}
		}
	}
	if err := cmp.Or(err, lister.Err()); err != nil {
		return nil, fmt.Errorf("listing the streams: %w", err)
	}
	slices.SortFunc(streams[1:], func(a, b Stream) int { return cmp.Compare(a.Config.Name, b.Config.Name) })
	return streams, nil
}

func inspect(ctx context.Context, js jetstream.JetStream, name string) (s jetstream.Stream, err error) {
	err = stream.Patiently(ctx, func(ctx context.Context) (err error) {
		s, err = js.Stream(ctx, name)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the stream %s: %w", name, err)
	}
	return s, nil
}

func describe(s jetstream.Stream) Stream {
	info := s.CachedInfo()
	described := Stream{Config: info.Config, First: info.State.FirstSeq, Last: info.State.LastSeq}
	if info.State.Msgs == 0 {
		described.First = described.Last + 1
	}
	described.Config.Metadata = nil // the server's own notes
	return described
}

const (
	// readAhead is twice the largest message.
	readAhead = 16 << 20
	// firstSilence is how long a reader waits for a message before it turns to a new consumer. It doubles each time,
	// for a link that is merely slow, up to lastSilence.
	firstSilence, lastSilence = 2 * time.Second, 32 * time.Second
	// catchUp is the time given to a replica that is behind, before the next try.
	catchUp = 100 * time.Millisecond
)

// errStalled means that a consumer is of no more use, though the stream may be. Among replicas, a request for messages
// can be lost on its way to a consumer that is new, and a consumer can be put on a server that is down.
var errStalled = errors.New("its messages have stopped coming")

// Read passes to use the messages that follow after, up to s.Last or, in a map, to its present end.
func Read(ctx context.Context, conn *nats.Conn, s Stream, after uint64, use func(Message) error) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	for silence := firstSilence; ; {
		err := consume(ctx, js, s, after, silence, func(m Message) error {
			after = m.Seq
			return use(m)
		})
		if errors.Is(err, errStalled) && silence < lastSilence {
			silence *= 2
			continue
		}
		if err != nil || after >= s.Last || s.IsMap() {
			return err
		}
		// A consumer may be put on a replica that is behind, to which a stream seems to end early.
		if more, err := hasMore(ctx, js, s, after); !more {
			return err
		}
		time.Sleep(catchUp)
	}
}

// hasMore asks the stream whether a message is left after that one, up to s.Last.
func hasMore(ctx context.Context, js jetstream.JetStream, s Stream, after uint64) (more bool, err error) {
	source, err := inspect(ctx, js, s.Config.Name)
	if err != nil {
		return false, err
	}
	err = stream.Patiently(ctx, func(ctx context.Context) error {
		next, err := source.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(">"))
		more = err == nil && next.Sequence <= s.Last
		return err
	})
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return false, fmt.Errorf("finding the end of the stream %s: %w", s.Config.Name, err)
	}
	return more, nil
}

// consume is Read as far as one replica has the stream.
func consume(ctx context.Context, js jetstream.JetStream, s Stream, after uint64, silence time.Duration, use func(Message) error) error {
	consumer, err := js.CreateConsumer(ctx, s.Config.Name, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 10 * time.Minute,
	})
	if err != nil {
		return fmt.Errorf("reading the stream %s: %w", s.Config.Name, stalledIfUnanswered(ctx, err))
	}
	defer js.DeleteConsumer(ctx, s.Config.Name, consumer.CachedInfo().Name) //nolint:errcheck // else it expires
	if consumer.CachedInfo().NumPending == 0 {
		return nil
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(readAhead))
	if err != nil {
		return err
	}
	defer messages.Stop()
	for received := uint64(0); ; received++ {
		msg, meta, err := next(ctx, consumer, messages, received, silence)
		switch {
		case err != nil:
			return fmt.Errorf("reading the stream %s: %w", s.Config.Name, err)
		case msg == nil, meta.Sequence.Stream > s.Last && !s.IsMap():
			return nil
		}
		if err := use(Message{meta.Sequence.Stream, msg.Subject(), msg.Data()}); err != nil || meta.NumPending == 0 {
			return err
		}
	}
}

// next gives the message after those received, or nil if the rest have been deleted meanwhile.
func next(
	ctx context.Context, consumer jetstream.Consumer, messages jetstream.MessagesContext, received uint64, silence time.Duration,
) (jetstream.Msg, *jetstream.MsgMetadata, error) {
	patient, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	msg, err := messages.Next(jetstream.NextContext(patient))
	if errors.Is(err, context.DeadlineExceeded) {
		if info, err := consumer.Info(ctx); err == nil && info.NumPending == 0 && info.Delivered.Consumer == received {
			return nil, nil, nil
		}
	}
	if err != nil {
		return nil, nil, stalledIfUnanswered(ctx, err)
	}
	meta, err := msg.Metadata()
	if err == nil && meta.Sequence.Consumer != received+1 { // one was lost on its way
		err = errStalled
	}
	return msg, meta, err
}

func stalledIfUnanswered(ctx context.Context, err error) error {
	if ctx.Err() == nil && stream.Unanswered(err) {
		return errStalled
	}
	return err
}
