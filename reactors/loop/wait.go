package loop

import (
	"context"
	"errors"
)

// ErrWouldWait is the refusal of a change that a webhook must be asked about, by a submission that cannot wait for that.
var ErrWouldWait = errors.New("the change would have to wait for a webhook")

// Waiter stands between a write and its call to a webhook, which may take many seconds. It sees to it that other
// writes do not wait too.
type Waiter func(ctx context.Context, call func(context.Context) error) error

type waiterKey struct{}

// WithWaiter gives the writes made with the returned context a waiter, in place of any that they had.
func WithWaiter(ctx context.Context, w Waiter) context.Context {
	return context.WithValue(ctx, waiterKey{}, w)
}

// Wait is how admission makes a call to the outside.
func Wait(ctx context.Context, call func(context.Context) error) error {
	if w, ok := ctx.Value(waiterKey{}).(Waiter); ok {
		return w(ctx, call)
	}
	return call(ctx)
}

// Admitting gives the context in which a Committer admits one of the submission's changes.
func (s Submission) Admitting(ctx context.Context, index int) context.Context {
	if s.prompt == nil || !s.prompt(index) {
		return ctx
	}
	return WithWaiter(ctx, func(context.Context, func(context.Context) error) error { return ErrWouldWait })
}

// only gives the submission with other changes, all of which may wait.
func (s Submission) only(changes []Change) Submission {
	s.Changes, s.prompt = changes, nil
	return s
}
