package loop

import (
	"context"
	"errors"
	"fmt"

	"wake/schemas/event"
)

// ErrStale means that a commit met a newer version of something that it depends on. Nothing was committed.
var ErrStale = errors.New("the decision was made on a view that is out of date")

// Submission is a decision with its author.
type Submission struct {
	Actor string
	// Record is nil for what cannot be decided again, such as an agent's observations.
	Record  *event.Decision
	Changes []Change
	Guards  []Guard

	prompt func(index int) bool // which changes may not wait for a webhook; nil for none
}

// Committer admits a submission and appends it atomically.
type Committer interface {
	// Commit returns the last event appended, or 0 if there was nothing to append, once the view holds it.
	// It fails with ErrStale, with a *Refusal, or because the log did.
	Commit(ctx context.Context, s Submission) (event.Seq, error)
}

// Refusal is admission's or validation's answer to one change. Nothing was committed.
type Refusal struct {
	Index int // in Submission.Changes
	Err   error
}

func (r *Refusal) Error() string { return fmt.Sprintf("change %d was refused: %v", r.Index, r.Err) }
func (r *Refusal) Unwrap() error { return r.Err }
