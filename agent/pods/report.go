package pods

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/agent/pods/lifecycle"
	"wake/reactors/loop"
	"wake/schemas/event"
)

// commitTimeout is how long a restart may wait for the exit before it to be recorded.
const commitTimeout = 10 * time.Second

// reporting is the pod's one commit in flight.
type reporting struct {
	lifecycle.Job
	// version is the pod's as of the latest commit. A retry need not wait once the pod has moved on from there.
	version event.Seq
}

// report sends what there is to tell, and gives the time to call it again. It needs mu held.
func (w *worker) report(ctx context.Context, in lifecycle.Input) time.Time {
	if w.reporting.Busy {
		return time.Time{}
	}
	if in.Now.Before(w.reporting.RetryAt) && in.Pod.Version == w.reporting.version {
		return w.reporting.RetryAt
	}
	changes, wake := lifecycle.Report(in, w.state)
	notes := len(w.state.Notes)
	if len(changes) == 0 {
		w.state.Notes = nil
		return wake
	}
	w.reporting.Busy, w.reporting.version = true, in.Pod.Version
	w.actions.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, commitTimeout)
		defer cancel()
		seq, err := w.config.Cluster.Commit(ctx, changes...)
		w.update(func(now lifecycle.Input) { w.reported(now, changes[len(changes)-1], notes, seq, err) })
	})
	return wake
}

var errNoEffect = errors.New("the server made no change")

// reported takes the outcome of a commit, given its last change and how many notes it covered.
func (w *worker) reported(in lifecycle.Input, last loop.Change, notes int, seq event.Seq, err error) {
	if err == nil {
		w.state.Notes = slices.Delete(w.state.Notes, 0, notes)
		if last.Verb != loop.VerbNote && !in.Gone && in.Pod.Version == w.reporting.version {
			err = errNoEffect // sending the same again at once would spin
		} else if last.Verb == loop.VerbUpdateStatus {
			w.state.Recorded(&last.Object.(*corev1.Pod).Status, seq)
		}
	}
	failed := err != nil && !errors.Is(err, loop.ErrStale)
	if failed && !w.state.CutOff && !errors.Is(err, context.Canceled) {
		w.log.Warn("cannot report the pod's status, and will try again", "error", err)
	}
	w.state.CutOff = failed
	w.reporting.Finish(in.Now, err)
}
