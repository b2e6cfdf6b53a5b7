package namespace_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/reactors/namespace"
	"wake/schemas"
	"wake/schemas/core"
)

type world struct{ *looptest.World }

func shop(finalizers ...corev1.FinalizerName) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: corev1.NamespaceSpec{Finalizers: finalizers}}
}

func named(name string, finalizers ...string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "shop", Name: name, Finalizers: finalizers}
}

func newWorld(t *testing.T, finalizers ...corev1.FinalizerName) world {
	w := world{looptest.New(t, namespace.New(schemas.Builtin))}
	w.Put(shop(finalizers...))
	return w
}

func (w world) wait(d time.Duration) {
	w.Settle()
	w.Advance(d)
	w.Settle()
}

// left names every object.
func (w world) left() string {
	var names []string
	for object := range w.View.All() {
		names = append(names, object.Subject.Name)
	}
	return strings.Join(names, " ")
}

// obstacles are the messages of the conditions that are true.
func (w world) obstacles() []string {
	var messages []string
	ns, _ := view.Get(w.View, core.Namespaces, "", "shop")
	for _, c := range ns.Object.Status.Conditions {
		if c.Status == corev1.ConditionTrue {
			messages = append(messages, c.Message)
		}
	}
	return messages
}

func TestAQuickDeletionAppendsOnlyDeletions(t *testing.T) {
	w := newWorld(t)
	const objects = loop.MaxChanges + 10
	for i := range objects {
		w.Put(&corev1.ConfigMap{ObjectMeta: named(strconv.Itoa(i))})
	}
	w.Put(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shopping", Name: "neighbour"}})
	w.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}})
	asked := w.Delete(shop())
	w.Settle()
	if got := w.left(); got != "n1 neighbour" || len(w.Since(asked)) != objects+1 {
		t.Errorf("%q is left after %d events", got, len(w.Since(asked)))
	}
	for _, e := range w.Since(asked) {
		if e.Cause != asked {
			t.Errorf("%s on %s has cause %d, want %d", e.Type, e.Subject, e.Cause, asked)
		}
	}
}

func TestPodsGoFirstAndAreNotCountedDown(t *testing.T) {
	w := newWorld(t)
	w.Put(&corev1.Secret{ObjectMeta: named("login")})
	for _, name := range []string{"a", "b", "c"} {
		w.Put(&corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{NodeName: "n1"}})
	}
	asked := w.Delete(shop())
	for range 2 {
		w.wait(5 * time.Second)
		w.Remove(w.Pods()[0])
	}
	w.Settle()
	if got, written := w.left(), len(w.Typed("NamespaceUpdated", asked)); got != "shop c login" || written != 1 {
		t.Errorf("%q is left, and the status was written %d times", got, written)
	}
	w.wait(30 * time.Second)
	want := []string{"Some resources are remaining: pods. has 1 resource instances, secrets. has 1 resource instances"}
	if got := w.obstacles(); !slices.Equal(got, want) {
		t.Errorf("once the last pod is overdue, the obstacles are %q", got)
	}
	w.Remove(w.Pods()[0])
	w.Settle()
	if got := w.left(); got != "" {
		t.Errorf("%q is left", got)
	}
}

func TestAFinalizerIsNamedUntilItIsRemoved(t *testing.T) {
	w := newWorld(t, "example.com/theirs")
	w.Put(&corev1.ConfigMap{ObjectMeta: named("held", "example.com/b")})
	w.Delete(shop())
	w.wait(5 * time.Second)
	want := []string{
		"Some resources are remaining: configmaps. has 1 resource instances",
		"Some content in the namespace has finalizers remaining: example.com/b in 1 resource instances",
	}
	stuck := w.View.Seq()
	w.wait(time.Hour)
	if got := w.obstacles(); !slices.Equal(got, want) || w.View.Seq() != stuck {
		t.Errorf("the obstacles are %q, and waiting appended %d events", got, len(w.Since(stuck)))
	}

	w.Put(&corev1.ConfigMap{ObjectMeta: named("held")})
	w.Settle()
	ns, _ := view.Get(w.View, core.Namespaces, "", "shop")
	if got := ns.Object.Spec.Finalizers; !slices.Equal(got, []corev1.FinalizerName{"example.com/theirs"}) || len(w.obstacles()) > 0 {
		t.Errorf("the finalizers are %v, and the obstacles %q", got, w.obstacles())
	}
}

func TestARefusedDeletionIsShownAndHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.Put(&corev1.ConfigMap{ObjectMeta: named(name)})
	}
	w.Refuse = func(c loop.Change) error {
		if c.Object.GetName() == "a" {
			return errors.New("protected")
		}
		return nil
	}
	w.Delete(shop())
	for range 10 {
		w.wait(time.Minute)
	}
	if got := w.left(); got != "a shop" || !slices.Contains(w.obstacles(), "Failed to delete all content: protected") {
		t.Errorf("%q is left, and the obstacles are %q", got, w.obstacles())
	}
}
