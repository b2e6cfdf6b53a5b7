package loop

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/event"
)

// Outcome says when a key is to be run again, even if nothing else changes.
type Outcome struct {
	Again  bool
	WakeAt time.Time
}

// React makes one decision and commits it or, if a change is refused, what is left of it.
func (r Reactor) React(ctx context.Context, in Input, committer Committer) (Outcome, error) {
	return r.carryOut(ctx, in, r.Decide(in), committer)
}

func (r Reactor) carryOut(ctx context.Context, in Input, d Decision, committer Committer) (Outcome, error) {
	if len(d.Changes) == 0 {
		return Outcome{WakeAt: d.WakeAt}, nil
	}
	record, err := r.Record(in, d)
	if err != nil {
		return Outcome{}, err
	}
	return r.submit(ctx, in, d, record, committer)
}

func (r Reactor) submit(ctx context.Context, in Input, d Decision, record *event.Decision, committer Committer) (_ Outcome, err error) {
	for err == nil {
		var last event.Seq
		if last, err = committer.Commit(ctx, Submission{Actor: "wake:" + r.Name, Record: record, Changes: d.Changes, Guards: d.Guards}); err == nil {
			return Outcome{Again: last != 0, WakeAt: d.WakeAt}, nil
		}
		if refusal, refused := errors.AsType[*Refusal](err); refused && d.Changes[refusal.Index].Verb != VerbNote {
			slog.Debug("a change was refused", "reactor", r.Name, "object", d.Changes[refusal.Index].Subject(), "error", refusal.Err)
			d, err = Refused(in, d, refusal), nil
		}
	}
	return Outcome{}, err
}

// Record is what a decision's events say of it: enough to make it again, and to tell whether the result differs.
func (r Reactor) Record(in Input, d Decision) (*event.Decision, error) {
	digest := sha256.New()
	for _, change := range d.Changes {
		if err := event.Write(digest, [...]any{change.Subject(), &change}); err != nil {
			return nil, fmt.Errorf("encoding the change to %s: %w", change.Subject(), err)
		}
	}
	observation, err := r.settings.encode()
	return &event.Decision{
		Reactor: r.Name, Version: r.Version, Key: in.Key.String(), View: in.View.Seq(), Time: metav1.NewMicroTime(in.Now),
		Observation: observation, Digest: event.Hash(digest.Sum(nil)),
	}, err
}
