package peers

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"k8s.io/apimachinery/pkg/util/wait"

	"wake/events"
)

// With a replica's name, standingPrefix takes Questions, and alivePrefix answers with a word that is new at each start.
const standingPrefix, alivePrefix = "wake.peers.v1.standing.", "wake.peers.v1.alive."

// Question asks whether a replica's own disk holds the log. JetStream's word is no proof: it reports a follower as
// current some seconds early, and a damaged one for ever.
type Question struct {
	Head events.Cursor `json:"head"`
	// Lasts are the sequences that streams must have reached.
	Lasts map[string]uint64 `json:"lasts,omitempty"`
	// Thorough has every event read and its hash checked. Otherwise they are counted, and only Head is read.
	Thorough bool `json:"thorough,omitempty"`
	// Patience is how long the replica may take, catching up included.
	Patience time.Duration `json:"patience"`
}

// Standing is a replica's answer.
type Standing[Progress any] struct {
	// Problem is empty if it holds all that was asked.
	Problem string `json:"problem,omitempty"`
	// Progress is what its server has made of it.
	Progress Progress `json:"progress"`
}

// Ask puts a question to a replica, which may be the one that conn is to.
func Ask[Progress any](ctx context.Context, conn *nats.Conn, name string, q Question) (Standing[Progress], error) {
	const roundTrip = time.Second
	ctx, cancel := context.WithTimeout(ctx, q.Patience+roundTrip)
	defer cancel()
	var standing Standing[Progress]
	request, err := json.Marshal(q)
	if err != nil {
		return standing, err
	}
	go func() { // nothing else would tell that it has died in the middle of a long answer
		if watchOver(ctx, conn, name) {
			cancel()
		}
	}()
	reply, err := conn.RequestWithContext(ctx, standingPrefix+name, request)
	if err != nil {
		return standing, fmt.Errorf("the replica %s does not answer: %w", name, err)
	}
	return standing, json.Unmarshal(reply.Data, &standing)
}

// watchOver reports true once a replica has started again or stopped answering, and false once ctx has ended.
func watchOver(ctx context.Context, conn *nats.Conn, name string) (lost bool) {
	const every, patience = time.Second, 30 * time.Second
	var first []byte
	return wait.PollUntilContextCancel(ctx, every, true, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		reply, err := conn.RequestWithContext(ctx, alivePrefix+name, nil)
		if err == nil && first == nil {
			first = reply.Data
		}
		return err != nil || !bytes.Equal(reply.Data, first), nil
	}) == nil
}

// Answer serves Ask and CheckClock until ctx ends.
func Answer[Progress any](ctx context.Context, replica *events.Replica, progress func() Progress) error {
	conn, err := replica.ConnectLog()
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := tellTime(conn, replica.Name()); err != nil {
		return err
	}
	incarnation := rand.Text()
	if _, err := conn.Subscribe(alivePrefix+replica.Name(), func(request *nats.Msg) { respond(request, incarnation) }); err != nil {
		return err
	}
	questions, err := conn.SubscribeSync(standingPrefix + replica.Name())
	if err != nil {
		return err
	}
	var answering sync.WaitGroup
	defer answering.Wait()
	for {
		request, err := questions.NextMsgWithContext(ctx)
		if err != nil {
			return err
		}
		answering.Go(func() {
			var standing Standing[Progress]
			if err := examine(ctx, replica, request.Data); err != nil {
				standing.Problem = err.Error()
			}
			standing.Progress = progress()
			respond(request, standing)
		})
	}
}

func examine(ctx context.Context, replica *events.Replica, question []byte) error {
	var q Question
	if err := json.Unmarshal(question, &q); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, q.Patience)
	defer cancel()
	err := holds(ctx, replica, q)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("it is still catching up")
	}
	return err
}

func holds(ctx context.Context, replica *events.Replica, q Question) error {
	if err := Reach(ctx, replica, q.Lasts); err != nil {
		return err
	}
	conn, err := replica.ConnectLog()
	if err != nil {
		return err
	}
	defer conn.Close()
	log, err := replica.OpenLog(ctx, conn, q.Head.Seq)
	if err == nil {
		err = log.Holds(ctx, q.Head)
	}
	if err == nil && q.Thorough {
		err = log.Verify(ctx, 0)
	}
	return err
}

// Reach returns once a replica's own store has streams up to these sequences.
func Reach(ctx context.Context, replica *events.Replica, wanted map[string]uint64) error {
	return wait.PollUntilContextCancel(ctx, 25*time.Millisecond, true, func(context.Context) (bool, error) {
		lasts, err := replica.Lasts()
		for name, last := range wanted {
			if have, ok := lasts[name]; !ok || have < last {
				return false, err
			}
		}
		return true, err
	})
}

// respond drops its errors, since whoever asked takes silence for a no.
func respond(request *nats.Msg, answer any) {
	if encoded, err := json.Marshal(answer); err == nil {
		_ = request.Respond(encoded)
	}
}
