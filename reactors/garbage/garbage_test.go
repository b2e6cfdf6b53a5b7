package garbage_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/projections/view"
	"wake/reactors/garbage"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas"
	"wake/schemas/core"
)

const (
	background = metav1.DeletePropagationBackground
	foreground = metav1.DeletePropagationForeground
	orphan     = metav1.DeletePropagationOrphan
)

type world struct{ *looptest.World }

// build makes a ConfigMap of each word: its name, then "<owner" for each owner, or "<!owner" for one whose deletion it
// blocks. A word that begins with "+" has a finalizer. No reactor runs until all exist.
func build(t *testing.T, graph string) world {
	w := world{looptest.New(t, garbage.New(schemas.Builtin))}
	for word := range strings.FieldsSeq(graph) {
		word, held := strings.CutPrefix(word, "+")
		names := strings.Split(word, "<")
		cm := configMap(names[0])
		if held {
			cm.Finalizers = []string{"example.com/hold"}
		}
		for _, owner := range names[1:] {
			owner, blocks := strings.CutPrefix(owner, "!")
			cm.OwnerReferences = append(cm.OwnerReferences, metav1.OwnerReference{
				APIVersion: "v1", Kind: "ConfigMap", Name: owner, UID: types.UID(owner), BlockOwnerDeletion: &blocks,
			})
		}
		w.Put(cm)
	}
	return w
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)}}
}

// left settles the world and lists what remains with its owners, marking with "~" what is being deleted.
func (w world) left() string {
	w.Settle()
	var words []string
	for cm := range view.List(w.View, core.ConfigMaps, "") {
		word := cm.Object.Name
		if cm.Marks.Deleting != 0 {
			word = "~" + word
		}
		for _, ref := range cm.Object.OwnerReferences {
			word += "<" + ref.Name
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestDeletingAnOwner(t *testing.T) {
	for name, c := range map[string]struct {
		graph  string
		policy metav1.DeletionPropagation
		want   string
	}{
		"takes its whole tree":                   {"a b<a c<b d", background, "d"},
		"does not wait":                          {"a +b<!a c<b", background, "~b<a c<b"},
		"spares what has another owner":          {"a b c<a<b", background, "b c<b"},
		"takes a cycle":                          {"a<b b<a", background, ""},
		"can orphan its own dependents":          {"a b<a c<b d<a<b", orphan, "b c<b d<b"},
		"in the foreground takes its whole tree": {"a b<!a c<!b", foreground, ""},
		"waits for a blocking grandchild":        {"a b<!a +c<!b d<!a", foreground, "~a ~b<a ~c<b"},
		"does not wait for others":               {"a +b<a", foreground, "~b<a"},
		"does not wait for another's":            {"a b c<!a<!b", foreground, "b c<b"},
		"does not wait for itself":               {"a<!a", foreground, ""},
		"does not wait in a circle":              {"a<!c b<!a c<!b", foreground, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := build(t, c.graph)
			w.Settle()
			asked := w.Delete(configMap("a"), metav1.DeleteOptions{PropagationPolicy: &c.policy})
			if got := w.left(); got != c.want {
				t.Errorf("what is left is %q, want %q", got, c.want)
			}
			for _, e := range w.Since(asked) {
				if e.Root != asked || e.Data.Reason == "" {
					t.Errorf("%s on %s has root %d and reason %q, want root %d", e.Type, e.Subject, e.Root, e.Data.Reason, asked)
				}
			}
		})
	}
}

func TestAForegroundDeletionEndsWithItsLastBlocker(t *testing.T) {
	for name, unblock := range map[string]func(*corev1.ConfigMap){
		"by going":           func(cm *corev1.ConfigMap) { cm.Finalizers = nil },
		"by not blocking it": func(cm *corev1.ConfigMap) { cm.OwnerReferences[0].BlockOwnerDeletion = nil },
	} {
		t.Run(name, func(t *testing.T) {
			w := build(t, "a b<!a +c<!b")
			w.Delete(configMap("a"), metav1.DeleteOptions{PropagationPolicy: new(foreground)})
			w.Settle()
			c, _ := view.Get(w.View, core.ConfigMaps, "shop", "c")
			blocker := c.Object.DeepCopy()
			unblock(blocker)
			w.Put(blocker)
			if got := w.left(); strings.Contains(got, "~a") {
				t.Errorf("what is left is %q", got)
			}
		})
	}
}

func TestTheLastOwnerToGoIsTheCause(t *testing.T) {
	w := build(t, "a b c<a<b")
	w.Delete(configMap("b"))
	last := w.Delete(configMap("a"))
	w.Settle()
	if e := w.Since(last); len(e) != 1 || e[0].Cause != last || e[0].Data.Reason != "its owner, ConfigMap a, was deleted" {
		t.Errorf("want one deletion, because of %d; got %+v", last, e)
	}
}

func TestReferencesThatLeadNowhere(t *testing.T) {
	type ref = metav1.OwnerReference
	for name, c := range map[string]struct {
		namespace string
		owner     ref
		stays     bool
	}{
		"a name that never was":  {"shop", ref{APIVersion: "v1", Kind: "ConfigMap", Name: "z", UID: "z"}, false},
		"an earlier namesake":    {"shop", ref{APIVersion: "v1", Kind: "ConfigMap", Name: "a", UID: "earlier"}, false},
		"another namespace":      {"lab", ref{APIVersion: "v1", Kind: "ConfigMap", Name: "a", UID: "a"}, false},
		"a node that is gone":    {"shop", ref{APIVersion: "v1", Kind: "Node", Name: "n9", UID: "n9"}, false},
		"a kind that is unknown": {"shop", ref{APIVersion: "example.com/v1", Kind: "ConfigMap", Name: "z", UID: "z"}, true},
		"a kind out of view":     {"shop", ref{APIVersion: "v1", Kind: "Event", Name: "z", UID: "z"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			w, cm := build(t, "a"), configMap("b")
			cm.Namespace, cm.OwnerReferences = c.namespace, []ref{c.owner}
			written := w.Put(cm)
			if got := w.left(); (got != "a") != c.stays || w.Event(w.View.Seq()).Root != written {
				t.Errorf("what is left is %q, and the last event is %+v", got, w.Event(w.View.Seq()))
			}
		})
	}
}

func TestAnObjectWithoutANamespaceIsWarnedOfANamespacedOwner(t *testing.T) {
	w := build(t, "")
	w.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: "n1", OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "a", UID: "a"}},
	}})
	w.Settle()
	if _, ok := view.Get(w.View, core.Nodes, "", "n1"); !ok || len(w.Typed("OwnerRefInvalidNamespace", 0)) != 1 {
		t.Errorf("the node exists: %t; the log has %d events", ok, len(w.Log))
	}
}

func TestMoreOrphansThanFitOneDecision(t *testing.T) {
	graph := []string{"a"}
	for i := range loop.MaxChanges + 1 {
		graph = append(graph, fmt.Sprintf("b%d<a", i))
	}
	w := build(t, strings.Join(graph, " "))
	w.Delete(configMap("a"), metav1.DeleteOptions{PropagationPolicy: new(orphan)})
	if got := w.left(); len(strings.Fields(got)) != loop.MaxChanges+1 || strings.Contains(got, "a") {
		t.Errorf("what is left is %q", got)
	}
}

func TestARefusedDeletionHoldsUpNoOther(t *testing.T) {
	w := build(t, "a b<a c<a d<a")
	w.Refuse = func(c loop.Change) error {
		if c.Object.GetName() == "c" {
			return errors.New("protected")
		}
		return nil
	}
	w.Delete(configMap("a"))
	if got := w.left(); got != "c<a" {
		t.Errorf("what is left is %q", got)
	}
}
