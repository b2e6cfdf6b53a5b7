package cluster_test

import (
	"slices"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
	"wake/schemas/report"
)

const (
	usagePath      = "/apis/metrics.k8s.io/v1beta1/"
	autoscalerInV1 = `{"apiVersion": "autoscaling/v1", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"},
		"spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "minReplicas": 2, "maxReplicas": 5, "targetCPUUtilizationPercentage": 70}}`
)

func TestAnAutoscalerIsOneObjectInBothVersions(t *testing.T) {
	s, ctx := clustertest.Up(t, func(o *cluster.Options) { o.Disable = []string{"autoscaling"} }), t.Context()
	older, newer := s.AutoscalingV1().HorizontalPodAutoscalers("default"), s.AutoscalingV2().HorizontalPodAutoscalers("default")
	watch := get(older.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=web"}))
	defer watch.Stop()
	get(older.Patch(ctx, "web", types.ApplyPatchType, []byte(autoscalerInV1), metav1.PatchOptions{FieldManager: "chart"}))
	if seen := (<-watch.ResultChan()).Object.(*autoscalingv1.HorizontalPodAutoscaler); *seen.Spec.TargetCPUUtilizationPercentage != 70 || seen.Annotations != nil {
		t.Errorf("a watch saw %+v", seen)
	}

	a := get(newer.Get(ctx, "web", metav1.GetOptions{}))
	memory := a.Spec.Metrics[0].DeepCopy()
	memory.Resource.Name = corev1.ResourceMemory
	a.Spec.Metrics, a.Spec.Behavior, a.Spec.MaxReplicas = slices.Insert(a.Spec.Metrics, 0, *memory), &autoscalingv2.HorizontalPodAutoscalerBehavior{}, 6
	get(newer.Update(ctx, a, metav1.UpdateOptions{}))
	if _, err := older.Patch(ctx, "web", types.ApplyPatchType, []byte(autoscalerInV1), metav1.PatchOptions{FieldManager: "chart"}); !apierrors.IsConflict(err) {
		t.Errorf("applying over a field that another version took: %v", err)
	}

	listed := &get(older.List(ctx, metav1.ListOptions{})).Items[0]
	listed.Spec.TargetCPUUtilizationPercentage = new(int32(30))
	get(older.Update(ctx, listed, metav1.UpdateOptions{}))
	get(older.Patch(ctx, "web", types.StrategicMergePatchType, []byte(`{"spec": {"maxReplicas": 7}}`), metav1.PatchOptions{}))
	get(older.Patch(ctx, "web", types.MergePatchType, []byte(`{"status": {"currentReplicas": 4}}`), metav1.PatchOptions{}, "status"))
	a = get(newer.Get(ctx, "web", metav1.GetOptions{}))
	if m := a.Spec.Metrics; len(m) != 2 || *m[0].Resource.Target.AverageUtilization != 70 || *m[1].Resource.Target.AverageUtilization != 30 ||
		a.Spec.Behavior == nil || a.Spec.MaxReplicas != 7 || a.Status.CurrentReplicas != 4 || len(a.Status.Conditions) > 0 || len(a.Annotations) > 0 {
		t.Errorf("writes in v1 left %+v", a)
	}
	get(0, older.Delete(ctx, "web", metav1.DeleteOptions{}))
}

func TestAnAutoscalersStepIsPlannedExplainedAndMadeAgain(t *testing.T) {
	s, ctx := clustertest.UpWithNode(t), t.Context()
	get(s.AppsV1().Deployments("default").Create(ctx, clustertest.Deployment("web", "web:1", 1), metav1.CreateOptions{}))
	s.RolledOut("default", "web")
	if plan := get(planOf(t, s, "", autoscalerInV1)); len(plan.Pods) != 1 {
		t.Errorf("the plan is %+v", plan)
	}
	get(s.AutoscalingV1().HorizontalPodAutoscalers("default").Patch(ctx, "web", types.ApplyPatchType, []byte(autoscalerInV1), metav1.PatchOptions{FieldManager: "test"}))
	s.Until("a step", func() bool {
		return *get(s.AppsV1().Deployments("default").Get(ctx, "web", metav1.GetOptions{})).Spec.Replicas == 2
	})
	// An edit has it look again at once, and find that the pods request nothing.
	get(s.AutoscalingV2().HorizontalPodAutoscalers("default").Patch(ctx, "web", types.MergePatchType, []byte(`{"spec": {"maxReplicas": 6}}`), metav1.PatchOptions{}))
	var why *report.Why
	s.Until("a finding", func() bool {
		why = get(s.Client("", "").Why(ctx, "deployment/web", 0))
		return slices.ContainsFunc(why.Findings, func(f report.Finding) bool { return strings.Contains(f.Cause, "missing request for cpu") })
	})
	if len(why.Chain) != 2 || !strings.Contains(why.Chain[1].Event.Data.Reason, "hpa/web scales deployment/web from 1 to 2") {
		t.Errorf("the chain is %+v", why.Chain)
	}
	get(0, s.Client("", "").CheckLog(ctx, "", func(v report.Verdict) error {
		if v.Reactor == "autoscaler" && !v.Same {
			t.Errorf("%+v", v)
		}
		return nil
	}))
}

func TestUsageIsServedToViewersAndOnlyOfThePresent(t *testing.T) {
	s := clustertest.UpWithNode(t)
	ask := func(user, path string) error {
		client := get(kubernetes.NewForConfig(get(s.Flags(user, "").ToRESTConfig())))
		return client.RESTClient().Get().RequestURI(path).Do(t.Context()).Error()
	}
	const pods = usagePath + "namespaces/default/pods"
	bindRole(t, s, "view", "vera")
	s.Until("a viewer's answer", func() bool { return ask("vera", pods+"?fieldSelector=spec.nodeName%3Dn1") == nil })
	for path, is := range map[string]func(error) bool{
		usagePath + "nodes/n1":            apierrors.IsNotFound, // it has no agent
		pods + "?watch=1":                 apierrors.IsMethodNotSupported,
		pods + "?fieldSelector=other%3D1": apierrors.IsBadRequest,
		"/at/" + s.Head() + pods:          apierrors.IsBadRequest,
	} {
		if err := ask("", path); !is(err) {
			t.Errorf("%s: %v", path, err)
		}
	}
	if err := ask("nobody", pods); !apierrors.IsForbidden(err) {
		t.Errorf("without a role: %v", err)
	}

	s.Stop()
	s.Options.Disable = []string{"metrics"}
	s.Start()
	for _, path := range []string{usagePath, pods} {
		if err := ask("", path); !apierrors.IsNotFound(err) {
			t.Errorf("%s, though disabled: %v", path, err)
		}
	}
}
