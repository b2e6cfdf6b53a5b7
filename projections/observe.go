package projections

import (
	"context"
	"slices"

	"wake/projections/view"
)

// Observer is told of each new view, and the changes that led to it. Every reader waits for it, so it must not block.
type Observer = func(v *view.View, changes []view.Change)

// Observe calls observer at once, with every object as if just created, and then at each new view.
func (p *Projection) Observe(observer Observer) { p.During(context.Background()).Observe(observer) }

// Scoped is a projection whose observers end with a context.
type Scoped struct {
	*Projection
	ctx context.Context
}

// During is for what observes for a while only, such as a leader's reactors.
func (p *Projection) During(ctx context.Context) Scoped { return Scoped{p, ctx} }

// Observe is the projection's, until the context ends.
func (s Scoped) Observe(observer Observer) {
	s.observing.Lock()
	defer s.observing.Unlock()
	s.observers = append(s.observers, &observer)
	context.AfterFunc(s.ctx, func() {
		s.observing.Lock()
		defer s.observing.Unlock()
		s.observers = slices.DeleteFunc(s.observers, func(o *Observer) bool { return o == &observer })
	})
	v := s.View()
	observer(v, v.AsChanges())
}

func (p *Projection) tell(next *view.View, changes []view.Change) {
	for _, observer := range p.observers {
		(*observer)(next, changes)
	}
}
