package quota_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/loop/looptest"
	"wake/reactors/quota"
	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

func object[T kind.Object](obj T, name, spec string) T {
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {namespace: shop, name: %s}, spec: {%s}}", name, spec), obj); err != nil {
		panic(err)
	}
	return obj
}

func pod(name, resources, more string) *corev1.Pod {
	return object(&corev1.Pod{}, name, "nodeName: n1, containers: [{name: c, resources: {"+resources+"}}], "+more)
}

// bounding is a quota of 100 of each of those names.
func bounding(names, more string) *corev1.ResourceQuota {
	return object(&corev1.ResourceQuota{}, "team", "hard: {"+strings.ReplaceAll(names, " ", ": 100, ")+": 100}, "+more)
}

func used(w *looptest.World) string {
	q, _ := view.Get(w.View, core.ResourceQuotas, "shop", "team")
	var parts []string
	for _, name := range check.Keys(q.Object.Status.Used) {
		parts = append(parts, fmt.Sprintf("%s=%s", name, new(q.Object.Status.Used[name])))
	}
	return strings.Join(parts, " ")
}

func TestWhatIsCounted(t *testing.T) {
	w := looptest.New(t, quota.New())
	done := pod("done", "requests: {cpu: 8}", "")
	done.Status.Phase = corev1.PodSucceeded
	foreign := pod("foreign", "requests: {cpu: 8}", "")
	foreign.Namespace = "other"
	for _, obj := range []kind.Object{
		done, foreign,
		pod("plain", "", "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, namespaces: [b]}]}}"),
		pod("brief", "requests: {cpu: 100m}, limits: {memory: 1Gi, example.com/gpu: 2}", "activeDeadlineSeconds: 9, priorityClassName: high"),
		pod("staged", "requests: {cpu: 200m}", "initContainers: [{name: i, resources: {requests: {cpu: 1}}}], overhead: {cpu: 50m}, priorityClassName: low"),
		object(&corev1.Service{}, "inner", "ports: [{port: 1}]"),
		object(&corev1.Service{}, "outer", "type: NodePort, ports: [{port: 1}, {port: 2}]"),
		object(&corev1.Service{}, "direct", "type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 1}, {port: 2, nodePort: 30000}]"),
		object(&corev1.PersistentVolumeClaim{}, "gold", "storageClassName: gold, resources: {requests: {storage: 2Gi}}"),
		object(&corev1.PersistentVolumeClaim{}, "any", "volumeAttributesClassName: fast, resources: {requests: {storage: 1Gi}}"),
	} {
		w.Put(obj)
	}
	selector := func(expression string) string { return "scopeSelector: {matchExpressions: [{" + expression + "}]}" }
	const gold = "gold.storageclass.storage.k8s.io/"
	for _, tc := range []struct{ names, scopes, want string }{
		{"pods count/pods", "", "count/pods=4 pods=3"},
		{"cpu requests.memory limits.memory limits.cpu", "", "cpu=1150m limits.cpu=0 limits.memory=1Gi requests.memory=1Gi"},
		{"requests.example.com/gpu limits.example.com/gpu example.com/gpu", "", "requests.example.com/gpu=2"},
		{"services services.nodeports services.loadbalancers", "", "services=3 services.loadbalancers=1 services.nodeports=3"},
		{"persistentvolumeclaims requests.storage " + gold + "requests.storage", "", gold + "requests.storage=2Gi persistentvolumeclaims=2 requests.storage=3Gi"},
		{"resourcequotas secrets count/deployments.apps count/nodes count/unknown.example.com", "", "count/deployments.apps=0 resourcequotas=1 secrets=0"},
		{"pods", "scopes: [BestEffort]", "pods=1"},
		{"pods cpu", "scopes: [NotBestEffort, NotTerminating]", "cpu=1050m pods=1"},
		{"cpu count/services", "scopes: [Terminating]", "count/services=0 cpu=100m"},
		{"pods", "scopes: [CrossNamespacePodAffinity]", "pods=1"},
		{"pods", "scopes: [PriorityClass]", "pods=2"},
		{"cpu", selector("scopeName: PriorityClass, operator: In, values: [high]"), "cpu=100m"},
		{"pods", selector("scopeName: PriorityClass, operator: NotIn, values: [high]"), "pods=2"},
		{"pods", selector("scopeName: PriorityClass, operator: DoesNotExist"), "pods=1"},
		{"requests.storage", selector("scopeName: VolumeAttributesClass, operator: In, values: [fast]"), "requests.storage=1Gi"},
	} {
		w.Put(bounding(tc.names, tc.scopes))
		if w.Settle(); used(w) != tc.want {
			t.Errorf("%s with %q: got %s, want %s", tc.names, tc.scopes, used(w), tc.want)
		}
	}
}

func TestRoomIsGivenBackInAnswerToWhatFreedIt(t *testing.T) {
	w := looptest.New(t, quota.New())
	for _, name := range []string{"failing", "leaving", "lost"} {
		w.Put(pod(name, "", ""))
	}
	expect := func(cause event.Seq, want string) {
		t.Helper()
		w.Settle()
		if last := w.Event(w.View.Seq()); used(w) != want || last.Cause != cause || last.Type != event.TypePrefix+event.QuotaCounted {
			t.Errorf("%s after %s caused by %d; want %s, caused by %d", used(w), last.Type, last.Cause, want, cause)
		}
	}
	expect(w.Put(bounding("pods", "")), "pods=3")

	pods := w.Pods()
	pods[0].Status.Phase = corev1.PodFailed
	expect(w.Put(pods[0]), "pods=2")
	expect(w.Remove(pods[1]), "pods=1")

	deletion := w.Delete(pods[2])
	if w.Settle(); w.View.Seq() != deletion {
		t.Errorf("a pod that may still run was written off: %s", used(w))
	}
	w.Advance(2 * corev1.DefaultTerminationGracePeriodSeconds * time.Second)
	expect(deletion, "pods=0")
}

func TestAQuotaOnCPUOrMemoryNeedsEveryContainerToDeclareIt(t *testing.T) {
	p := pod("p", "requests: {cpu: 1}", "initContainers: [{name: i}]")
	if got, want := quota.Undeclared(bounding("cpu limits.memory requests.ephemeral-storage", ""), p), "cpu for: i; limits.memory for: c,i"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := quota.Undeclared(bounding("cpu", "scopes: [Terminating]"), p); got != "" {
		t.Errorf("a pod out of scope lacks %s", got)
	}
}
