package cluster_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/core"
)

func TestAnEvictionIsOneDeletionThatSaysWhy(t *testing.T) {
	s := upStage(t)
	pods := s.CoreV1().Pods("default")
	create := func(name, node string) *corev1.Pod {
		spec := corev1.PodSpec{NodeName: node, SchedulerName: "none", Containers: []corev1.Container{{Name: "main", Image: "web"}}}
		return get(pods.Create(t.Context(), &corev1.Pod{ObjectMeta: named(name), Spec: spec}, metav1.CreateOptions{}))
	}
	evict := func(name string, options *metav1.DeleteOptions) error {
		return pods.EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: named(name), DeleteOptions: options})
	}
	pod := create("placed", "n2")
	for what, met := range map[string]bool{
		"a missing pod":    apierrors.IsNotFound(evict("missing", nil)),
		"another uid":      apierrors.IsConflict(evict("placed", metav1.NewPreconditionDeleteOptions("other"))),
		"an older version": apierrors.IsConflict(evict("placed", metav1.NewRVDeletionPrecondition("1"))),
		"a bad option":     apierrors.IsInvalid(evict("placed", &metav1.DeleteOptions{DryRun: []string{"Some"}})),
		"a dry run":        evict("placed", &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) == nil,
	} {
		if !met || get(pods.Get(t.Context(), "placed", metav1.GetOptions{})).ResourceVersion != pod.ResourceVersion {
			t.Errorf("%s got the wrong answer, or changed the pod", what)
		}
	}

	options := metav1.NewRVDeletionPrecondition(pod.ResourceVersion)
	options.GracePeriodSeconds = new(int64(7))
	if err := evict("placed", options); err != nil {
		t.Fatal(err)
	}
	pod = get(pods.Get(t.Context(), "placed", metav1.GetOptions{}))
	if grace := pod.DeletionGracePeriodSeconds; grace == nil || *grace != 7 || core.PodCondition(&pod.Status, corev1.DisruptionTarget) == nil {
		t.Errorf("the evicted pod is %+v", pod)
	}

	create("waiting", "")
	if err := evict("waiting", nil); err != nil || !apierrors.IsNotFound(errorOf(pods.Get(t.Context(), "waiting", metav1.GetOptions{}))) {
		t.Errorf("a pod with no node did not go at once: %v", err)
	}
}
