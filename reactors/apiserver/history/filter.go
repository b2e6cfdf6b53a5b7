package history

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"wake/projections"
	"wake/schemas/coordination"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// filter is what a request asks for. An empty field selects everything.
type filter struct {
	scope         event.Subject
	types, actors []string
	root          event.Seq
	since         event.When
	tail          int // negative for all
	follow        bool
}

func parseFilter(query url.Values, catalog *kind.Catalog, now time.Time) (*filter, error) {
	f := &filter{tail: -1}
	for name, values := range query {
		var err error
		switch value := values[0]; name {
		case "resource":
			f.scope.Resource = value
		case "namespace":
			f.scope.Namespace = value
		case "name":
			f.scope.Name = value
		case "type":
			f.types = values
		case "actor":
			f.actors = values
		case "root":
			f.root, err = event.ParseSeq(value)
		case "since":
			f.since, err = event.ParseWhen(value, now)
		case "tail":
			f.tail, err = strconv.Atoi(value)
		case "follow":
			f.follow, err = strconv.ParseBool(value)
		case "timeout": // client-go adds it for --request-timeout, which it enforces itself
		default:
			err = errors.New("there is no such parameter")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	f.since.Seq = min(f.since.Seq, math.MaxInt64)
	return f, f.checkScope(catalog)
}

func (f *filter) checkScope(catalog *kind.Catalog) error {
	k := catalog.ByResource(f.scope.Resource)
	switch {
	case f.scope.Resource == "" && f.scope.Name != "":
		return errors.New("name: it needs a resource")
	case f.scope.Resource == "":
	case k == nil:
		return fmt.Errorf("resource: the log has no %q", f.scope.Resource)
	case !k.Namespaced:
		f.scope.Namespace = ""
	case f.scope.Name != "" && f.scope.Namespace == "":
		return fmt.Errorf("name: one of %s needs a namespace", f.scope.Resource)
	}
	return nil
}

// object is the one subject that the filter names, if it does.
func (f *filter) object() event.Subject {
	if f.scope.Name == "" {
		return event.Subject{}
	}
	return f.scope
}

func (f *filter) matches(s *projections.Stored) bool {
	isType := func(wanted string) bool {
		return strings.EqualFold(strings.TrimPrefix(wanted, event.TypePrefix), strings.TrimPrefix(s.Type, event.TypePrefix))
	}
	switch {
	case f.scope.Resource != "" && f.scope.Resource != s.Subject.Resource,
		f.scope.Namespace != "" && f.scope.Namespace != s.Subject.Namespace,
		len(f.actors) > 0 && !slices.Contains(f.actors, s.Actor):
		return false
	case len(f.types) > 0:
		return slices.ContainsFunc(f.types, isType)
	}
	// One operator's renewals would drown everything else.
	renewal := s.Subject.Resource == coordination.Leases.Resource() && strings.HasSuffix(s.Type, event.Updated)
	return !renewal || f.scope.Resource != "" || f.root != 0
}
