package cluster_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"

	"wake/ops/cluster/clustertest"
	"wake/schemas/core"
)

// governed is a cluster with a node, whose default namespace a test puts under some policy.
type governed struct {
	*server
	*testing.T
}

func upGoverned(t *testing.T) governed {
	return governed{&server{Server: clustertest.UpWithNode(t), t: t}, t}
}

func barePod(name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "web"}}}}
}

func (g governed) createPod(pod *corev1.Pod) (*corev1.Pod, error) {
	return g.CoreV1().Pods("default").Create(g.Context(), pod, metav1.CreateOptions{})
}

func (g governed) podsNow() []corev1.Pod {
	return get(g.CoreV1().Pods("default").List(g.Context(), metav1.ListOptions{})).Items
}

func (g governed) limit(name corev1.ResourceName, most string) {
	hard := corev1.ResourceList{name: resource.MustParse(most)}
	get(g.CoreV1().ResourceQuotas("default").Create(g.Context(),
		&corev1.ResourceQuota{ObjectMeta: named("team"), Spec: corev1.ResourceQuotaSpec{Hard: hard}}, metav1.CreateOptions{}))
}

func (g governed) used(name corev1.ResourceName) int64 {
	return new(get(g.CoreV1().ResourceQuotas("default").Get(g.Context(), "team", metav1.GetOptions{})).Status.Used[name]).Value()
}

func (g governed) refuses(err error, phrase string) {
	g.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		g.Errorf("got %v, want a refusal with %q", err, phrase)
	}
}

// race makes n calls at once, and counts those that succeed. The others must fail in the expected way.
func (g governed) race(n int, expected func(error) bool, call func(i int) error) (succeeded int) {
	errs := make([]error, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { errs[i] = call(i) })
	}
	calls.Wait()
	for _, err := range errs {
		if err == nil {
			succeeded++
		} else if !expected(err) {
			g.Error(err)
		}
	}
	return succeeded
}

func TestAQuotaIsExactUnderConcurrentWrites(t *testing.T) {
	g := upGoverned(t)
	const most = 20
	g.limit(corev1.ResourcePods, fmt.Sprint(most))
	watch := get(g.CoreV1().Pods("default").Watch(t.Context(), metav1.ListOptions{ResourceVersion: g.Head()}))
	defer watch.Stop()

	created := g.race(3*most, apierrors.IsForbidden, func(i int) error { return errorOf(g.createPod(barePod(fmt.Sprint("first-", i)))) })
	if used := g.used(corev1.ResourcePods); created != most || used != most {
		t.Fatalf("%d pods were created, and the quota says %d; want %d", created, used, most)
	}

	// Now users and the batches of three ReplicaSets compete for the room that deletions free.
	first := g.podsNow()
	for _, name := range []string{"a", "b", "c"} {
		get(g.AppsV1().Deployments("default").Create(t.Context(), clustertest.Deployment(name, "web", most), metav1.CreateOptions{}))
	}
	g.race(2*most, apierrors.IsForbidden, func(i int) error {
		if i%2 == 0 {
			return g.CoreV1().Pods("default").Delete(t.Context(), first[i/2].Name, *metav1.NewDeleteOptions(0))
		}
		return errorOf(g.createPod(barePod(fmt.Sprint("second-", i))))
	})
	for live, deleted := 0, 0; live < most || deleted < most; {
		switch (<-watch.ResultChan()).Type {
		case "ADDED":
			live++
		case "DELETED":
			live, deleted = live-1, deleted+1
		case "":
			t.Fatal("the watch ended")
		}
		if live > most {
			t.Fatalf("%d pods existed at once", live)
		}
	}
	g.Until("the quota at its limit", func() bool { return g.used(corev1.ResourcePods) == most && len(g.podsNow()) == most })
}

func TestOnlyAWriteThatIsStoredIsCharged(t *testing.T) {
	g := upGoverned(t)
	g.limit(corev1.ResourceServicesNodePorts, "1")
	services := g.CoreV1().Services("default")
	create := func(name string, kind corev1.ServiceType, dryRun ...string) error {
		svc := &corev1.Service{ObjectMeta: named(name), Spec: corev1.ServiceSpec{Type: kind, Ports: []corev1.ServicePort{{Port: 80}}}}
		return errorOf(services.Create(t.Context(), svc, metav1.CreateOptions{DryRun: dryRun}))
	}
	get(0, create("a", corev1.ServiceTypeClusterIP))
	get(0, create("b", corev1.ServiceTypeNodePort, metav1.DryRunAll))
	g.refuses(create("a", corev1.ServiceTypeNodePort), "already exists")
	if used := g.used(corev1.ResourceServicesNodePorts); used != 0 {
		t.Errorf("a dry run and a duplicate took %d", used)
	}
	get(services.Patch(t.Context(), "a", types.MergePatchType, []byte(`{"spec":{"type":"NodePort"}}`), metav1.PatchOptions{}))
	g.refuses(create("b", corev1.ServiceTypeNodePort, metav1.DryRunAll),
		"exceeded quota: team, requested: services.nodeports=1, used: services.nodeports=1, limited: services.nodeports=1")
	get(0, services.Delete(t.Context(), "a", metav1.DeleteOptions{}))
	get(0, create("b", corev1.ServiceTypeNodePort))
}

func TestPlanAndWhyNameTheQuotaThatRefusesAPod(t *testing.T) {
	g := upGoverned(t)
	g.limit(corev1.ResourcePods, "5")
	plan := get(planOf(t, g.Server, "", workload("web", "replicas: 9", "containers: [{name: main, image: web}]")))
	if len(plan.Pods) != 5 || len(plan.Problems) != 1 || !strings.Contains(plan.Problems[0].Message, "exceeded quota: team") {
		t.Errorf("the plan has %d pods, and the problems %v", len(plan.Pods), plan.Problems)
	}

	get(g.AppsV1().Deployments("default").Create(t.Context(), clustertest.Deployment("web", "web", 9), metav1.CreateOptions{}))
	g.Until("only the refusal", func() bool {
		findings := g.why("", "deployment/web").Findings
		return len(findings) == 1 && strings.Contains(findings[0].Cause, "exceeded quota: team")
	})
	get(g.CoreV1().ResourceQuotas("default").Patch(t.Context(), "team", types.MergePatchType, []byte(`{"spec":{"hard":{"pods":"9"}}}`), metav1.PatchOptions{}))
	g.RolledOut("default", "web")
}

func TestQuotasAndBudgetsCountCustomResources(t *testing.T) {
	g := upGoverned(t)
	post := func(path, manifest string) ([]byte, error) {
		result := g.RESTClient().Post().AbsPath(path).SetHeader("Content-Type", "application/yaml").Body([]byte(manifest)).Do(t.Context())
		body, _ := result.Raw()
		return body, result.Error()
	}
	const counted = "count/herds.example.com"
	g.limit(counted, "1")
	get(post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: herds.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: herds, kind: Herd}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
       subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}}`))
	herd := func(name string) ([]byte, error) {
		return post("/apis/example.com/v1/namespaces/default/herds", "apiVersion: example.com/v1\nkind: Herd\nspec: {size: 4}\nmetadata: {name: "+name+"}")
	}
	var owner metav1.PartialObjectMetadata
	g.Until("the first herd", func() bool {
		body, err := herd("first")
		return err == nil && json.Unmarshal(body, &owner) == nil
	})
	g.refuses(errorOf(herd("second")), "exceeded quota: team, requested: "+counted+"=1")

	pod := barePod("member")
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&owner, owner.GroupVersionKind())}
	get(g.createPod(pod))
	g.protect("all", intstr.FromString("50%"))
	g.Until("a budget of half the herd", func() bool { return g.budget().ExpectedPods == 4 && g.budget().DesiredHealthy == 2 })

	get(0, g.RESTClient().Delete().AbsPath("/apis/example.com/v1/namespaces/default/herds/first").Do(t.Context()).Error())
	g.Until("the herd given back", func() bool { return g.used(counted) == 0 })
}

func (g governed) budget() policyv1.PodDisruptionBudgetStatus {
	return get(g.PolicyV1().PodDisruptionBudgets("default").Get(g.Context(), "all", metav1.GetOptions{})).Status
}

func (g governed) evict(name string, dryRun ...string) error {
	return g.CoreV1().Pods("default").EvictV1(g.Context(), &policyv1.Eviction{ObjectMeta: named(name), DeleteOptions: &metav1.DeleteOptions{DryRun: dryRun}})
}

func (g governed) protect(name string, minAvailable intstr.IntOrString) {
	spec := policyv1.PodDisruptionBudgetSpec{MinAvailable: &minAvailable, Selector: &metav1.LabelSelector{}}
	get(g.PolicyV1().PodDisruptionBudgets("default").Create(g.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: named(name), Spec: spec}, metav1.CreateOptions{}))
}

func (g governed) runPods(n int) {
	for i := range n {
		get(g.createPod(barePod(fmt.Sprint("p", i))))
	}
	g.Until("ready pods", func() bool {
		return !slices.ContainsFunc(g.podsNow(), func(p corev1.Pod) bool { return !core.PodReady(&p) })
	})
}

func TestABudgetIsExactUnderConcurrentEvictions(t *testing.T) {
	g := upGoverned(t)
	const pods, spare = 24, 5
	g.runPods(pods)
	g.protect("all", intstr.FromInt32(pods-spare))
	if n := g.race(pods, apierrors.IsTooManyRequests, func(i int) error { return g.evict(fmt.Sprint("p", i), metav1.DryRunAll) }); n != pods {
		t.Errorf("%d dry runs succeeded, of %d", n, pods)
	}
	if n := g.race(pods, apierrors.IsTooManyRequests, func(i int) error { return g.evict(fmt.Sprint("p", i)) }); n != spare {
		t.Errorf("%d pods were evicted, want %d", n, spare)
	}
	if status := g.budget(); status.CurrentHealthy != pods-spare || status.DisruptionsAllowed != 0 {
		t.Errorf("the budget says %+v", status)
	}
}

func TestWhenABudgetLetsAnUnhealthyPodGo(t *testing.T) {
	g := upGoverned(t)
	g.runPods(3)
	get(g.CoreV1().Pods("default").Patch(t.Context(), "p0", types.MergePatchType, []byte(`{"status":{"conditions":null}}`), metav1.PatchOptions{}, "status"))
	g.protect("all", intstr.FromInt32(2))
	respec := func(spec string) {
		get(g.PolicyV1().PodDisruptionBudgets("default").Patch(t.Context(), "all", types.MergePatchType, []byte(`{"spec":{`+spec+`}}`), metav1.PatchOptions{}))
	}
	if err := g.evict("p1"); !apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause) {
		t.Errorf("a healthy pod that is needed: %v", err)
	}
	get(0, g.evict("p0", metav1.DryRunAll))
	respec(`"minAvailable":3`)
	g.refuses(g.evict("p0"), "disruption budget")
	respec(`"unhealthyPodEvictionPolicy":"AlwaysAllow"`)
	get(0, g.evict("p0"))
	g.protect("another", intstr.FromInt32(0))
	g.refuses(g.evict("p1"), "more than one PodDisruptionBudget")
}

func TestPriorityClassesGivePodsTheirRank(t *testing.T) {
	g := upGoverned(t)
	classes := g.SchedulingV1().PriorityClasses()
	define := func(name string, value int32, global bool) error {
		return errorOf(classes.Create(t.Context(), &schedulingv1.PriorityClass{ObjectMeta: named(name), Value: value, GlobalDefault: global}, metav1.CreateOptions{}))
	}
	get(0, define("usual", 5, true))
	get(0, define("high", 9, false))
	g.refuses(define("rival", 6, true), "usual is already marked as default")
	g.refuses(classes.Delete(t.Context(), "system-node-critical", metav1.DeleteOptions{}), "cannot be deleted")

	whole := func(name, class string) *corev1.Pod {
		pod := barePod(name)
		pod.Spec.PriorityClassName, pod.Spec.Containers[0].Resources.Requests = class, corev1.ResourceList{"cpu": resource.MustParse("4")}
		return get(g.createPod(pod))
	}
	if spec := whole("victim", "").Spec; spec.PriorityClassName != "usual" || *spec.Priority != 5 {
		t.Errorf("a pod with no class got %s, %d", spec.PriorityClassName, *spec.Priority)
	}
	alone := func(name string) func() bool {
		return func() bool {
			pods := g.podsNow()
			return len(pods) == 1 && pods[0].Name == name && core.PodReady(&pods[0])
		}
	}
	g.Until("the victim", alone("victim"))
	whole("preemptor", "high")
	g.Until("the preemptor in its place", alone("preemptor"))
	g.wantWhy("", "pod/victim", "preempted by pod preemptor")
}

// heard collects the warnings that a client is given.
type heard []string

func (h *heard) HandleWarningHeader(_ int, _, text string) { *h = append(*h, text) }

func TestPodSecurityRefusesPodsAndWarnsOfTheRest(t *testing.T) {
	g := upGoverned(t)
	var warnings heard
	config := get(g.Flags("", "").ToRESTConfig())
	config.WarningHandler = &warnings
	client := get(kubernetes.NewForConfig(config))
	warned := func(phrase string) {
		t.Helper()
		if !strings.Contains(strings.Join(warnings, "\n"), phrase) {
			t.Errorf("no warning has %q: %q", phrase, warnings)
		}
	}
	enforce := func(level string) error {
		patch := fmt.Appendf(nil, `{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":%q}}}`, level)
		return errorOf(client.CoreV1().Namespaces().Patch(t.Context(), "default", types.MergePatchType, patch, metav1.PatchOptions{}))
	}
	g.runPods(1)
	if err := enforce("strict"); !apierrors.IsInvalid(err) {
		t.Errorf("an unknown level: %v", err)
	}
	get(0, enforce("restricted"))
	warned("p0: allowPrivilegeEscalation != false")
	g.refuses(errorOf(g.createPod(barePod("loose"))), `violates PodSecurity "restricted:latest"`)
	get(client.AppsV1().Deployments("default").Create(t.Context(), clustertest.Deployment("web", "web", 1), metav1.CreateOptions{}))
	warned(`would violate PodSecurity "restricted:latest"`)
	g.Until("the refusal", func() bool {
		findings := g.why("", "deployment/web").Findings
		return len(findings) > 0 && strings.Contains(findings[0].Cause, "violates PodSecurity")
	})

	get(0, enforce("baseline"))
	g.RolledOut("default", "web")
	get(g.CoreV1().Namespaces().Patch(t.Context(), "default", types.MergePatchType, []byte(`{"metadata":{"labels":{"pod-security.kubernetes.io/audit":"restricted"}}}`), metav1.PatchOptions{}))
	get(g.createPod(barePod("audited")))
	audited := get(g.RESTClient().Get().AbsPath("/wake/v1/events").Param("type", "PodCreated").Param("tail", "1").DoRaw(t.Context()))
	if !strings.Contains(string(audited), "pod-security.kubernetes.io/audit-violations") {
		t.Errorf("the violation is not on the pod's event: %s", audited)
	}
	debug := `{"spec":{"ephemeralContainers":[{"name":"debug","image":"tools","securityContext":{"privileged":true}}]}}`
	g.refuses(errorOf(g.CoreV1().Pods("default").Patch(t.Context(), "p0", types.StrategicMergePatchType, []byte(debug), metav1.PatchOptions{}, "ephemeralcontainers")),
		`violates PodSecurity "baseline:latest": privileged`)
}
