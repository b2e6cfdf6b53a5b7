package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/cluster/clustertest"
	"wake/schemas/apps"
)

// upWithDB runs a StatefulSet of two pods, each of which gives its name to its replacement.
func upWithDB(t *testing.T) *server {
	s := sets{clustertest.UpWithNode(t), t, apps.StatefulSets.Kind}
	s.create("replicas: 2")
	s.await("v1 completed")
	return &server{s.Server, t}
}

func TestAPlanTellsAPodFromItsNamesake(t *testing.T) {
	s := upWithDB(t)
	for containers, want := range map[string][]string{
		"image: v2": {"stops db-1", "starts db-1", "stops db-0", "starts db-0"},
		"image: v2, resources: {requests: {cpu: 999}}": {"stops db-1", "pending db-1"},
	} {
		spec := strings.Replace(setOfDB, "image: v1", containers, 1)
		plan := get(planOf(t, s.Server, "", "---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {"+spec+"}}"))
		var fates []string
		for _, pod := range plan.Pods {
			fates = append(fates, fmt.Sprint(pod.Fate, " ", pod.Subject.Name))
		}
		if !slices.Equal(fates, want) || plan.Fails() != slices.Contains(want, "pending db-1") {
			t.Errorf("%s: the plan has %q and fails: %v, want %q", containers, fates, plan.Fails(), want)
		}
	}
}

func TestWhyTellsAPodFromItsEvictedNamesake(t *testing.T) {
	s, ctx := upWithDB(t), t.Context()
	pods := s.As("bob").CoreV1().Pods("default")
	first := get(pods.Get(ctx, "db-1", metav1.GetOptions{}))
	get(0, pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: named("db-1")}))
	s.Until("its replacement", func() bool {
		pod, err := pods.Get(ctx, "db-1", metav1.GetOptions{})
		return err == nil && pod.UID != first.UID
	})
	s.wantWhy("", "pod/db-1", "because bob evicted the one before it.", "because bob evicted it.")
}
