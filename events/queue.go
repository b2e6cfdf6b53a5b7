package events

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// What a queue's clients see.
const (
	QueueStream  = "EVENTS"
	QueueSubject = "wake.events"
	// ContentType marks a message as a structured CloudEvent.
	ContentType = "application/cloudevents+json"
)

const (
	// queueIntake is where messages enter a queue. NATS refuses a reply subject under $JS, so no client can have the
	// server publish here for it; and of that space, only $JS.EVENT may feed a stream that acknowledges.
	queueIntake = "$JS.EVENT.WAKE"
	// queueClients bounds the connections to one queue.
	queueClients = 32
)

// Queue hands messages to clients outside Wake, through a JetStream consumer that they pull from.
//
// It is alone in its account, so there is nothing else for them to reach. It is in memory, and a message leaves it when
// acknowledged: its owner bounds what is in it, and fills a new one after a restart.
type Queue struct {
	broker  *Broker
	account *server.Account
	token   string
	conn    *nats.Conn
	js      jetstream.JetStream
	stream  jetstream.Stream
	acks    chan struct{}
	// oldest is the first message that was unacknowledged at the last look.
	oldest uint64
}

// OpenQueue makes a queue whose first message will have the number first, and lets the bearers of a token pull from it.
func (b *Broker) OpenQueue(ctx context.Context, consumer, token string, first uint64) (*Queue, error) {
	q := &Queue{broker: b, account: b.spare.take(b.server), token: token, acks: make(chan struct{}, 1)}
	if err := q.open(ctx, consumer, first); err != nil {
		return nil, errors.Join(fmt.Errorf("making a JetStream consumer: %w", err), q.Close())
	}
	b.grants.add(token, grant{q.account, pullOnly(consumer), 1 + queueClients})
	return q, nil
}

func (q *Queue) open(ctx context.Context, consumer string, first uint64) (err error) {
	if err := q.account.EnableJetStream(nil, nil); err != nil {
		return err
	}
	if q.conn, err = q.broker.connect(q.account.Name, nil, nats.CustomInboxPrefix("owner")); err != nil {
		return err
	}
	if q.js, err = jetstream.New(q.conn); err != nil {
		return err
	}
	q.stream, err = q.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: QueueStream, Subjects: []string{queueIntake}, FirstSeq: first,
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: queueIntake, Destination: QueueSubject},
		Storage:          jetstream.MemoryStorage, Retention: jetstream.WorkQueuePolicy,
	})
	if err != nil {
		return err
	}
	if _, err := q.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: consumer, AckPolicy: jetstream.AckExplicitPolicy}); err != nil {
		return err
	}
	_, err = q.conn.Subscribe("$JS.ACK.>", func(*nats.Msg) {
		select {
		case q.acks <- struct{}{}:
		default:
		}
	})
	return err
}

// pullOnly is what client libraries need to find a consumer, pull from it and acknowledge.
func pullOnly(consumer string) *server.Permissions {
	const api = "$JS.API."
	return &server.Permissions{
		Publish: &server.SubjectPermission{Allow: []string{
			api + "INFO", api + "STREAM.NAMES", api + "STREAM.INFO." + QueueStream,
			api + "CONSUMER.INFO." + QueueStream + "." + consumer, api + "CONSUMER.MSG.NEXT." + QueueStream + "." + consumer,
			"$JS.ACK.>",
		}},
		Subscribe: &server.SubjectPermission{Allow: []string{nats.InboxPrefix + ">"}},
	}
}

// Put adds an event, and gives its number.
func (q *Queue) Put(ctx context.Context, body []byte) (uint64, error) {
	ack, err := q.js.PublishMsg(ctx, &nats.Msg{Subject: queueIntake, Header: nats.Header{"Content-Type": {ContentType}}, Data: body})
	if err != nil {
		return 0, fmt.Errorf("adding to the queue: %w", err)
	}
	return ack.Sequence, nil
}

// AwaitAck returns once every message up to number has been acknowledged. It has one caller at a time.
func (q *Queue) AwaitAck(ctx context.Context, number uint64) error {
	// An acknowledgement is overheard here before JetStream has acted on it, so each is followed by a few looks.
	const soon = time.Millisecond
	for pause := soon; q.oldest <= number; pause = min(4*pause, time.Minute) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-q.acks:
			pause = soon
		case <-time.After(pause):
		}
		info, err := q.stream.Info(ctx)
		if err != nil {
			return fmt.Errorf("looking at the queue: %w", err)
		}
		q.oldest = info.State.FirstSeq
	}
	return nil
}

// Close refuses the token, disconnects those who used it, and discards what the queue holds.
func (q *Queue) Close() error {
	q.broker.grants.revoke(q.token)
	connected, err := q.broker.server.Connz(&server.ConnzOptions{Account: q.account.Name})
	if q.conn.Close(); err != nil {
		return err
	}
	for _, client := range connected.Conns {
		_ = q.broker.server.DisconnectClientByID(client.Cid) // it fails for one that has left
	}
	if q.account.JetStreamEnabled() {
		if err := q.account.DisableJetStream(); err != nil {
			return err
		}
	}
	q.broker.spare.put(q.account)
	return nil
}

// spareAccounts are those of closed queues. NATS never forgets an account, so they are used again.
type spareAccounts struct {
	mu   sync.Mutex
	free []*server.Account
	made int
}

func (s *spareAccounts) take(from *server.Server) (account *server.Account) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.free) == 0 {
		s.made++
		account, _ = from.LookupOrRegisterAccount(queueAccountPrefix + strconv.Itoa(s.made))
	} else {
		account, s.free = s.free[0], s.free[1:]
	}
	return account
}

func (s *spareAccounts) put(account *server.Account) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free = append(s.free, account)
}
