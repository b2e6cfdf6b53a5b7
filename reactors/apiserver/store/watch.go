package store

import (
	"context"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"

	"wake/projections"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Watch resumes from any sequence that the log still holds.
func (r *resource) Watch(ctx context.Context, key string, opts storage.ListOptions) (watch.Interface, error) {
	span, err := r.span(key, opts.Recursive)
	if err != nil {
		return nil, err
	}
	after, err := r.parseVersion(opts.ResourceVersion)
	if err != nil {
		return nil, err
	}
	w := &watcher{resource: r, span: span, predicate: opts.Predicate, after: after, results: make(chan watch.Event, 16)}
	initial := after == 0
	if opts.SendInitialEvents != nil {
		initial, w.markInitialEnd = *opts.SendInitialEvents, opts.Predicate.AllowWatchBookmarks
	}
	if initial {
		if w.initial, err = r.moment(ctx, 0); err != nil {
			return nil, err
		}
		w.after = w.initial.Seq
		if after > w.after {
			w.initial.Close()
			return nil, storage.NewTooLargeResourceVersionError(uint64(after), uint64(w.after), 1)
		}
	} else if after == 0 {
		w.after = r.head(ctx)
	} else if err := r.resumable(ctx, after); err != nil {
		return nil, err
	}
	ctx, w.stop = context.WithCancel(ctx)
	r.watchers.Go(func() { w.run(ctx) })
	return w, nil
}

type watchEndKey struct{}

// EndWatchesOn makes the watches in the returned context end once a channel is closed, but not before they have sent
// all that had happened by then.
func EndWatchesOn(ctx context.Context, end <-chan struct{}) context.Context {
	return context.WithValue(ctx, watchEndKey{}, end)
}

// watcher pulls changes from the projection as fast as its client takes them. It holds nothing but its place.
type watcher struct {
	*resource
	span      projections.Span
	predicate storage.SelectionPredicate
	// initial is the state to send first, if any.
	initial        *projections.Moment
	markInitialEnd bool
	after          event.Seq

	results chan watch.Event
	stop    context.CancelFunc
}

func (w *watcher) ResultChan() <-chan watch.Event { return w.results }
func (w *watcher) Stop()                          { w.stop() }

func (w *watcher) run(ctx context.Context) {
	defer close(w.results)
	defer w.stop()
	defer context.AfterFunc(w.closing, w.stop)()
	err := w.sendInitial(ctx)
	if err == nil {
		err = w.projection.Keeps(w.after)
	}
	if err == nil {
		err = w.follow(ctx)
	}
	if err == nil {
		return
	}
	status := apierrors.NewInternalError(err)
	if projections.IsTrimmed(err) {
		status = apierrors.NewResourceExpired(err.Error())
	}
	if ctx.Err() == nil {
		_ = w.send(ctx, watch.Error, &status.ErrStatus) // the watch ends either way
	}
}

func (w *watcher) sendInitial(ctx context.Context) error {
	if w.initial == nil {
		return nil
	}
	defer w.initial.Close()
	for record, err := range w.initial.Records(w.span) {
		if err == nil {
			err = w.relay(ctx, &projections.Change{Record: record})
		}
		if err != nil {
			return err
		}
	}
	if !w.markInitialEnd {
		return nil
	}
	bookmark := w.bookmark()
	if err := storage.AnnotateInitialEventsEndBookmark(bookmark); err != nil {
		return err
	}
	return w.send(ctx, watch.Bookmark, bookmark)
}

func (w *watcher) follow(ctx context.Context) error {
	var ticks <-chan time.Time
	if w.predicate.AllowWatchBookmarks {
		ticks = time.Tick(w.BookmarkEvery)
	}
	end, _ := ctx.Value(watchEndKey{}).(<-chan struct{})
	last := event.Seq(math.MaxUint64)
	for bookmarkDue := false; ctx.Err() == nil; {
		changes, through, more, err := w.projection.Changes(w.kind.Resource(), w.after)
		if err != nil {
			return err
		}
		if past, ok := PastOf(ctx); ok && through >= past.Seq {
			through, more = max(past.Seq, w.after), nil // there, nothing more ever happens
		}
		for _, change := range changes {
			if change.Version > through || !w.span.Contains(change.Subject.String()) {
				continue
			}
			if err := w.relay(ctx, change); err != nil {
				return err
			}
		}
		if w.after = through; bookmarkDue {
			if err := w.send(ctx, watch.Bookmark, w.bookmark()); err != nil {
				return err
			}
		}
		if w.after >= last {
			return nil
		}
		select {
		case <-end:
			end, last, bookmarkDue = nil, w.head(ctx), false
		case <-more:
			bookmarkDue = false
		case <-ticks:
			bookmarkDue = true
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// relay sends a change as this watcher sees it: an object that starts or stops matching is added or deleted.
func (w *watcher) relay(ctx context.Context, change *projections.Change) error {
	shared := w.shared(change)
	matched, matches := change.Previous != 0, !change.Deleted
	if !w.predicate.Empty() {
		var err error
		if matched, err = w.matches(matched, change.Old, shared.before); err != nil {
			return err
		}
		if matches, err = w.matches(matches, change.New, shared.after); err != nil {
			return err
		}
	}
	eventType, side := watch.Modified, shared.after
	switch {
	case !matched && !matches:
		return nil
	case !matched:
		eventType = watch.Added
	case change.Deleted:
		eventType = watch.Deleted
	case !matches:
		eventType, side = watch.Deleted, shared.before
	}
	obj, err := side()
	if err != nil {
		return err
	}
	return w.send(ctx, eventType, obj)
}

func (w *watcher) matches(exists bool, viewed kind.Object, side func() (*sharedObject, error)) (bool, error) {
	if !exists {
		return false, nil
	} else if viewed != nil {
		return w.predicate.Matches(viewed)
	}
	obj, err := side()
	if err != nil {
		return false, err
	}
	return w.predicate.Matches(obj.object)
}

func (w *watcher) bookmark() runtime.Object {
	obj := w.kind.New()
	obj.SetResourceVersion(w.after.String())
	return obj
}

func (w *watcher) send(ctx context.Context, eventType watch.EventType, obj runtime.Object) error {
	select {
	case w.results <- watch.Event{Type: eventType, Object: obj}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
