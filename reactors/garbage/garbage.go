// Package garbage deletes objects whose owners are gone, and carries out foreground and orphaning deletions.
//
// It works on every kind in the catalog alike, and on custom ones. Each object is looked at twice over: as a dependent, which goes when
// none of its owners is left (dependent.go), and as an owner, whose finalizer waits for its dependents (owner.go).
package garbage

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/apiextensions"
	"wake/schemas/kind"
)

// New makes the reactor. Its keys are objects of any kind.
func New(catalog *kind.Catalog) loop.Reactor {
	return loop.Reactor{
		Name: "garbage", Version: 1,
		Keys:   func(v *view.View, c view.Change) []loop.Key { return graph{catalog, v}.keys(c) },
		Decide: func(in loop.Input) loop.Decision { return graph{catalog, in.View}.decide(in.Key) },
	}
}

// graph is a view, read as objects joined by their owner references.
type graph struct {
	catalog *kind.Catalog
	view    *view.View
}

func (g graph) keys(c view.Change) []loop.Key {
	var keys []loop.Key
	if c.New != nil && (waits(c.New) || orphans(c.New) || g.inDoubt(c.New)) {
		keys = append(keys, c.Subject)
	}
	if c.Old != nil {
		for _, ref := range c.Old.Object.GetOwnerReferences() {
			if owner, _ := g.resolve(c.Old, ref); owner != nil && (waits(owner) || orphans(owner)) {
				keys = append(keys, owner.Subject)
			}
		}
	}
	if c.New == nil || (waits(c.New) && (c.Old == nil || !waits(c.Old))) {
		for dependent := range g.view.Dependents(c.Latest().Object.GetUID()) {
			keys = append(keys, dependent.Subject)
		}
	}
	if before, after, _ := view.Objects(c, apiextensions.CustomResourceDefinitions); before != nil && after != nil && c.Old.Marks.Ready != c.New.Marks.Ready {
		// References to its kind led nowhere until now.
		for object := range g.view.All() {
			if g.inDoubt(object) {
				keys = append(keys, object.Subject)
			}
		}
	}
	return keys
}

func (g graph) decide(key loop.Key) loop.Decision {
	var changes []loop.Change
	switch object := g.view.Lookup(key); {
	case object == nil:
	case orphans(object):
		changes = g.orphan(object)
	case waits(object):
		changes = g.await(object)
	case g.inDoubt(object):
		changes = []loop.Change{g.collect(object)}
	}
	return loop.Decision{Changes: changes}
}

// standing is what an owner reference leads to.
type standing int

const (
	// present is also for an owner of a kind that the view does not hold, as its absence there proves nothing.
	present standing = iota
	waiting
	gone
	// misplaced is a namespaced owner of an object that has no namespace to look for it in.
	misplaced
)

// resolve follows one of dependent's references. The owner is nil unless it is in the view.
func (g graph) resolve(dependent *view.Any, ref metav1.OwnerReference) (*view.Any, standing) {
	gk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
	k := g.catalog.ByKind(gk)
	if k == nil {
		k = g.view.CustomKind(gk)
	}
	switch {
	case k == nil && g.wentWithItsKind(ref):
		return nil, gone
	case k == nil || k.Unviewed:
		return nil, present
	case k.Namespaced && !dependent.Kind.Namespaced:
		return nil, misplaced
	}
	switch owner := g.view.Lookup(k.Subject(dependent.Subject.Namespace, ref.Name)); {
	case owner == nil || owner.Object.GetUID() != ref.UID:
		return nil, gone
	case waits(owner):
		return owner, waiting
	default:
		return owner, present
	}
}

// wentWithItsKind reports whether an owner was a custom object, whose deletion is still remembered though its kind is not.
func (g graph) wentWithItsKind(ref metav1.OwnerReference) bool {
	t, ok := g.view.Tombstone(ref.UID)
	return ok && apiextensions.IsCustom(t.Subject.Resource)
}

// waits reports whether an object is being deleted in the foreground.
func waits(object *view.Any) bool { return heldBy(object, metav1.FinalizerDeleteDependents) }

// orphans reports whether an object is being deleted, and its dependents are to stay.
func orphans(object *view.Any) bool { return heldBy(object, metav1.FinalizerOrphanDependents) }

func heldBy(object *view.Any, finalizer string) bool {
	return object.Marks.Deleting != 0 && slices.Contains(object.Object.GetFinalizers(), finalizer)
}
