package timeline

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"wake/projections"
	"wake/projections/health"
	"wake/schemas/event"
	"wake/schemas/report"
)

// maxDepth reaches from a Deployment to its pods, and ends a ring of owners.
const maxDepth = 2

func (d *drawing) draw(ctx context.Context, chosen []*candidate, depth int) (lanes []report.Lane, err error) {
	lanes = make([]report.Lane, len(chosen))
	for i, c := range chosen {
		lane := &lanes[i]
		lane.Subject, lane.Ailment = c.subject, c.ailment
		lane.Changes, lane.Troubles = d.marks(c.subject, projections.Changes), d.marks(c.subject, projections.Troubles)
		if c.fares {
			lane.Spans, err = d.conditions(c.subject)
		} else {
			lane.Spans, err = d.existence(c.lives)
		}
		if open := depth > 0 || slices.Contains(d.Open, c.subject); err == nil && open && depth < maxDepth {
			var children []*candidate
			children, lane.More = d.childrenOf(c.subject)
			lane.Children, err = d.draw(ctx, children, depth+1)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	return lanes, nil
}

// byColumn passes to use the last few notches of each column that has any, newest first.
func (d *drawing) byColumn(t projections.Track, few int, use func([]projections.Notch)) {
	notches := make([]projections.Notch, 0, few)
	for through := d.through(); through > d.after(); through = d.start(notches[0].Seq) {
		notches = notches[:0]
		for n := range d.tracks.Back(t, d.after(), through) {
			if len(notches) == few || (len(notches) > 0 && n.Seq <= d.start(notches[0].Seq)) {
				break
			}
			notches = append(notches, n)
		}
		if len(notches) == 0 {
			return
		}
		use(notches)
	}
}

func (d *drawing) marks(s event.Subject, sort projections.Sort) (marks []report.Mark) {
	for _, track := range d.shown(s, sort) {
		d.byColumn(track, 1+report.MaxOthers, func(notches []projections.Notch) {
			mark := markOf(track, notches[0])
			mark.Others = len(notches) - 1
			marks = append(marks, mark)
		})
	}
	slices.SortFunc(marks, func(a, b report.Mark) int { return cmp.Compare(a.Event, b.Event) })
	return marks
}

// conditions keeps two spans of a column: the one that it ends in and, of the few before that, the gravest.
func (d *drawing) conditions(s event.Subject) (spans []report.Span, err error) {
	const few = 12
	gravity := []report.State{report.StateStopping, report.StateDegraded, report.StateChanging, report.StateFailing}
	add := func(n projections.Notch) {
		spans = append(spans, report.Span{Event: n.Seq, Time: n.Time, Condition: n.Condition})
	}
	d.byColumn(conditionsOf(s), few, func(notches []projections.Notch) {
		if add(notches[0]); len(notches) > 1 {
			add(slices.MaxFunc(notches[1:], func(a, b projections.Notch) int {
				return cmp.Or(cmp.Compare(slices.Index(gravity, a.State), slices.Index(gravity, b.State)), cmp.Compare(b.Seq, a.Seq))
			}))
		}
	})
	n, ok, err := d.conditionAt(s, d.after())
	if ok {
		add(n)
	}
	slices.Reverse(spans)
	return append([]report.Span{}, spans...), err
}

// conditionAt finds how an object fared just after an event. If that notch went with a trim, the object itself tells.
func (d *drawing) conditionAt(s event.Subject, seq event.Seq) (n projections.Notch, ok bool, err error) {
	horizon := d.log.Horizon()
	if n, ok = d.tracks.Last(conditionsOf(s), 0, seq); ok || horizon == 0 {
		return n, ok, nil
	}
	record, err := d.log.RecordAt(s, horizon)
	if record == nil || err != nil {
		return n, false, err
	}
	obj, err := d.catalog.ByResource(s.Resource).Decode(record.Object)
	if err != nil {
		return n, false, err
	}
	n.Seq = record.Version
	n.Condition, ok = health.Of(obj)
	n.Time, err = d.log.Time(n.Seq)
	return n, ok, err
}

// existence gives the spans of a kind that has no conditions.
func (d *drawing) existence(lives []life) (spans []report.Span, err error) {
	add := func(seq event.Seq, state report.State) {
		if seq != 0 && seq <= d.through() && err == nil {
			span := report.Span{Event: seq, Condition: report.Condition{State: state}}
			span.Time, err = d.log.Time(max(seq, d.log.Horizon()))
			spans = append(spans, span)
		}
	}
	slices.SortFunc(lives, func(a, b life) int { return cmp.Compare(a.born, b.born) })
	for _, l := range lives[max(0, len(lives)-d.Columns):] {
		add(l.born, report.StateIdle)
		add(l.died, report.StateGone)
	}
	return spans, err
}
