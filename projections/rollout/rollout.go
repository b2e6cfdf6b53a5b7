// Package rollout tells the story of a workload's rollouts, from the log alone.
//
// A rollout is a request that changed a template, and all that names it as a cause, directly or not (events.go). An
// index of each workload's turns finds it, so its cost follows its own size. Its replay adds what bore on it from
// outside (asides.go), lays each pod's life out in stages (pod.go), and shares out the time (spent.go).
// What differs between kinds of workload is in workload.go.
package rollout

import (
	"cmp"
	"fmt"
	"iter"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections"
	"wake/schemas/apps"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// Workload is the history of one name, up to the moment at which it was opened.
type Workload struct {
	log     *projections.Projection
	subject event.Subject
	head    event.Seq
	kind    *kind.Kind
	mayRead func(event.Subject) bool
}

// Open starts on a workload that the caller may read. mayRead says what else they may.
func Open(log *projections.Projection, subject event.Subject, mayRead func(event.Subject) bool) (*Workload, error) {
	k := apps.RollingKind(subject.Resource)
	if k == nil {
		return nil, apierrors.NewBadRequest(subject.Resource + " have no rollouts; name a Deployment, StatefulSet or DaemonSet")
	}
	return &Workload{log: log, subject: subject, head: log.Cursor().Seq, kind: k, mayRead: mayRead}, nil
}

func (w *Workload) after(seq event.Seq) projections.Query {
	return projections.Query{Subject: w.subject, After: seq, Through: w.head}
}

func (w *Workload) notFound(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if h := w.log.Horizon(); h != 0 {
		message += fmt.Sprintf(" (as far as the log shows, which has been trimmed up to event %d)", h)
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound, Message: message,
	}}
}

// Rollout is one of a workload's.
type Rollout struct {
	report.Rollout

	*Workload
	// start is the reactor's answer to request, and began is the workload then.
	request, start *event.Event
	began          state
}

// All yields every rollout, oldest first. An error is the last thing yielded.
func (w *Workload) All() iter.Seq2[*Rollout, error] {
	return func(yield func(*Rollout, error) bool) {
		for after := event.Seq(0); ; {
			r, err := w.first(w.log.Turns(w.after(after)))
			if (r == nil && err == nil) || !yield(r, err) || err != nil {
				return
			}
			after = r.start.ID
		}
	}
}

// Choice picks a rollout by its revision, or by its request. The zero value picks the latest.
type Choice struct {
	Revision uint64
	Request  event.Seq
}

// Find gives the chosen rollout. If the name was used again and several had that revision, it gives the latest of them.
func (w *Workload) Find(c Choice) (*Rollout, error) {
	backwards := w.after(0)
	backwards.NewestFirst = true
	latest, err := w.first(w.log.Turns(backwards))
	switch {
	case err != nil:
		return nil, err
	case latest == nil:
		return nil, w.notFound("%s has had no rollout", w.subject)
	case c.Request != 0:
		r, err := w.first(w.log.Turns(w.after(c.Request)))
		if err == nil && (r == nil || r.request.ID != c.Request) {
			return nil, w.notFound("event %d began no rollout of %s", c.Request, w.subject)
		}
		return r, err
	case c.Revision != 0:
		r, err := w.first(w.log.Starts(backwards, c.Revision))
		if err == nil && r == nil {
			return nil, w.notFound("%s has had no revision %d; its latest is %d", w.subject, c.Revision, latest.Revision)
		}
		return r, err
	}
	return latest, nil
}

// first gives the rollout of the first start among turns, or nil. One whose request has been trimmed is passed over.
func (w *Workload) first(turns iter.Seq2[projections.Turn, error]) (*Rollout, error) {
	for turn, err := range turns {
		if err != nil {
			return nil, err
		}
		if turn.Type == event.RolloutStarted {
			if r, err := w.startedBy(turn.Seq); !projections.IsTrimmed(err) {
				return r, err
			}
		}
	}
	return nil, nil
}

func (w *Workload) startedBy(start event.Seq) (_ *Rollout, err error) {
	r := &Rollout{Workload: w}
	if r.start, r.began, err = w.version(start); err != nil {
		return nil, err
	}
	if r.request, err = w.requestOf(r.start); err != nil {
		return nil, err
	}
	if err := w.log.Keeps(r.request.ID - 1); err != nil {
		return nil, err
	}
	r.Rollout = report.Rollout{Subject: w.subject, UID: r.start.UID, Revision: r.began.revision, Images: r.began.images, Request: stepOf(r.request)}
	return r, r.conclude()
}

func firstStart(turns iter.Seq2[projections.Turn, error]) (event.Seq, error) {
	for turn, err := range turns {
		if err != nil || turn.Type == event.RolloutStarted {
			return turn.Seq, err
		}
	}
	return 0, nil
}

// version reads an event that wrote the workload.
func (w *Workload) version(seq event.Seq) (*event.Event, state, error) {
	ev, err := w.log.Event(seq)
	if err != nil {
		return nil, state{}, err
	}
	s, err := w.read(ev.Data.Object)
	return ev, s, err
}

// storedAt is the workload just after event seq, or nil. One step back along its own events finds that.
func (w *Workload) storedAt(seq event.Seq) ([]byte, error) {
	for stored, err := range w.log.History(projections.Query{Subject: w.subject, Through: seq, NewestFirst: true}) {
		var ev event.Event
		if err == nil {
			err = event.Unmarshal(stored.Body, &ev)
		}
		if err != nil || ev.Data.Op == event.Delete {
			return nil, err
		} else if ev.Data.Op == event.Put {
			return ev.Data.Object, nil
		}
	}
	return nil, nil
}

// requestOf finds the change of template that a reactor's turn answers.
func (w *Workload) requestOf(turn *event.Event) (*event.Event, error) {
	return w.log.Event(cmp.Or(turn.Cause, turn.ID))
}
