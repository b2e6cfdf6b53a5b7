// Package definition sees CustomResourceDefinitions through their lives. It gives each the names that no other has, which
// establishes it (names.go), and deletes its objects when it is deleted (cleanup.go).
package definition

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/apiextensions"
)

var definitions = apiextensions.CustomResourceDefinitions

type entry = view.Entry[*apiextensions.Definition]

// New makes the reactor. Its keys are definitions, which may be gone.
func New() loop.Reactor {
	return loop.Reactor{Name: "definition", Version: 1, Keys: keys, Decide: decide}
}

func keys(v *view.View, c view.Change) []loop.Key {
	if c.Kind.Custom {
		key := definitions.Subject("", c.Subject.Resource)
		if d := v.Lookup(key); d == nil || d.Marks.Deleting != 0 {
			return []loop.Key{key}
		}
		return nil
	}
	before, _, ok := view.Objects(c, definitions)
	if !ok {
		return nil
	}
	keys := []loop.Key{c.Subject}
	if before != nil && (c.New == nil || !slices.Equal(c.Old.Claims, c.New.Claims)) {
		for sibling := range view.Indexed(v, definitions, before.Spec.Group) {
			if !equality.Semantic.DeepEqual(sibling.Object.Spec.Names, sibling.Object.Status.AcceptedNames) {
				keys = append(keys, sibling.Subject)
			}
		}
	}
	return keys
}

func decide(in loop.Input) loop.Decision {
	switch d, ok := view.Get(in.View, definitions, "", in.Key.Name); {
	case !ok:
		return loop.Decision{Changes: purge(in)}
	case d.Marks.Deleting != 0:
		return loop.Decision{Changes: cleanUp(in, d)}
	default:
		return loop.Decision{Changes: name(in, d)}
	}
}
