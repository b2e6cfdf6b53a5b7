// Package why explains an object: what led to the latest turn of its fate, each of its restarts, and what is wrong now.
//
// An answer reads a bounded number of events, however long the log or the object's own history. Causes are followed
// link by link up to a limit, restarts have an index, and other turns come from the view's marks or by bisection.
package why

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/projections"
	"wake/projections/diagnosis"
	"wake/projections/view"
	"wake/schemas/autoscaling"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// How many of a pod's latest restarts are listed unless another number is asked for, and at most.
const (
	DefaultRestarts = 100
	MaxRestarts     = 10_000
)

// Question is about an object that the asker may read.
type Question struct {
	Kind     *kind.Kind
	Subject  event.Subject
	Restarts int
	Now      time.Time
	// MayRead says which other objects may be shown.
	MayRead func(event.Subject) bool
	// Past is the view just then, if Now is not the present.
	Past *view.View
	// Setting is what else the diagnosis goes by.
	Setting diagnosis.Setting
}

// inquiry is a question being answered, as of one view.
type inquiry struct {
	Question
	log  *projections.Projection
	view *view.View
	// uid tells the object from others that have had its name.
	uid types.UID
}

// Answer explains the latest object to have had a name. If none ever has, its error is NotFound.
func Answer(log *projections.Projection, q Question) (*report.Why, error) {
	in := &inquiry{Question: q, log: log, view: cmp.Or(q.Past, log.View())}
	last, err := in.versionAt(q.Subject, in.view.Seq())
	if err != nil {
		return nil, err
	}
	if last == nil {
		return nil, in.neverExisted()
	}
	in.uid = last.UID
	answer := &report.Why{Subject: q.Subject, UID: in.uid}

	made, err := in.making(last)
	if err != nil {
		return nil, err
	}
	if h := log.Horizon(); made <= h {
		answer.Trimmed = h
	}
	if q.Kind == core.Pods.Kind {
		if answer.Restarts, err = in.restarts(made, last.ID); err != nil {
			return nil, err
		}
		for _, r := range last.runs() {
			answer.RestartCount += r.RestartCount
		}
	}
	var turn event.Seq
	if answer.Turn, turn, err = in.latestTurn(last, made, answer.Restarts); err != nil {
		return nil, err
	}
	answer.Restarts = answer.Restarts[max(0, len(answer.Restarts)-q.Restarts):]
	if answer.Chain, err = in.chain(turn); err != nil {
		return nil, err
	}
	if answer.Earlier, err = in.earlier(made, turn); err != nil {
		return nil, err
	}
	if answer.Mutations, err = in.mutations(made); err != nil {
		return nil, err
	}
	answer.Findings, answer.Path, err = in.findings(last)
	return answer, err
}

func (in *inquiry) neverExisted() error {
	if record, err := in.log.Get(in.Subject); err != nil {
		return err
	} else if record != nil && in.Kind == core.Events.Kind {
		return apierrors.NewBadRequest(fmt.Sprintf("this Event only shows event %d of the log; ask about the object that it regards", record.Version))
	}
	message := fmt.Sprintf("the log has no record of %s %q", in.Kind.GVK.Kind, in.Subject.Name)
	if in.Subject.Namespace != "" {
		message += fmt.Sprintf(" in namespace %q", in.Subject.Namespace)
	}
	if h := in.log.Horizon(); h != 0 {
		message += fmt.Sprintf(" after event %d, up to which it has been trimmed", h)
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound,
		Message: message + "; a request that admission or validation refuses leaves none, and its own error says why",
	}}
}

// making finds the event that created the object.
func (in *inquiry) making(last *version) (event.Seq, error) {
	if entry := in.view.Lookup(in.Subject); entry != nil {
		return entry.Marks.Created, nil
	}
	first, err := in.firstWhere(last, func(*version) bool { return true })
	if err != nil {
		return 0, err
	}
	if first.ID <= in.log.Horizon() { // which is where its versions begin now
		return in.log.Born(in.Subject)
	}
	return first.ID, nil
}

// latestTurn picks the event to explain. What a reactor writes in a status is no turn, but for an autoscaler's step,
// and nor is a pod's binding.
func (in *inquiry) latestTurn(last *version, made event.Seq, restarts []report.Restart) (report.Turn, event.Seq, error) {
	entry, changed := in.view.Lookup(in.Subject), last.ID
	switch {
	case last.Data.Op == event.Delete:
		return report.TurnDeleted, last.ID, nil
	case entry == nil:
	case entry.Marks.Deleting != 0:
		return report.TurnDeleting, entry.Marks.Deleting, nil
	case len(restarts) > 0:
		seq, err := in.restartToExplain(restarts[len(restarts)-1])
		return report.TurnRestarted, seq, err
	case in.Kind == core.Pods.Kind:
		changed = made
	case in.Kind == autoscaling.HorizontalPodAutoscalers.Kind:
		changed = max(entry.Marks.Spec, entry.Marks.Scale)
	case in.Kind.PrepareStatus != nil, in.Kind.Custom:
		changed = entry.Marks.Spec
	}
	if changed == made {
		return report.TurnMade, made, nil
	}
	return report.TurnChanged, changed, nil
}

// earlier gives the object's making, unless that is the turn explained, and the deletion of one that had its name.
func (in *inquiry) earlier(made, explained event.Seq) (milestones []report.Milestone, err error) {
	if made != explained {
		milestones = append(milestones, report.Milestone{Turn: report.TurnMade, ID: made})
	}
	predecessor, err := in.versionAt(in.Subject, made-1)
	if err != nil {
		return nil, err
	}
	if predecessor != nil {
		milestones = append(milestones, report.Milestone{Turn: report.TurnDeleted, ID: predecessor.ID})
	}
	for i := range milestones {
		m := &milestones[i]
		if m.Time, err = in.log.Time(m.ID); err != nil && !projections.IsTrimmed(err) {
			return nil, err
		}
		if m.Root, err = in.rootOf(m.ID); err != nil {
			return nil, err
		}
	}
	return milestones, nil
}
