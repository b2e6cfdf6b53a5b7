package history

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/projections"
	"wake/projections/rollout"
	"wake/projections/why"
	"wake/reactors/apiserver/caller"
	"wake/schemas/apps"
	"wake/schemas/event"
	"wake/schemas/report"
)

// story answers with one event, what it changed, and its causes and effects.
func (s *Service) story(r *http.Request, c *caller.Caller) (*report.Story, error) {
	ctx, p := r.Context(), caller.ParamsOf(r)
	id := p.Seq("id")
	if id == 0 {
		p.Check("id", errors.New("it is required"))
	}
	if err := p.Done(); err != nil {
		return nil, err
	}
	ev, err := s.readableEvent(ctx, c, id)
	if err != nil {
		return nil, err
	}
	story, err := why.Story(s.Projection, ev, readable(ctx, c))
	if err != nil {
		return nil, err
	}
	chain := append(slices.Clone(story.Causes), story.Headline)
	if story.Origin != nil {
		chain = slices.Insert(chain, 0, *story.Origin)
	}
	story.Rollout = s.rolloutAmong(ctx, c, chain)
	if ev.Data.Op != event.Note {
		err = s.past().Diff(ctx, ev.Subject, id-1, id, func(d *report.Difference) error {
			story.Difference = d
			return nil
		})
	}
	if projections.IsTrimmed(err) {
		return story, nil
	}
	return story, err
}

// readableEvent refuses without naming the object, which a caller who only counts sequences has no right to learn.
func (s *Service) readableEvent(ctx context.Context, c *caller.Caller, id event.Seq) (*event.Event, error) {
	if err := c.RequireScope(ctx, s.Catalog, event.Subject{}); err != nil {
		return nil, err
	}
	if id > s.Projection.Cursor().Seq {
		_, err := s.Projection.Resolve(event.When{Seq: id}) // for its error, which gives the range
		if err != nil {
			return nil, err
		}
	}
	ev, err := s.Projection.Event(id)
	if err == nil && !c.MayRead(ctx, ev.Subject) {
		resource := schema.GroupResource{Group: "wake", Resource: "events"}
		err = apierrors.NewForbidden(resource, id.String(), fmt.Errorf("user %q cannot read its object", c.User.GetName()))
	}
	return ev, err
}

// rolloutAmong finds the last event of a chain that asked for a rollout, or gives nil.
func (s *Service) rolloutAmong(ctx context.Context, c *caller.Caller, chain []report.Headline) *report.Headline {
	for _, link := range slices.Backward(chain) {
		if apps.RollingKind(link.Subject.Resource) == nil {
			continue
		}
		workload, err := rollout.Open(s.Projection, link.Subject, readable(ctx, c))
		if err != nil {
			continue
		}
		if _, err := workload.Find(rollout.Choice{Request: link.Event}); err == nil {
			return &link
		}
	}
	return nil
}
