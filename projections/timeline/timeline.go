// Package timeline sums up a stretch of the log as lanes to draw.
//
// It reads tracks, and seeks past whatever a column has no room for. So its cost follows the lanes and columns that are
// asked for, and the objects that exist now, but not the number of events.
package timeline

import (
	"context"
	"errors"
	"time"

	"wake/projections"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// Question says what to draw.
type Question struct {
	// From is moved up to the start of the log. To is zero for the present.
	From, To, Now  time.Time
	Columns, Lanes int
	// Scope narrows the lanes to a namespace, a resource or one object.
	Scope event.Subject
	// Actor keeps the lanes with a change by that user, and Text those that have it in their name or latest trouble.
	Actor, Text string
	// Open are the lanes whose children are wanted.
	Open []event.Subject
	// MayRead says which objects may be shown.
	MayRead func(event.Subject) bool
}

// drawing is a question being answered.
type drawing struct {
	Question
	columns
	log     *projections.Projection
	catalog *kind.Catalog
	view    *view.View
	// tracks is for look-ups, of which some are made while endings is in the middle of a track.
	tracks, endings *projections.TrackReader
	living          *living
	// unexamined is the first error in examining a candidate.
	unexamined error
}

// Answer draws the timeline.
func Answer(ctx context.Context, log *projections.Projection, catalog *kind.Catalog, q Question) (_ *report.Timeline, err error) {
	d := &drawing{Question: q, log: log, catalog: catalog, view: log.View()}
	answer := &report.Timeline{Now: q.Now.UTC()}
	if answer.Began, err = log.Time(max(log.Horizon(), 1)); err != nil {
		return nil, err
	}
	if d.columns, err = divide(log, q, answer.Began, d.view.Seq()); err != nil {
		return nil, err
	}
	answer.Began, answer.From, answer.To = answer.Began.UTC(), d.from.UTC(), d.to.UTC()
	answer.After, answer.Through, answer.Activity = d.after(), d.through(), d.activity()

	now := log.At(0)
	defer now.Close()
	for _, reader := range []**projections.TrackReader{&d.tracks, &d.endings} {
		if *reader, err = now.Tracks(); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, (*reader).Close()) }()
	}
	d.living = d.survey()
	answer.Namespaces = d.living.namespaces()
	var chosen []*candidate
	chosen, answer.More = d.top()
	answer.Lanes, err = d.draw(ctx, chosen, 0)
	return answer, errors.Join(err, d.unexamined)
}
