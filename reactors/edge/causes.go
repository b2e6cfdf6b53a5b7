package edge

import (
	"slices"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// grounds are what a decision about an object follows from.
type grounds struct {
	// named are the objects that it names, whether or not they exist.
	named []event.Subject
	// kinds are those of which any object may bear on it.
	kinds []*kind.Kind
}

// cause finds the event that has put out of date what was written at since: the latest change to something that is named
// or, if there is none, to anything of the kinds.
func (g grounds) cause(v *view.View, obj *view.Facts, since event.Seq) event.Seq {
	direct, indirect := obj.Marks.Spec, event.Seq(0)
	for _, s := range g.named {
		if entry := v.Lookup(s); entry != nil {
			direct = max(direct, lastChange(entry))
		}
	}
	for gone := range v.DeletedSince(since) {
		if slices.Contains(g.named, gone.Subject) {
			direct = max(direct, gone.Deleted)
		} else if slices.ContainsFunc(g.kinds, func(k *kind.Kind) bool { return k.Resource() == gone.Subject.Resource }) {
			indirect = max(indirect, gone.Deleted)
		}
	}
	if direct >= since {
		return direct
	}
	for _, k := range g.kinds {
		for entry := range v.In(k, "") {
			indirect = max(indirect, lastChange(entry))
		}
	}
	if indirect > since {
		return indirect
	}
	return direct
}

// lastChange is the latest to the parts of an object that decisions here read.
func lastChange(entry *view.Any) event.Seq {
	switch entry.Kind {
	case core.Nodes.Kind, core.Services.Kind:
		return entry.Version
	case core.Namespaces.Kind:
		return entry.Marks.Labels
	}
	return entry.Marks.Spec
}
