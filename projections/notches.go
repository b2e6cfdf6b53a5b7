package projections

import (
	"strings"

	"wake/projections/health"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/report"
)

// indexTracks files what a timeline shows of an event. It reads nothing from disk, and most events add one key or none.
func (f *fold) indexTracks(c view.Change, ev *event.Event) {
	latest := c.Latest()
	is, fares := health.Of(latest.Object)
	var was report.Condition
	if c.Old != nil {
		was, _ = health.Of(c.Old.Object)
	}
	if c.New == nil {
		is = report.Condition{State: report.StateGone}
	}
	if fares && is != was {
		f.notch(Track{Lane: ev.Subject.String(), Sort: Conditions}, ev, Notch{Condition: is})
	}
	asked := isAsked(ev)
	if asked {
		actor := strings.ReplaceAll(ev.Actor, "\x00", "")
		f.mark(Track{Sort: Changes, Detail: actor}, ev, latest, strings.TrimPrefix(ev.Type, event.TypePrefix))
	}
	if label := troubleIn(ev, was, is); label != "" {
		f.mark(Track{Sort: Troubles}, ev, latest, label)
	}
	if c.New == nil && (fares || asked || latest.Marks.Deleting != 0) {
		f.indexEnding(ev, latest)
	}
}

// isAsked reports whether an event is what someone asked of the API, and not a report or the bookkeeping of a request.
func isAsked(ev *event.Event) bool {
	switch strings.TrimPrefix(ev.Type, event.TypePrefix) {
	case event.QuotaCharged, event.BudgetSpent:
		return false
	}
	return ev.Data.Request != nil && ev.Data.Request.Subresource != "status" && !strings.HasPrefix(ev.Actor, event.NodeActorPrefix)
}

// troubleIn gives a word for what went wrong in an event, or "".
func troubleIn(ev *event.Event, was, is report.Condition) string {
	switch {
	case was.State == "" && is.State != "", is.State == report.StateStopping:
		return "" // nothing has befallen a newborn, and what is being stopped may fail as it likes
	case is.State == report.StateFailing && (was.State != is.State || was.Reason != is.Reason):
		return is.Reason
	case is.State == report.StateDegraded && ev.Type == event.TypePrefix+event.PodNotReady:
		return is.Reason
	}
	for _, notice := range ev.Data.Notices {
		// Probes fail at many a sound start. One that matters makes its pod unready, or restarts it.
		if notice.Warning && notice.Reason != "Unhealthy" {
			return notice.Reason
		}
	}
	return ""
}

// mark files an event in its object's lane and in the two above, which reach from a pod to its Deployment or CronJob.
func (f *fold) mark(t Track, ev *event.Event, entry *view.Any, label string) {
	n := Notch{Subject: ev.Subject, Condition: report.Condition{Reason: label}}
	t.Lane = ev.Subject.String()
	f.notch(t, ev, n)
	for range 2 {
		parent := health.Parent(entry.Object)
		if t.Lane = parent.String(); t.Lane == "" {
			return
		}
		f.notch(t, ev, n)
		if entry = f.editor.Lookup(parent); entry == nil {
			return
		}
	}
}

func (f *fold) indexEnding(ev *event.Event, last *view.Any) {
	lanes := []string{Unowned}
	if parent := health.Parent(last.Object).String(); parent != "" {
		lanes = []string{Owned, parent}
	}
	born := last.Marks.Created
	for _, lane := range lanes {
		f.notch(Track{Lane: lane, Sort: Endings, Detail: lengthClass(born, ev.ID)}, ev, Notch{Subject: ev.Subject, Born: born})
	}
}

func (f *fold) notch(t Track, ev *event.Event, n Notch) {
	t.Resource, n.Time = ev.Subject.Resource, ev.Time.Time
	f.set(t.key().seq(ev.ID), n.encode())
}
