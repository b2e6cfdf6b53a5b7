package why

import (
	"slices"
	"strings"

	"wake/projections"
	"wake/projections/delta"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// MaxChain bounds a chain. Most have under ten links, but each try of something that keeps failing may add one.
const MaxChain = 64

// chain gives the links from an event's root to the event. One that is too long keeps its root and its end.
// One that runs into what has been trimmed goes from there straight to its root.
func (in *inquiry) chain(seq event.Seq) (links []report.Link, err error) {
	root, err := in.log.Root(seq)
	if err != nil {
		return nil, err
	}
	for seq != 0 {
		ev, err := in.log.Event(seq)
		if projections.IsTrimmed(err) {
			if links = append(links, report.Link{ID: seq, Trimmed: true}); seq <= root {
				break
			}
			seq = root
			continue
		} else if err != nil {
			return nil, err
		}
		link, err := in.link(ev)
		if err != nil {
			return nil, err
		}
		if seq = ev.Cause; len(links) == MaxChain-2 && seq != 0 && seq != ev.Root {
			seq, link.AfterGap = ev.Root, true
		}
		links = append(links, link)
	}
	slices.Reverse(links)
	return links, nil
}

// link is an event as the asker may see it.
func (in *inquiry) link(ev *event.Event) (link report.Link, err error) {
	if !in.MayRead(ev.Subject) {
		return report.Link{ID: ev.ID, Hidden: true}, nil
	}
	link = report.Link{ID: ev.ID, Event: ev}
	reportsStatus := strings.HasPrefix(ev.Actor, event.NodeActorPrefix) && ev.Data.Request == nil
	if ev.Data.Op != event.Put || reportsStatus || strings.HasSuffix(ev.Type, event.DeletionRequested) {
		return link, nil
	}
	before, err := in.log.RecordAt(ev.Subject, ev.ID-1)
	if projections.IsTrimmed(err) {
		return link, nil
	} else if err != nil || before == nil {
		return link, err
	}
	link.Changes, err = delta.Fields(before.Object, ev.Data.Object)
	if ev.Type == event.TypePrefix+core.Secrets.GVK.Kind+event.Updated {
		link.Changes = slices.Insert(link.Changes, 0, report.FieldChange{Path: "data"})
	}
	return link, err
}

// rootOf is the link of an event's root, without its object.
func (in *inquiry) rootOf(seq event.Seq) (report.Link, error) {
	root, err := in.log.Root(seq)
	if err != nil {
		return report.Link{}, err
	}
	return in.brief(root)
}

// brief is an event's link, without its object.
func (in *inquiry) brief(seq event.Seq) (report.Link, error) {
	ev, err := in.log.Event(seq)
	if projections.IsTrimmed(err) {
		return report.Link{ID: seq, Trimmed: true}, nil
	} else if err != nil {
		return report.Link{}, err
	}
	link, err := in.link(ev)
	ev.Data.Object, ev.Data.Sealed = nil, nil
	return link, err
}
