package garbage

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/ownership"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// orphan takes an owner's name off its dependents, and then lets it go.
func (g graph) orphan(owner *view.Any) []loop.Change {
	var changes []loop.Change
	for dependent := range g.view.Dependents(owner.Object.GetUID()) {
		changes = append(changes, loop.UpdateMetadata(dependent.Kind, ownership.Disowned(dependent.Object, owner.Object)).
			As(event.Released).CausedBy(owner.Marks.Deleting).
			Because("its owner, %s %s, is being deleted without its dependents", owner.Kind.GVK.Kind, owner.Subject.Name))
		if len(changes) == loop.MaxChanges {
			break
		}
	}
	if len(changes) > 0 {
		return changes
	}
	return []loop.Change{letGo(owner, metav1.FinalizerOrphanDependents).Because("its dependents have been orphaned")}
}

// await lets an owner go once no dependent blocks it. One that is itself waiting for the owner does not count,
// or neither would ever go.
func (g graph) await(owner *view.Any) []loop.Change {
	waiters := map[event.Subject]bool{}
	g.addWaiters(owner, waiters)
	for dependent := range g.view.Dependents(owner.Object.GetUID()) {
		blocks := func(blocked *view.Any) bool { return blocked.Subject == owner.Subject }
		if !waiters[dependent.Subject] && slices.ContainsFunc(g.blockedBy(dependent), blocks) {
			return nil
		}
	}
	return []loop.Change{letGo(owner, metav1.FinalizerDeleteDependents).Because("no dependent blocks its deletion any more")}
}

// addWaiters collects the owners, near and far, whose deletion waits for that of object.
func (g graph) addWaiters(object *view.Any, waiters map[event.Subject]bool) {
	for _, owner := range g.blockedBy(object) {
		if !waiters[owner.Subject] {
			waiters[owner.Subject] = true
			g.addWaiters(owner, waiters)
		}
	}
}

// blockedBy lists the owners whose deletion waits directly for that of dependent.
func (g graph) blockedBy(dependent *view.Any) []*view.Any {
	var blocked []*view.Any
	for _, ref := range dependent.Object.GetOwnerReferences() {
		if owner, standing := g.resolve(dependent, ref); standing == waiting && ptr.Deref(ref.BlockOwnerDeletion, false) {
			blocked = append(blocked, owner)
		}
	}
	return blocked
}

func letGo(owner *view.Any, finalizer string) loop.Change {
	next := owner.Object.DeepCopyObject().(kind.Object)
	next.SetFinalizers(slices.DeleteFunc(next.GetFinalizers(), func(f string) bool { return f == finalizer }))
	return loop.UpdateMetadata(owner.Kind, next).CausedBy(owner.Marks.Deleting)
}
