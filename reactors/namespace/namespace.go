// Package namespace empties a namespace that is being deleted, says what holds it up, and then lets it go.
package namespace

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// New makes the reactor. Its keys are Namespaces.
func New(catalog *kind.Catalog) loop.Reactor {
	return loop.Reactor{
		Name: "namespace", Version: 1, Keys: keys, Independent: true,
		Decide: func(in loop.Input) loop.Decision { return decide(catalog, in) },
	}
}

func keys(v *view.View, c view.Change) []loop.Key {
	key := core.Namespaces.Subject("", c.Subject.Namespace)
	if c.Kind == core.Namespaces.Kind {
		key = c.Subject
	}
	if namespace := v.Lookup(key); namespace != nil && namespace.Marks.Deleting != 0 {
		return []loop.Key{key}
	}
	return nil
}

// teardown is a terminating namespace and what is still in it.
type teardown struct {
	view.Entry[*corev1.Namespace]
	in      loop.Input
	content []*view.Any
}

func decide(catalog *kind.Catalog, in loop.Input) loop.Decision {
	namespace, ok := view.Get(in.View, core.Namespaces, "", in.Key.Name)
	if !ok || namespace.Marks.Deleting == 0 || !slices.Contains(namespace.Object.Spec.Finalizers, corev1.FinalizerKubernetes) {
		return loop.Decision{}
	}
	t := &teardown{Entry: namespace, in: in}
	for _, k := range catalog.Extended(in.View.CustomKinds).All() {
		if k.Namespaced {
			t.content = slices.AppendSeq(t.content, in.View.In(k, in.Key.Name))
		}
	}
	deletions := t.deletions()
	d := t.report(len(deletions) > 0)
	d.Add(deletions[:min(len(deletions), loop.MaxChanges-len(d.Changes))]...)
	if len(t.content) == 0 {
		d.Add(t.finalize())
	}
	return d
}

// deletions are for the pods as long as there are any, so that none outlives the policies and secrets that it runs under.
func (t *teardown) deletions() []loop.Change {
	podsFirst := slices.ContainsFunc(t.content, isPod)
	var changes []loop.Change
	for _, object := range t.content {
		if object.Marks.Deleting == 0 && (isPod(object) || !podsFirst) {
			deletion := loop.Delete(object.Kind, object.Object).CausedBy(t.Marks.Deleting).
				Because("namespace %s is being deleted", t.Object.Name)
			deletion.Options.PropagationPolicy = new(metav1.DeletePropagationBackground)
			changes = append(changes, deletion)
		}
	}
	if t.refusal() != nil {
		// What follows a refused change is dropped, so the same one must not always be in front.
		t.in.Rand().Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
	}
	return changes
}

func isPod(object *view.Any) bool { return object.Kind == core.Pods.Kind }

// refusal is the last note that a deletion was refused, or nil.
func (t *teardown) refusal() *view.Note {
	if note, ok := t.LastNote(loop.VerbDelete.RefusalType()); ok {
		return &note
	}
	return nil
}

func (t *teardown) finalize() loop.Change {
	next := t.Object.DeepCopy()
	next.Spec.Finalizers = slices.DeleteFunc(next.Spec.Finalizers, func(f corev1.FinalizerName) bool { return f == corev1.FinalizerKubernetes })
	return loop.Finalize(next).CausedBy(t.Marks.Deleting).Because("nothing is left in it")
}
