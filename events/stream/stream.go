// Package stream is what every JetStream stream of the log's account needs: to be made with as many replicas as the
// log has, to be appended to at a known place, and to be waited for while it elects a leader.
package stream

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The streams that others know by name.
const (
	// Log holds the events.
	Log = "WAKE"
	// Fence holds who leads. It exists only where the log is replicated, and is no part of a copy.
	Fence = "WAKE_FENCE"
)

// LogCompression is for a log with that many replicas.
//
// After a crash a replica cuts its store back to its last snapshot. In nats-server 2.15.3 that races with the compression
// of the last block, which is then appended to as if it were plain, and can never be read again. Version 2.15.4 has
// reworked that, and needs Go 1.27. A lone server never cuts its store back, and package recovery guards its last block.
func LogCompression(replicas int) jetstream.StoreCompression {
	if replicas > 1 {
		return jetstream.NoCompression
	}
	return jetstream.S2Compression
}

// duplicateWindow is the least that JetStream allows. At every start it reads all the messages of that span for their
// ids, and none here has one: the sequence that an append must follow is what makes a resend safe.
const duplicateWindow = 100 * time.Millisecond

// Open opens a stream, making it if need be.
func Open(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (s jetstream.Stream, err error) {
	config.Duplicates = duplicateWindow
	err = Patiently(ctx, func(ctx context.Context) (err error) {
		if s, err = js.Stream(ctx, config.Name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		if log, err := js.Stream(ctx, Log); err == nil {
			config.Replicas = log.CachedInfo().Config.Replicas
		} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		s, err = js.CreateStream(ctx, config)
		return err
	})
	return s, err
}

// patience outlasts two elections, or a very busy disk.
const patience = time.Minute

// Patiently calls try until JetStream answers it. A try that got no answer may still have had its effect.
func Patiently(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for limit := time.Second; ; {
		once, cancel := context.WithTimeout(ctx, limit)
		err := try(once)
		if cancel(); !Unanswered(err) {
			return err
		}
		if errors.Is(err, context.DeadlineExceeded) {
			limit += limit / 2
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Unanswered reports whether an error means only that no leader was there to answer.
func Unanswered(err error) bool {
	const clusterNotAvailable = 10008
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.Code == http.StatusServiceUnavailable && refusal.ErrorCode == clusterNotAvailable
	}
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse)
}
