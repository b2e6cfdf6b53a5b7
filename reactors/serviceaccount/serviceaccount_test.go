package serviceaccount_test

import (
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop/looptest"
	"wake/reactors/serviceaccount"
	"wake/schemas/core"
	"wake/schemas/event"
)

var (
	team    = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}
	account = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "default"}}
	caData  = map[string]string{"ca.crt": "PEM"}
)

func currentCA(w *looptest.World) *corev1.ConfigMap {
	ca, _ := view.Get(w.View, core.ConfigMaps, "team", core.RootCAConfigMap)
	return ca.Object.DeepCopy()
}

func editCA(edit func(*corev1.ConfigMap)) func(*looptest.World) event.Seq {
	return func(w *looptest.World) event.Seq {
		ca := currentCA(w)
		edit(ca)
		return w.Put(ca)
	}
}

func requireSupplied(t *testing.T, w *looptest.World) {
	t.Helper()
	if _, ok := view.Get(w.View, core.ServiceAccounts, "team", "default"); !ok {
		t.Error("the default account is missing")
	}
	if ca := currentCA(w); ca == nil || !maps.Equal(ca.Data, caData) {
		t.Errorf("the CA's ConfigMap is %v", ca)
	}
}

func TestANewNamespaceIsSuppliedBecauseItWasCreated(t *testing.T) {
	w := looptest.New(t, serviceaccount.New([]byte("PEM")))
	created := w.Put(team)
	labelled := w.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Labels: map[string]string{"a": "b"}}})
	w.Settle()

	requireSupplied(t, w)
	for _, ev := range w.Since(labelled) {
		if ev.Cause != created {
			t.Errorf("%s is caused by %d, want %d", ev.Subject, ev.Cause, created)
		}
	}
}

func TestDamageIsUndoneAndBlamed(t *testing.T) {
	for name, tc := range map[string]struct {
		damage func(*looptest.World) event.Seq
		writes int
	}{
		"account deleted": {func(w *looptest.World) event.Seq { return w.Delete(account) }, 1},
		"CA deleted":      {func(w *looptest.World) event.Seq { return w.Delete(currentCA(w)) }, 1},
		"CA replaced":     {editCA(func(ca *corev1.ConfigMap) { ca.Data["ca.crt"] = "other" }), 1},
		"key added":       {editCA(func(ca *corev1.ConfigMap) { ca.Data["extra"] = "x" }), 1},
		"CA frozen wrong": {editCA(func(ca *corev1.ConfigMap) { ca.Data, ca.Immutable = nil, new(true) }), 2},
		"CA labelled":     {editCA(func(ca *corev1.ConfigMap) { ca.Labels = map[string]string{"a": "b"} }), 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := looptest.New(t, serviceaccount.New([]byte("PEM")))
			w.Put(team)
			w.Settle()
			damage := tc.damage(w)
			w.Settle()

			requireSupplied(t, w)
			if got := len(w.Since(damage)); got != tc.writes {
				t.Errorf("%d writes, want %d", got, tc.writes)
			}
			for _, ev := range w.Since(damage) {
				if ev.Root != damage || ev.Data.Reason == "" {
					t.Errorf("%s has root %d and reason %q, want root %d", ev.Type, ev.Root, ev.Data.Reason, damage)
				}
			}
		})
	}
}

func TestATerminatingNamespaceIsLeftToEmpty(t *testing.T) {
	w := looptest.New(t, serviceaccount.New([]byte("PEM")))
	w.Put(team)
	w.Settle()
	w.Delete(team)
	w.Delete(account)
	emptied := w.Delete(currentCA(w))
	w.Settle()
	if got := w.Since(emptied); len(got) > 0 {
		t.Errorf("%s was made again", got[0].Subject)
	}
}
