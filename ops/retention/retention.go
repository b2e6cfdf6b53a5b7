// Package retention trims the start of the log, as a policy asks. It runs on the leader.
//
// A trim has four steps: the events go to an archive, a checkpoint of the state after them is stored, a LogTrimmed
// event records both, and the stream is purged. The event is the commit. A crash before it leaves the log whole, and
// the next try writes the same archive again; a crash after it leaves only the purge to be made up.
// Every server trims its own projection when it folds that event.
package retention

import (
	"context"
	"log/slog"
	"time"

	"wake/events"
	"wake/reactors/apiserver/store"
	"wake/schemas/event"
)

const (
	// lookEvery spaces the looks at a log that is growing.
	lookEvery = time.Second
	// afterFailure is the longest pause before another try.
	afterFailure = time.Minute
)

// Trimmer holds one log to a policy.
type Trimmer struct {
	Store  *store.Store
	Policy Policy
	// ArchiveDir is on Server, which is this one.
	ArchiveDir, Server string

	maxBytes int // of one trim; 0 for the default
}

// Run trims until ctx ends. A failure costs no history, so it is reported and tried again.
func (t *Trimmer) Run(ctx context.Context) {
	for pause := lookEvery; ; pause = min(2*pause, afterFailure) {
		err := t.keep(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		slog.Error("cannot trim the log; trying again", "in", pause, "error", err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (t *Trimmer) keep(ctx context.Context) error {
	if err := t.Store.FinishTrim(ctx); err != nil || t.Policy == (Policy{}) {
		return err
	}
	for ctx.Err() == nil {
		head := t.Store.Projection().Cursor().Seq
		cut, due, err := t.choose(ctx, time.Now())
		if err != nil {
			return err
		}
		if cut == (events.Range{}) {
			t.await(ctx, head, due)
			continue
		}
		trim := &trim{Trimmer: t, cut: cut}
		for _, step := range trim.steps() {
			if err := step(ctx); err != nil {
				return err
			}
		}
		slog.Info("trimmed the log", "through", trim.record.Through, "archive", trim.record.Archive)
	}
	return nil
}

// await returns when a trim is due or, if none is in sight, a little after the log has grown. So an idle log costs nothing.
func (t *Trimmer) await(ctx context.Context, head event.Seq, due time.Time) {
	if due.IsZero() {
		_ = t.Store.Projection().Await(ctx, head+1) // it fails only if ctx has ended
	}
	select {
	// A timer counts neither a suspension nor a change of the clock.
	case <-time.After(min(max(time.Until(due), lookEvery), time.Hour)):
	case <-ctx.Done():
	}
}
