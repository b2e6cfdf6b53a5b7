// Package commit turns a reactor's or an agent's changes into one decision on the log.
package commit

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/projections/view"
	"wake/reactors/apiserver/store"
	"wake/reactors/loop"
	"wake/schemas/event"
)

// Registry makes one change as a request would: with defaults, admission and validation.
type Registry interface {
	Apply(context.Context, loop.Change) error
}

// Committer is the loop.Committer of a server.
type Committer struct {
	Store    *store.Store
	Registry Registry
}

// Commit implements loop.Committer.
func (c Committer) Commit(ctx context.Context, s loop.Submission) (event.Seq, error) {
	return c.Store.Transact(ctx, func(ctx context.Context) error {
		if stale(c.Store.View(), s) {
			return loop.ErrStale
		}
		for _, guard := range s.Guards {
			store.Guard(ctx, guard)
		}
		for i, change := range s.Changes {
			if err := c.apply(s.Admitting(ctx, i), s, change); err != nil {
				return c.judge(s, i, err)
			}
		}
		return nil
	})
}

func (c Committer) apply(ctx context.Context, s loop.Submission, change loop.Change) error {
	ctx = store.WithOrigin(ctx, &store.Origin{
		Actor: s.Actor, Decision: s.Record, Type: change.Type, Reason: change.Reason, Cause: change.Cause, Notices: change.Notices,
	})
	if change.Verb == loop.VerbNote {
		return c.Store.Note(ctx, change.Kind, change.Object)
	}
	return c.Registry.Apply(ctx, change)
}

// judge tells a lost race, which a fresh view mends at once, from a refusal, which calls for a note and a back-off.
func (c Committer) judge(s loop.Submission, index int, err error) error {
	claim, claimed := errors.AsType[*store.ClaimError](err)
	switch {
	case stale(c.Store.View(), s), claimed && claim.Since > seen(s):
		return loop.ErrStale
	case errors.As(err, new(apierrors.APIStatus)), errors.Is(err, loop.ErrWouldWait):
		return &loop.Refusal{Index: index, Err: err}
	}
	return err
}

// seen is the sequence of the view that a submission was decided on, as far as it says.
func seen(s loop.Submission) event.Seq {
	if s.Record == nil {
		return 0
	}
	return s.Record.View
}

// stale reports whether something that a submission depends on has changed since it was decided.
func stale(v *view.View, s loop.Submission) bool {
	for _, guard := range s.Guards {
		if versionOf(v.Lookup(guard.Subject)) != guard.Version {
			return true
		}
	}
	for _, change := range s.Changes {
		entry := v.Lookup(change.Subject())
		switch {
		case change.Verb == loop.VerbNote, change.Kind.Unviewed:
		case change.Verb == loop.VerbCreate:
			if entry != nil && entry.Marks.Created > seen(s) {
				return true
			}
		case change.Object.GetResourceVersion() != versionOf(entry).String():
			return true
		}
	}
	return false
}

func versionOf(entry *view.Any) event.Seq {
	if entry == nil {
		return 0
	}
	return entry.Version
}
