package lead

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wake/events/stream"
)

const (
	fenceSubject = "wake.fence.v1"
	// resend is how soon a request is sent again, in case it went to a server that has gone.
	resend = 200 * time.Millisecond
)

// errDeposed means that another server has claimed the fence.
var errDeposed = errors.New("another server has taken the lead")

// BuildFence makes the fence's stream, which takes every replica. It stays empty until RaiseFence.
func BuildFence(ctx context.Context, conn *nats.Conn) error {
	js, err := jetstream.New(conn)
	if err == nil {
		_, err = stream.Open(ctx, js, jetstream.StreamConfig{
			Name: stream.Fence, Subjects: []string{fenceSubject}, Storage: jetstream.FileStorage, MaxMsgs: 1, AllowDirect: true,
		})
	}
	if err != nil {
		return fmt.Errorf("making the stream that says who leads: %w", err)
	}
	return nil
}

// RaiseFence writes the fence's first message, unless it has one, which takes only a quorum. That tells the replicas
// that they no longer hold just a copy of the log, and may elect a leader.
func RaiseFence(ctx context.Context, conn *nats.Conn) error {
	for ticks := time.Tick(resend); ; {
		once, cancel := context.WithTimeout(ctx, time.Second)
		err := stream.Append(once, conn, 0, []*nats.Msg{{Subject: fenceSubject}})
		cancel()
		refusal, _ := errors.AsType[*jetstream.APIError](err)
		if err == nil || (refusal != nil && refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
		}
	}
}

// fence is one term's hold on a stream of one message, which names the latest term.
//
// Every write to it names the sequence that it must follow, and after its claim a term follows only its own writes.
// So a write that succeeds proves that no other term has begun, and any but a claim changes nothing if it arrives late.
type fence struct {
	conn *nats.Conn
	term string
	last uint64
	// claimed is false until the first write.
	claimed bool
}

func newFence(conn *nats.Conn) *fence { return &fence{conn: conn, term: rand.Text()} }

// write claims the fence or, from then on, proves that the claim held at some moment after the call.
// It has one caller at a time, and goes on until it knows, or ctx ends.
func (f *fence) write(ctx context.Context) error {
	replies, err := f.conn.SubscribeSync(f.conn.NewInbox())
	if err != nil {
		return err
	}
	defer replies.Unsubscribe() //nolint:errcheck // it fails only if the connection has closed
	for ctx.Err() == nil {
		msg := &nats.Msg{Subject: fenceSubject, Reply: replies.Subject, Data: []byte(f.term)}
		stream.Frame(f.last, msg)
		if err := f.conn.PublishMsg(msg); err != nil {
			return err
		}
		if seq, ok := acknowledged(ctx, replies); ok {
			f.last, f.claimed = seq, true
			return nil
		}
		if err := f.look(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// acknowledged waits a while for the success of any write so far. A refusal may only mean that an earlier one is under way.
func acknowledged(ctx context.Context, replies *nats.Subscription) (uint64, bool) {
	const afterRefusal = 10 * time.Millisecond
	for wait := resend; ; wait = afterRefusal {
		waiting, cancel := context.WithTimeout(ctx, wait)
		reply, err := replies.NextMsgWithContext(waiting)
		if cancel(); errors.Is(err, nats.ErrNoResponders) {
			continue
		} else if err != nil {
			return 0, false
		}
		if seq, err := stream.Acknowledged(reply); err == nil {
			return seq, true
		}
	}
}

// look reads this server's copy of the fence. That may be out of date, which costs only another refusal.
func (f *fence) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	reply, err := f.conn.RequestWithContext(ctx, "$JS.API.DIRECT.GET."+stream.Fence+"."+fenceSubject, nil)
	if err != nil {
		return nil //nolint:nilerr // there is no copy yet
	}
	var seq uint64
	switch _, err := fmt.Sscan(reply.Header.Get(jetstream.SequenceHeader), &seq); {
	case err != nil || seq <= f.last:
	case f.claimed && string(reply.Data) != f.term:
		return errDeposed
	default:
		f.last = seq
	}
	return nil
}
