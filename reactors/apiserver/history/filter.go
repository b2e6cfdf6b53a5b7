package history

import (
	"slices"
	"strings"

	"wake/projections"
	"wake/schemas/coordination"
	"wake/schemas/event"
)

// Filter selects events. An empty field selects everything.
type Filter struct {
	Scope         event.Subject
	Types, Actors []string
	Root          event.Seq
}

// Query is the narrowest that holds the filter's events in (after, through].
func (f *Filter) Query(after, through event.Seq) projections.Query {
	q := projections.Query{After: after, Through: through, Root: f.Root}
	if f.Scope.Name != "" {
		q.Subject = f.Scope
	}
	return q
}

// Matches reports whether an event from the filter's Query is selected.
func (f *Filter) Matches(s *projections.Stored) bool {
	isType := func(wanted string) bool {
		return strings.EqualFold(strings.TrimPrefix(wanted, event.TypePrefix), strings.TrimPrefix(s.Type, event.TypePrefix))
	}
	switch {
	case f.Scope.Resource != "" && f.Scope.Resource != s.Subject.Resource,
		f.Scope.Namespace != "" && f.Scope.Namespace != s.Subject.Namespace,
		len(f.Actors) > 0 && !slices.Contains(f.Actors, s.Actor):
		return false
	case len(f.Types) > 0:
		return slices.ContainsFunc(f.Types, isType)
	}
	// One operator's renewals would drown everything else.
	renewal := s.Subject.Resource == coordination.Leases.Resource() && strings.HasSuffix(s.Type, event.Updated)
	return !renewal || f.Scope.Resource != "" || f.Root != 0
}
