package definition

import (
	"slices"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/apiextensions"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

// cleanUp deletes a terminating definition's objects, and lets it go once they have gone.
func cleanUp(in loop.Input, d entry) (changes []loop.Change) {
	objects := mortal(in)
	if len(objects) == 0 && slices.Contains(d.Object.Finalizers, apiextensions.CleanupFinalizer) {
		next := d.Object.DeepCopy()
		next.Finalizers = slices.DeleteFunc(next.Finalizers, func(name string) bool { return name == apiextensions.CleanupFinalizer })
		return []loop.Change{loop.UpdateMetadata(definitions.Kind, next).CausedBy(d.Marks.Deleting).Because("none of its objects is left")}
	}
	objects = slices.DeleteFunc(objects, func(object *view.Any) bool { return object.Marks.Deleting != 0 })
	if _, refused := d.LastNote(loop.VerbDelete.RefusalType()); refused {
		// What follows a refused change is dropped, so the same one must not always be in front.
		in.Rand().Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
	}
	for _, object := range batch(objects) {
		changes = append(changes, loop.Delete(object.Kind, object.Object).CausedBy(d.Marks.Deleting).
			Because("its definition, %s, is being deleted", d.Subject.Name))
	}
	return changes
}

// purge ends the objects that outlived their definition because someone removed its finalizer. Nothing serves them any
// more, so no one could remove their own finalizers, and they would hold up their namespaces for ever.
func purge(in loop.Input) (changes []loop.Change) {
	objects := mortal(in)
	if len(objects) == 0 {
		return nil
	}
	cause := in.View.LastDeletion(in.Key, 0)
	for _, object := range batch(objects) {
		change := loop.Delete(object.Kind, object.Object)
		if len(object.Object.GetFinalizers()) > 0 {
			released := object.Object.DeepCopyObject().(kind.Object)
			released.SetFinalizers(nil)
			change = loop.UpdateMetadata(object.Kind, released)
		}
		changes = append(changes, change.CausedBy(cause).Because("its definition, %s, is gone", in.Key.Name))
	}
	return changes
}

// mortal lists the objects that end with a definition. Where Wake bundles one of that name, it takes them over.
func mortal(in loop.Input) []*view.Any {
	if gatewayapi.Outline(in.Key.Name) != nil {
		return nil
	}
	return slices.Collect(in.View.OfResource(in.Key.Name))
}

func batch(objects []*view.Any) []*view.Any { return objects[:min(len(objects), loop.MaxChanges)] }
