package why

import (
	"encoding/json"
	"errors"
	"slices"

	"wake/projections"
	"wake/projections/delta"
	"wake/schemas/event"
	"wake/schemas/report"
)

// A story lists so many effects, and reads so many events of the same root to find them.
const (
	maxEffects  = 300
	effectReach = 5000
)

// Story sets an event that the asker may read among its causes and effects.
func Story(log *projections.Projection, ev *event.Event, mayRead func(event.Subject) bool) (*report.Story, error) {
	in := &inquiry{Question: Question{Subject: ev.Subject, MayRead: mayRead}, log: log, view: log.View(), uid: ev.UID}
	chain, err := in.chain(ev.ID)
	if err != nil {
		return nil, err
	}
	story := &report.Story{Headline: report.HeadlineOf(ev), Request: ev.Data.Request, Notices: ev.Data.Notices, Causes: []report.Headline{}}
	for _, link := range chain[:len(chain)-1] {
		story.Causes = append(story.Causes, headlineOf(link))
	}
	var errs [5]error
	story.Effects, story.More, errs[0] = in.effects(ev)
	story.Status, errs[1] = in.statusChanges(ev)
	story.Undo, errs[2] = in.undo(chain[0])
	story.Logs, errs[3] = in.podLogs(ev)
	story.Origin, errs[4] = in.origin(ev)
	return story, errors.Join(errs[:]...)
}

func headlineOf(link report.Link) report.Headline {
	switch {
	case link.Hidden:
		return report.Headline{Event: link.ID, Withheld: "hidden"}
	case link.Trimmed:
		return report.Headline{Event: link.ID, Withheld: "trimmed"}
	}
	return report.HeadlineOf(link.Event)
}

func (in *inquiry) origin(ev *event.Event) (*report.Headline, error) {
	if ev.Cause != 0 || ev.Data.Request != nil {
		return nil, nil
	}
	made, err := in.versionAt(ev.Subject, ev.ID-1)
	if err != nil || made == nil || made.UID != ev.UID {
		return nil, err
	}
	if made, err = in.firstWhere(made, func(*version) bool { return true }); err != nil || made.ID <= in.log.Horizon() {
		return nil, err
	}
	root, err := in.rootOf(made.ID)
	if err != nil {
		return nil, err
	}
	return new(headlineOf(root)), nil
}

func (in *inquiry) effects(of *event.Event) (effects []report.Headline, more bool, err error) {
	effects = []report.Headline{}
	led, read := map[event.Seq]bool{of.ID: true}, 0
	for stored, err := range in.log.History(projections.Query{Root: of.Root, After: of.ID, Through: in.view.Seq()}) {
		if read++; err != nil || read > effectReach || len(effects) == maxEffects {
			return effects, true, err
		}
		var ev event.Event
		if err := event.Unmarshal(stored.Body, &ev); err != nil {
			return nil, false, err
		}
		if led[ev.Cause] {
			effect := headlineOf(report.Link{ID: ev.ID, Event: &ev, Hidden: !in.MayRead(ev.Subject)})
			effect.Cause, led[ev.ID] = ev.Cause, true
			effects = append(effects, effect)
		}
	}
	return effects, false, nil
}

// statusChanges is the part of an update that diffs leave out, and all that a node's report has.
func (in *inquiry) statusChanges(ev *event.Event) ([]report.FieldChange, error) {
	if ev.Data.Op != event.Put {
		return nil, nil
	}
	before, err := in.before(ev)
	if before == nil {
		return nil, err
	}
	var was, is struct{ Status any }
	if err := errors.Join(json.Unmarshal(before.Object, &was), json.Unmarshal(ev.Data.Object, &is)); err != nil {
		return nil, err
	}
	changes := delta.Compare(delta.Object{"status": was.Status}, delta.Object{"status": is.Status})
	return slices.DeleteFunc(changes, func(c report.FieldChange) bool { return c.Path == "status.observedGeneration" }), nil
}

// before is the version that an event found, or nil if there was none or it has been trimmed.
func (in *inquiry) before(ev *event.Event) (*projections.Record, error) {
	record, err := in.log.RecordAt(ev.Subject, ev.ID-1)
	if projections.IsTrimmed(err) {
		return nil, nil
	}
	return record, err
}
