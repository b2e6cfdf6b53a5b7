// Package reachtest makes small clusters with NetworkPolicies, by hand or at random, for tests of what follows from them.
package reachtest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Nodes are every world's. The one at index i has the address 192.0.2.(i+1) and the pod range 10.244.i.0/24.
var Nodes = []string{"n0", "n1"}

// Namespaces are every world's. Each starts with the label name=ITS-NAME.
var Namespaces = []string{"a", "b", metav1.NamespaceSystem}

// World is a view that a test edits.
type World struct {
	View *view.View

	t       testing.TB
	random  *rand.Rand
	changes []view.Change
}

// New makes a world with nodes and namespaces. What Stir does to it follows from the seed.
func New(t testing.TB, seed uint64) *World {
	w := &World{View: view.Empty(), t: t, random: rand.New(rand.NewPCG(seed, 0))}
	for i, name := range Nodes {
		w.Apply(core.Nodes.Kind, fmt.Sprintf(`{metadata: {name: %s}, spec: {podCIDR: 10.244.%d.0/24},
			status: {addresses: [{type: InternalIP, address: 192.0.2.%d}]}}`, name, i, i+1))
	}
	for _, name := range Namespaces {
		w.Put(core.Namespaces.Kind, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}}})
	}
	return w
}

// Apply is Put, for an object in YAML.
func (w *World) Apply(k *kind.Kind, manifest string) kind.Object {
	w.t.Helper()
	obj := k.New()
	if err := yaml.UnmarshalStrict([]byte(manifest), obj); err != nil {
		w.t.Fatal(err)
	}
	w.Put(k, obj)
	return obj
}

// Put gives an object its defaults, and stores it.
func (w *World) Put(k *kind.Kind, obj kind.Object) {
	w.t.Helper()
	k.Default(obj)
	obj.SetGeneration(int64(w.View.Seq() + 1))
	encoded, err := k.Encode(obj)
	if err != nil {
		w.t.Fatal(err)
	}
	w.fold(k, k.SubjectOf(obj), event.Data{Op: event.Put, Object: encoded})
}

// Delete removes an object, if it is there.
func (w *World) Delete(k *kind.Kind, namespace, name string) {
	w.fold(k, k.Subject(namespace, name), event.Data{Op: event.Delete})
}

func (w *World) fold(k *kind.Kind, subject event.Subject, data event.Data) {
	editor, ev := w.View.Edit(), &event.Event{ID: w.View.Seq() + 1, Subject: subject, Data: data}
	change, changed, err := editor.Fold(k, ev)
	if err != nil {
		w.t.Fatal(err)
	}
	if w.View = editor.Done(ev.ID); changed {
		w.changes = append(w.changes, change)
	}
}

// Changes gives those since the last call.
func (w *World) Changes() (changes []view.Change) {
	changes, w.changes = w.changes, nil
	return changes
}
