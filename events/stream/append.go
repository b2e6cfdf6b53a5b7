package stream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// MaxBatch is JetStream's limit on the messages of one Append.
const MaxBatch = 1000

// Append stores messages atomically, if the stream's last sequence is after. It sets their headers.
// A failure proves nothing: an append that timed out may still commit, and then its resend fails on the sequence.
func Append(ctx context.Context, conn *nats.Conn, after uint64, messages []*nats.Msg) error {
	Frame(after, messages...)
	last := len(messages) - 1
	for _, msg := range messages[:last] {
		if err := conn.PublishMsg(msg); err != nil {
			return err
		}
	}
	reply, err := conn.RequestMsgWithContext(ctx, messages[last])
	if err != nil {
		return err
	}
	stored, err := Acknowledged(reply)
	if want := after + uint64(len(messages)); err == nil && stored != want {
		return fmt.Errorf("message %d was acknowledged as %d", want, stored)
	}
	return err
}

// Frame adds the headers of an atomic batch. A lone message needs none, and is several times faster without.
func Frame(after uint64, messages ...*nats.Msg) {
	id := rand.Text()
	for i, msg := range messages {
		if msg.Header = (nats.Header{}); len(messages) > 1 {
			msg.Header.Set("Nats-Batch-Id", id)
			msg.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		}
	}
	messages[0].Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(after, 10))
	if len(messages) > 1 {
		messages[len(messages)-1].Header.Set("Nats-Batch-Commit", "1")
	}
}

// Acknowledged reads JetStream's answer to a publish.
func Acknowledged(reply *nats.Msg) (seq uint64, err error) {
	var ack struct {
		Seq   uint64
		Error *jetstream.APIError
	}
	if err := json.Unmarshal(reply.Data, &ack); err != nil {
		return 0, fmt.Errorf("reading JetStream's answer: %w", err)
	}
	if ack.Error != nil {
		return 0, ack.Error
	}
	return ack.Seq, nil
}
