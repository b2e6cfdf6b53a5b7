package disruption_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/disruption"
	"wake/reactors/loop/looptest"
	"wake/schemas/apps"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/policy"
)

func object[T kind.Object](obj T, name, spec string) T {
	text := fmt.Sprintf("{metadata: {namespace: shop, name: %s, labels: {app: %[1]s}}, spec: {%s}}", name, spec)
	if err := yaml.UnmarshalStrict([]byte(text), obj); err != nil {
		panic(err)
	}
	return obj
}

// controlled gives obj a controller that is in the world.
func controlled[T kind.Object](w *looptest.World, obj T, k *kind.Kind, name string) T {
	obj.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(w.View.Lookup(k.Subject("shop", name)).Object, k.GVK)})
	return obj
}

// shop has ready pods: three of a Deployment of four, split over two ReplicaSets; one of a StatefulSet of two;
// one of a ReplicaSet of its own; one of a DaemonSet; and one with no controller.
func shop(t *testing.T) *looptest.World {
	w := looptest.New(t, disruption.New())
	w.Put(object(&appsv1.Deployment{}, "web", "replicas: 4"))
	w.Put(controlled(w, object(&appsv1.ReplicaSet{}, "web-1", "replicas: 2"), apps.Deployments.Kind, "web"))
	w.Put(controlled(w, object(&appsv1.ReplicaSet{}, "web-2", "replicas: 3"), apps.Deployments.Kind, "web"))
	w.Put(object(&appsv1.StatefulSet{}, "db", "replicas: 2"))
	w.Put(object(&appsv1.ReplicaSet{}, "cache", "replicas: 1"))
	w.Put(object(&appsv1.DaemonSet{}, "agent", ""))
	for i, p := range []struct {
		app, owner string
		kind       *kind.Kind
	}{
		{"web", "web-1", apps.ReplicaSets.Kind}, {"web", "web-1", apps.ReplicaSets.Kind}, {"web", "web-2", apps.ReplicaSets.Kind},
		{"db", "db", apps.StatefulSets.Kind}, {"cache", "cache", apps.ReplicaSets.Kind}, {"agent", "agent", apps.DaemonSets.Kind}, {app: "bare"},
	} {
		pod := object(&corev1.Pod{}, p.app, "")
		if pod.Name = fmt.Sprint("p", i); p.kind != nil {
			controlled(w, pod, p.kind, p.owner)
		}
		w.Put(pod)
		w.SetReady(pod, true)
	}
	return w
}

func over(apps string) string {
	return ", selector: {matchExpressions: [{key: app, operator: In, values: [" + apps + "]}]}"
}

func status(w *looptest.World) string {
	b, _ := view.Get(w.View, policy.PodDisruptionBudgets, "shop", "b")
	s := b.Object.Status
	return fmt.Sprintf("%d/%d of %d, %d %s", s.CurrentHealthy, s.DesiredHealthy, s.ExpectedPods, s.DisruptionsAllowed, s.Conditions[0].Reason)
}

func TestWhatABudgetAllows(t *testing.T) {
	w := shop(t)
	for spec, want := range map[string]string{
		"minAvailable: 2" + over("web"):                "3/2 of 3, 1 SufficientPods",
		"minAvailable: 51%" + over("web"):              "3/3 of 4, 0 InsufficientPods",
		"maxUnavailable: 1" + over("web"):              "3/3 of 4, 0 InsufficientPods",
		"maxUnavailable: 30%" + over("web, db, cache"): "5/4 of 7, 1 SufficientPods",
		"maxUnavailable: 9" + over("db"):               "1/0 of 2, 1 SufficientPods",
		"maxUnavailable: 1" + over("bare"):             "1/0 of 0, 0 InsufficientPods",
		"maxUnavailable: 1" + over("web, agent"):       "4/0 of 0, 0 SyncFailed",
		"minAvailable: 1, selector: {}":                "7/1 of 7, 6 SufficientPods",
		"minAvailable: 1":                              "0/1 of 0, 0 InsufficientPods",
	} {
		w.Put(object(&policyv1.PodDisruptionBudget{}, "b", spec))
		if w.Settle(); status(w) != want {
			t.Errorf("%s: got %s, want %s", spec, status(w), want)
		}
	}
}

func TestTheStatusFollowsPodsAndWorkloads(t *testing.T) {
	w := shop(t)
	expect := func(cause event.Seq, want string) {
		t.Helper()
		w.Settle()
		if last := w.Event(w.View.Seq()); status(w) != want || last.Cause != cause {
			t.Errorf("%s, caused by %d; want %s, caused by %d", status(w), last.Cause, want, cause)
		}
	}
	pods := w.Pods()
	expect(w.Put(object(&policyv1.PodDisruptionBudget{}, "b", "maxUnavailable: 2"+over("web"))), "3/2 of 4, 1 SufficientPods")
	expect(w.Put(object(&appsv1.Deployment{}, "web", "replicas: 3")), "3/1 of 3, 2 SufficientPods")
	expect(w.SetReady(pods[0], false), "2/1 of 3, 1 SufficientPods")
	expect(w.Delete(pods[1]), "1/1 of 3, 0 InsufficientPods")
	expect(w.Remove(pods[2]), "0/1 of 3, 0 InsufficientPods")
}
