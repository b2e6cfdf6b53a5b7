// Package ownership settles which objects belong to a controller that chooses its children with a label selector.
// The controller adopts those that match and have no controller, and releases its own when they stop matching.
package ownership

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Relation ties a kind of controller to the kind of its children.
type Relation[Owner, Child kind.Object] struct {
	Owners   kind.Of[Owner]
	Children kind.Of[Child]
	Selector func(Owner) *metav1.LabelSelector
	// Adoptable, if set, narrows which children are worth adopting.
	Adoptable func(Child) bool
}

// Family is what one controller has, and what it should take or let go.
type Family[Child kind.Object] struct {
	// Members are controlled and match. Strangers are controlled, but match no longer.
	Members, Strangers []view.Entry[Child]
	// Releases let the strangers go. Adoptions take the orphans that match, which are members once that is committed.
	Releases, Adoptions []loop.Change
}

// Family sorts out the children of owner. One that is being deleted neither adopts nor releases.
func (r Relation[Owner, Child]) Family(v *view.View, owner view.Entry[Owner]) Family[Child] {
	selector, err := metav1.LabelSelectorAsSelector(r.Selector(owner.Object))
	if err != nil {
		selector = labels.Nothing() // validation lets no such selector in
	}
	var f Family[Child]
	for child := range view.Owned(v, r.Children, owner.Object.GetUID()) {
		switch {
		case child.Subject.Namespace != owner.Subject.Namespace || !metav1.IsControlledBy(child.Object, owner.Object):
		case selector.Matches(labels.Set(child.Object.GetLabels())):
			f.Members = append(f.Members, child)
		default:
			f.Strangers = append(f.Strangers, child)
		}
	}
	if owner.Marks.Deleting != 0 {
		return f
	}
	for _, child := range f.Strangers {
		f.Releases = append(f.Releases, release(owner, child))
	}
	for child := range view.Select(v, r.Children, owner.Subject.Namespace, selector) {
		if isOrphan(child) && (r.Adoptable == nil || r.Adoptable(child.Object)) {
			f.Adoptions = append(f.Adoptions, adopt(owner, child))
		}
	}
	return f
}

// Keys names the owners that a change to a child concerns: its controllers before and after, or all that might adopt it.
func (r Relation[Owner, Child]) Keys(v *view.View, c view.Change) []loop.Key {
	var keys []loop.Key
	for _, side := range []*view.Any{c.Old, c.New} {
		if side == nil {
			continue
		}
		if key, ok := r.Controller(side.Object); ok && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	if c.New == nil || !isOrphan(*c.New) {
		return keys
	}
	for owner := range view.List(v, r.Owners, c.Subject.Namespace) {
		if mayMatch(r.Selector(owner.Object), c.New.Object.GetLabels()) {
			keys = append(keys, owner.Subject)
		}
	}
	return keys
}

// Controller names a child's controller, if it has one of the owners' kind.
func (r Relation[Owner, Child]) Controller(child metav1.Object) (loop.Key, bool) {
	ref := metav1.GetControllerOfNoCopy(child)
	if ref == nil || schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() != r.Owners.GVK.GroupKind() {
		return loop.Key{}, false
	}
	return r.Owners.Subject(child.GetNamespace(), ref.Name), true
}

// mayMatch leaves a selector's expressions for the decision to weigh, because parsing them is slow.
func mayMatch(selector *metav1.LabelSelector, have map[string]string) bool {
	if selector == nil {
		return false
	}
	for key, value := range selector.MatchLabels {
		if have[key] != value {
			return false
		}
	}
	return true
}

func isOrphan[T kind.Object](child view.Entry[T]) bool {
	return child.Marks.Deleting == 0 && metav1.GetControllerOfNoCopy(child.Object) == nil
}

func adopt[Owner, Child kind.Object](owner view.Entry[Owner], child view.Entry[Child]) loop.Change {
	adopted := Disowned(child.Object, owner.Object)
	adopted.SetOwnerReferences(append(adopted.GetOwnerReferences(), *metav1.NewControllerRef(owner.Object, owner.Kind.GVK)))
	return loop.UpdateMetadata(child.Kind, adopted).As(event.Adopted).
		CausedBy(max(owner.Marks.Created, child.Marks.Labels, child.Marks.Owners)).
		Because("it has no controller, and matches the selector of %s %s", owner.Kind.GVK.Kind, owner.Subject.Name)
}

func release[Owner, Child kind.Object](owner view.Entry[Owner], child view.Entry[Child]) loop.Change {
	return loop.UpdateMetadata(child.Kind, Disowned(child.Object, owner.Object)).As(event.Released).
		CausedBy(child.Marks.Labels).
		Because("its labels no longer match the selector of %s %s", owner.Kind.GVK.Kind, owner.Subject.Name)
}

// Disowned copies child without its references to owner.
func Disowned(child kind.Object, owner metav1.Object) kind.Object {
	child = child.DeepCopyObject().(kind.Object)
	child.SetOwnerReferences(slices.DeleteFunc(child.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		return ref.UID == owner.GetUID()
	}))
	return child
}
