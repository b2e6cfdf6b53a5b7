package loop_test

import (
	"errors"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/kind"
)

func TestWhatMayEndARefusalCutsTheBackOffShort(t *testing.T) {
	meta := metav1.ObjectMeta{Namespace: "shop", Name: "a"}
	maker := loop.Reactor{
		Name: "maker",
		Keys: func(_ *view.View, c view.Change) []loop.Key {
			if c.Kind == core.ConfigMaps.Kind {
				return []loop.Key{c.Subject}
			}
			return nil
		},
		Decide: func(loop.Input) loop.Decision {
			return loop.Decision{Changes: []loop.Change{loop.Create(core.Pods, &corev1.Pod{ObjectMeta: meta})}}
		},
	}
	quota := func(hard, used string) *corev1.ResourceQuota {
		return &corev1.ResourceQuota{
			ObjectMeta: meta, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse(hard)}},
			Status: corev1.ResourceQuotaStatus{Used: corev1.ResourceList{"pods": resource.MustParse(used)}},
		}
	}
	webhooks := func(name, hook string) kind.Object {
		return &admissionregistrationv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Webhooks: []admissionregistrationv1.ValidatingWebhook{{Name: hook}},
		}
	}
	for name, tc := range map[string]struct {
		put   kind.Object
		wakes bool
	}{
		"a raised quota":            {quota("3", "2"), true},
		"room in the quota":         {quota("2", "1"), true},
		"a charge to the quota":     {quota("2", "3"), false},
		"a new LimitRange":          {&corev1.LimitRange{ObjectMeta: meta}, true},
		"a new ServiceAccount":      {&corev1.ServiceAccount{ObjectMeta: meta}, true},
		"one in another namespace":  {&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "a"}}, false},
		"a new PriorityClass":       {&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, true},
		"a label on the namespace":  {&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"a": "b"}}}, true},
		"an edited webhook":         {webhooks("a", "new"), true},
		"a further webhook":         {webhooks("b", "new"), false},
		"something of another kind": {&corev1.Secret{ObjectMeta: meta}, false},
	} {
		w := looptest.New(t, maker)
		w.Refuse = func(loop.Change) error { return errors.New("no") }
		w.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}})
		w.Put(quota("2", "2"))
		w.Put(webhooks("a", "old"))
		w.Put(&corev1.ConfigMap{ObjectMeta: meta})
		w.Settle()
		if w.Put(tc.put); w.Due() > 0 != tc.wakes {
			t.Errorf("%s: woken: %t", name, !tc.wakes)
		}
	}
}
