package replicas

import (
	"context"
	"log/slog"
	"time"

	"wake/events/peers"
)

// Keep has the servers of the roster hold the log, and no others, until ctx ends. It runs on the leader.
func (l *Local) Keep(ctx context.Context) error {
	// A server that was removed while it was down may come back, and JetStream would take it in again.
	const settled = time.Minute
	for trouble := newTrouble("the replicas are not yet those of the servers"); ; {
		r, changed := l.Roster.Get()
		pause := settled
		if err := peers.Reshape(ctx, l.replica, names(r)); trouble.note(ctx, err) {
			pause = retryPause
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-time.After(pause):
		}
	}
}

const retryPause = 250 * time.Millisecond

// trouble tells of a failure that is tried again, once it has outlasted an election, and from then on now and then.
type trouble struct {
	message string
	since   time.Time
}

func newTrouble(message string) *trouble { return &trouble{message: message} }

func (t *trouble) note(ctx context.Context, err error) (failed bool) {
	const quiet = 15 * time.Second
	switch {
	case err == nil:
		t.since = time.Time{}
	case t.since.IsZero():
		t.since = time.Now()
	case time.Since(t.since) > quiet && ctx.Err() == nil:
		slog.Warn(t.message, "error", err)
		t.since = time.Now()
	}
	return err != nil
}
