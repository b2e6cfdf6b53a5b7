package history

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/projections"
	"wake/reactors/apiserver/caller"
	"wake/schemas/event"
)

// requireObject ends the parameters of a question about one object, which the caller must be allowed to read and the
// log must have had.
func (s *Service) requireObject(ctx context.Context, c *caller.Caller, p *caller.Params, subject event.Subject) error {
	if err := p.Done(); err != nil {
		return err
	}
	if err := c.RequireScope(ctx, s.Catalog, subject); err != nil {
		return err
	}
	return s.requireKnown(subject)
}

// requireKnown refuses a name that no object has ever had, which is most likely a slip.
func (s *Service) requireKnown(subject event.Subject) error {
	for _, err := range s.Projection.History(projections.Query{Subject: subject, Through: s.Projection.Cursor().Seq}) {
		return err
	}
	missing := apierrors.NewNotFound(schema.ParseGroupResource(subject.Resource), subject.Name)
	missing.ErrStatus.Message = "the log has never had " + subject.String()
	if h := s.Projection.Horizon(); h != 0 {
		missing.ErrStatus.Message = fmt.Sprintf("the log has not had %s since event %d, up to which it has been trimmed", subject, h)
	}
	return missing
}

// readable is the caller's rights in the form that projections take.
func readable(ctx context.Context, c *caller.Caller) func(event.Subject) bool {
	return func(s event.Subject) bool { return c.MayRead(ctx, s) }
}
