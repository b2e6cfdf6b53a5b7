package gateway

import (
	"wake/projections/view"
	"wake/schemas/event"
)

// A comparer is a share that cannot tell from the new view alone whom some changes concern.
type comparer interface {
	// compare is affected, for all the changes that lead from one view to another.
	compare(before, after *view.View, changes []view.Change, touch func(node string, s event.Subject))
}

func (all shares) compare(before, after *view.View, changes []view.Change, touch func(string, event.Subject)) {
	for _, s := range all {
		if c, ok := s.(comparer); ok {
			c.compare(before, after, changes, touch)
		}
	}
}
