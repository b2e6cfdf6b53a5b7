package garbage

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/event"
	"wake/schemas/kind"
)

const invalidNamespace = "OwnerRefInvalidNamespace"

// inDoubt reports whether an object that is not yet being deleted has an owner that is not present.
func (g graph) inDoubt(object *view.Any) bool {
	return object.Marks.Deleting == 0 && slices.ContainsFunc(object.Object.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		_, standing := g.resolve(object, ref)
		return standing != present
	})
}

// owners sums up an object's references.
type owners struct {
	present   []metav1.OwnerReference
	misplaced *metav1.OwnerReference
	waiting   bool
	// last is the owner that was lost last, at the event cause, and fate says how.
	last  metav1.OwnerReference
	cause event.Seq
	fate  string
}

func (g graph) survey(object *view.Any) owners {
	var o owners
	for _, ref := range object.Object.GetOwnerReferences() {
		cause, fate := event.Seq(0), "does not exist"
		switch owner, standing := g.resolve(object, ref); standing {
		case present:
			o.present = append(o.present, ref)
			continue
		case misplaced:
			o.misplaced = &ref
			continue
		case waiting:
			o.waiting, cause, fate = true, owner.Marks.Deleting, "is being deleted"
		case gone:
			if t, ok := g.view.Tombstone(ref.UID); ok {
				cause, fate = t.Deleted, "was deleted"
			}
		}
		// A reference that was dead when it was written is the writer's doing.
		if cause = max(cause, object.Marks.Owners); cause > o.cause {
			o.last, o.cause, o.fate = ref, cause, fate
		}
	}
	return o
}

// collect deletes an object that has lost its last owner. If it has others, it only forgets those that it lost.
func (g graph) collect(object *view.Any) loop.Change {
	o := g.survey(object)
	if ref := o.misplaced; ref != nil {
		message := fmt.Sprintf("owner %s %s has a namespace and this object has none, so it is never collected; remove the reference", ref.Kind, ref.Name)
		return loop.Note(object.Kind, object.Object, event.Notice{Warning: true, Reason: invalidNamespace, Message: message}).
			CausedBy(object.Marks.Owners)
	}
	reason := fmt.Sprintf("its owner, %s %s, %s", o.last.Kind, o.last.Name, o.fate)
	if len(o.present) > 0 {
		kept := object.Object.DeepCopyObject().(kind.Object)
		kept.SetOwnerReferences(o.present)
		return loop.UpdateMetadata(object.Kind, kept).As(event.Released).CausedBy(o.cause).Because("%s; it stays for another", reason)
	}
	deletion := loop.Delete(object.Kind, object.Object).CausedBy(o.cause).Because("%s", reason)
	deletion.Options.PropagationPolicy = new(g.propagation(object, o))
	return deletion
}

// propagation hands a foreground deletion down the tree, and otherwise does what the object's own finalizers ask.
func (g graph) propagation(object *view.Any, o owners) metav1.DeletionPropagation {
	switch finalizers := object.Object.GetFinalizers(); {
	case o.waiting && g.hasDependents(object):
		return metav1.DeletePropagationForeground
	case slices.Contains(finalizers, metav1.FinalizerOrphanDependents):
		return metav1.DeletePropagationOrphan
	case slices.Contains(finalizers, metav1.FinalizerDeleteDependents):
		return metav1.DeletePropagationForeground
	}
	return metav1.DeletePropagationBackground
}

func (g graph) hasDependents(object *view.Any) bool {
	for range g.view.Dependents(object.Object.GetUID()) {
		return true
	}
	return false
}
