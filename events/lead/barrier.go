package lead

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"wake/schemas/event"
)

// Patience outlasts an election. A server that has heard from no leader for longer is in a minority.
const Patience = 15 * time.Second

// Leader is who led when a barrier was passed.
type Leader struct {
	Server
	// Here is whether that is this server.
	Here bool
	// Reign ends once this server knows of a later leader. Contact ends if it has heard from none for Patience.
	Reign, Contact context.Context
}

// Barrier returns once the ledger holds all that any client, of any server, had been told when it was called.
// It waits out an election, and so for ever in a minority.
func (o *Office) Barrier(ctx context.Context) (Leader, error) {
	if o.config.Replica == nil { // its commits wait for its ledger
		t, err := o.term.Await(ctx)
		if err != nil {
			return Leader{}, err
		}
		return Leader{o.config.Self, true, t.ctx, t.ctx}, nil
	}
	index, err := o.index(ctx)
	if err != nil {
		return Leader{}, err
	}
	reign, contact := o.others.heard(index.Term)
	o.config.Log.Expect(index.Seq)
	return Leader{index.Leader, index.Leader == o.config.Self, reign, contact}, o.config.Ledger.Await(ctx, index.Seq)
}

// Adrift reports whether this server has heard from no leader for Patience.
func (o *Office) Adrift() bool { return o.others.adrift.Load() }

// index asks whoever leads, again and again. Any answer will do, since every request was sent after the call.
func (o *Office) index(ctx context.Context) (index readIndex, err error) {
	if t, ok := o.term.Peek(); ok {
		if index, err := t.index(ctx); err == nil || ctx.Err() != nil {
			return index, err
		}
	}
	conn := o.config.Conn
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return index, err
	}
	defer replies.Unsubscribe() //nolint:errcheck // it fails only if the connection has closed
	for wait := resend; ctx.Err() == nil; {
		if wait == resend {
			if err := conn.PublishRequest(indexSubject, replies.Subject, nil); err != nil {
				return index, err
			}
		}
		waiting, cancel := context.WithTimeout(ctx, wait)
		reply, err := replies.NextMsgWithContext(waiting)
		switch cancel(); {
		case err == nil:
			return index, json.Unmarshal(reply.Data, &index)
		case errors.Is(err, nats.ErrNoResponders): // between terms, so the next may be soon
			wait = glance
		case errors.Is(err, context.DeadlineExceeded):
			wait = resend
		default:
			return index, err
		}
	}
	return index, ctx.Err()
}

// others is what a server knows of the leaders.
type others struct {
	adrift atomic.Bool

	mu             sync.Mutex
	term           event.Seq
	lastHeard      time.Time
	reign, contact scope
}

// scope is a context that is replaced once it has ended.
type scope struct {
	ctx    context.Context
	cancel context.CancelFunc
}

func (s *scope) current() context.Context {
	if s.ctx == nil {
		s.ctx, s.cancel = context.WithCancel(context.Background())
	}
	return s.ctx
}

func (s *scope) end() {
	if s.ctx != nil {
		s.cancel()
		s.ctx = nil
	}
}

// heard notes a sign of a leader, and gives the contexts of the latest.
func (o *others) heard(term event.Seq) (reign, contact context.Context) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if term > o.term {
		o.term = term
		o.reign.end()
	}
	o.lastHeard = time.Now()
	o.adrift.Store(false)
	return o.reign.current(), o.contact.current()
}

// watch listens for the leader, and for the silence of being in a minority.
func (o *others) watch(ctx context.Context, conn *nats.Conn) error {
	terms, err := conn.Subscribe(termSubject, func(msg *nats.Msg) {
		var index readIndex
		if json.Unmarshal(msg.Data, &index) == nil {
			o.heard(index.Term)
		}
	})
	if err != nil {
		return err
	}
	defer terms.Unsubscribe() //nolint:errcheck // it fails only if the connection has closed
	o.heard(0)
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
			o.checkSilence()
		}
	}
}

func (o *others) checkSilence() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.lastHeard) > Patience {
		o.adrift.Store(true)
		o.reign.end()
		o.contact.end()
	}
}
