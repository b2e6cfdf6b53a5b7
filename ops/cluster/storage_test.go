package cluster_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/ops/client"
	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
	"wake/schemas/apps"
	"wake/schemas/core"
)

func newClaim(t *testing.T, s *clustertest.Server, spec string) *corev1.PersistentVolumeClaim {
	pvc := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{GenerateName: "data-"}}
	get(0, yaml.Unmarshal([]byte("{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, "+spec+"}"), &pvc.Spec))
	return get(s.CoreV1().PersistentVolumeClaims("default").Create(t.Context(), pvc, metav1.CreateOptions{}))
}

func TestOnlyAClaimThatLeavesItsClassOpenGetsTheDefault(t *testing.T) {
	s := clustertest.Up(t)
	s.Until("the class", func() bool {
		return len(get(s.StorageV1().StorageClasses().List(t.Context(), metav1.ListOptions{})).Items) == 1
	})
	for spec, want := range map[string]string{"": "wake", `storageClassName: ""`: "", "storageClassName: fast": "fast"} {
		if got := core.ClaimClass(newClaim(t, s, spec)); got != want {
			t.Errorf("a claim with {%s} has the class %q", spec, got)
		}
	}

	s = clustertest.Up(t, func(o *cluster.Options) { o.Disable = []string{"local-storage"} })
	if class := newClaim(t, s, "").Spec.StorageClassName; class != nil {
		t.Errorf("with no local storage, a claim has the class %q", *class)
	}
}

func TestARestoredClaimWhoseVolumeWasDeletedStartsAfresh(t *testing.T) {
	s, ctx := sets{clustertest.UpWithNode(t), t, apps.StatefulSets.Kind}, t.Context()
	s.create(claimsOfDB)
	s.await("v1 completed")
	good, claims := s.Head(), s.CoreV1().PersistentVolumeClaims("default")
	volume := get(claims.Get(ctx, "data-db-0", metav1.GetOptions{})).Spec.VolumeName
	get(0, claims.Delete(ctx, "data-db-0", metav1.DeleteOptions{}))
	get(0, s.AppsV1().StatefulSets("default").Delete(ctx, "db", metav1.DeleteOptions{}))
	s.Until("a volume that waits to be erased", func() bool {
		return s.AtRest() && core.Condemned(get(s.CoreV1().PersistentVolumes().Get(ctx, volume, metav1.GetOptions{})))
	})
	checkRestoration(t, get(s.Client("", "").Restore(ctx, client.RestoreQuery{Target: "ns/default", To: good})), true, "gets a new and empty one")
	s.await("v1 completed")
}
