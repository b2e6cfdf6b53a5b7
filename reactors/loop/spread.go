package loop

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"wake/schemas/event"
)

// spreadWidth is how many of one decision's changes may wait for webhooks at a time.
const spreadWidth = 32

// spreader commits a series of like creations or deletions side by side, each by itself, if a webhook must be asked
// about them. In one commit, none would count until the webhook had answered for all in turn, and a single lost race
// would waste every answer.
//
// Like a refusal, this may commit only part of a decision. The key is then run again, and finds what is left to do.
type spreader struct{ Committer }

func (c spreader) Commit(ctx context.Context, s Submission) (event.Seq, error) {
	s.prompt = func(i int) bool { return continues(s.Changes, i) }
	last, err := c.Committer.Commit(ctx, s)
	held, ok := errors.AsType[*Refusal](err)
	if !ok || !errors.Is(held, ErrWouldWait) {
		return last, err
	}
	first, end := held.Index, held.Index+1
	for continues(s.Changes, end-1) {
		end++
	}
	if last, err = c.Committer.Commit(ctx, s.only(s.Changes[:first])); last != 0 || err != nil {
		return last, err
	}
	// One goes ahead, so that a series that is refused costs one call.
	if last, err = c.each(ctx, s, first, first+1); err != nil {
		return 0, err
	}
	later, err := c.each(ctx, s, first+1, end)
	switch last = max(last, later); {
	case last != 0:
		return last, nil
	case err != nil:
		return 0, err
	}
	return c.Committer.Commit(ctx, s.only(s.Changes)) // the series changed nothing, so no event would bring the key back
}

// continues reports whether a creation or deletion is followed by another of its kind, and neither is tied to any.
func continues(changes []Change, i int) bool {
	c := changes[i]
	if slices.ContainsFunc(changes[i:min(i+3, len(changes))], func(c Change) bool { return c.Tied }) {
		return false
	}
	return (c.Verb == VerbCreate || c.Verb == VerbDelete) && i+1 < len(changes) && changes[i+1].Verb == c.Verb && changes[i+1].Kind == c.Kind
}

// each commits the changes in a range, and begins no further one after a failure.
func (c spreader) each(ctx context.Context, s Submission, from, to int) (last event.Seq, _ error) {
	var mu sync.Mutex
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(spreadWidth)
	for i := from; i < to && failed.Err() == nil; i++ {
		group.Go(func() error {
			return contain(func() error {
				seq, err := c.Committer.Commit(ctx, s.only(s.Changes[i:i+1]))
				if refusal, ok := errors.AsType[*Refusal](err); ok {
					refusal.Index = i
				}
				mu.Lock()
				defer mu.Unlock()
				last = max(last, seq)
				return err
			})
		})
	}
	err := group.Wait()
	return last, err
}
