package cluster_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubectl/pkg/cmd/util"
	"k8s.io/kubectl/pkg/polymorphichelpers"
	"sigs.k8s.io/yaml"

	"wake/ops/client"
	"wake/ops/cluster/clustertest"
	"wake/ops/otlp"
	"wake/schemas/apps"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/report"
)

const (
	setOfDB    = "selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: web, image: v1}]}}"
	claimsOfDB = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
	diskSpec   = "{accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /disk}}"
)

// sets is a cluster on which pods start at once, and in which db is a workload of one kind.
type sets struct {
	*clustertest.Server
	t    *testing.T
	kind *kind.Kind
}

func (s sets) target() string { return s.kind.Plural + "/db" }

func (s sets) create(spec string) {
	manifest := fmt.Appendf(nil, "{apiVersion: apps/v1, kind: %s, metadata: {name: db}, spec: {%s, %s}}", s.kind.GVK.Kind, setOfDB, spec)
	get(s.AppsV1().RESTClient().Post().Namespace("default").Resource(s.kind.Plural).Body(get(yaml.YAMLToJSON(manifest))).DoRaw(s.t.Context()))
}

func (s sets) amend(user, spec string) {
	get(s.As(user).AppsV1().RESTClient().Patch(types.StrategicMergePatchType).Namespace("default").Resource(s.kind.Plural).Name("db").
		Body([]byte(`{"spec":{` + spec + `}}`)).DoRaw(s.t.Context()))
}

func (s sets) current() runtime.Object {
	return get(s.AppsV1().RESTClient().Get().Namespace("default").Resource(s.kind.Plural).Name("db").Do(s.t.Context()).Get())
}

// await waits until the reactors are at rest and the list of rollouts ends with want, as "revision author image outcome".
func (s sets) await(want string) {
	s.t.Helper()
	s.Until(want, func() bool {
		settled := s.AtRest()
		var lines []string
		for _, r := range get(s.Client("", "").Rollouts(s.t.Context(), s.target())) {
			lines = append(lines, fmt.Sprint(r.Revision, " ", r.Request.Actor, " ", r.Images[0], " ", r.Outcome))
		}
		return settled && strings.HasSuffix(strings.Join(lines, ", "), want)
	})
}

func TestTheRolloutsOfASetAreUndoneReplayedAndChecked(t *testing.T) {
	for k, spec := range map[*kind.Kind]string{apps.StatefulSets.Kind: "replicas: 1", apps.DaemonSets.Kind: "minReadySeconds: 0"} {
		t.Run(k.Plural, func(t *testing.T) {
			s, ctx := sets{clustertest.UpWithNode(t), t, k}, t.Context()
			s.create(spec)
			s.await("v1 completed")
			s.amend("bob", withImage("v2"))
			s.await("2 bob v2 completed")

			kubectl := get(polymorphichelpers.RollbackerFor(k.GVK.GroupKind(), s.As("carol")))
			mentions(t, get(kubectl.Rollback(s.current(), nil, 2, util.DryRunNone)), "skipped rollback")
			mentions(t, get(kubectl.Rollback(s.current(), nil, 0, util.DryRunNone)), "rolled back")
			s.await("2 bob v2 completed, 3 carol v1 completed")

			second := client.RolloutQuery{Target: s.target(), Revision: 2}
			r := get(s.Client("", "").Replay(ctx, second))
			if len(r.NewPods) != 1 || len(r.OldPods) != 1 || r.NewPods[0].Ready == 0 || r.OldPods[0].Deleted == 0 || !spentOn(r, report.StageStopping) {
				t.Errorf("revision 2 made %+v, deleted %+v and spent %+v", r.NewPods, r.OldPods, r.Spent)
			}
			if trace := string(get(json.Marshal(otlp.Rollout(r)))); strings.Count(trace, event.PodReady+`"`) != 1 {
				t.Errorf("the new pod's readiness is not once in %s", trace)
			}
			var checked []string
			get(0, s.Client("", "").CheckRollout(ctx, second, func(v report.Verdict) error {
				if checked = append(checked, v.Reactor); !v.Same && v.Reactor != "assumed" { // the stand-in for a node is not among the server's reactors
					t.Errorf("a decision does not repeat: %+v", v)
				}
				return nil
			}))
			if !slices.Contains(checked, strings.ToLower(k.GVK.Kind)) {
				t.Errorf("only the decisions of %v were checked", checked)
			}

			q := client.RestoreQuery{Target: s.target(), To: r.End.Event.String()}
			checkRestoration(t, get(s.Client("dave", "", "system:masters").Restore(ctx, q)), true, "image: v1 → v2")
			s.await("4 dave v2 completed")
			checkRestoration(t, get(s.Client("", "").Restore(ctx, q)), true, "unchanged db")
		})
	}
}

func TestAPartitionPausesARollout(t *testing.T) {
	s := sets{clustertest.UpWithNode(t), t, apps.StatefulSets.Kind}
	s.create("updateStrategy: {rollingUpdate: {partition: 1}}")
	s.await("v1 completed")
	scale := &autoscalingv1.Scale{ObjectMeta: named("db"), Spec: autoscalingv1.ScaleSpec{Replicas: 2}}
	get(s.AppsV1().StatefulSets("default").UpdateScale(t.Context(), "db", scale, metav1.UpdateOptions{}))
	s.Until("two pods", func() bool { return s.current().(*appsv1.StatefulSet).Status.ReadyReplicas == 2 })
	s.amend("bob", withImage("v2"))
	s.await("2 bob v2 paused")
	s.amend("carol", `"updateStrategy":{"rollingUpdate":{"partition":0}}`)
	s.await("2 bob v2 completed")
	if r := get(s.Client("", "").Replay(t.Context(), client.RolloutQuery{Target: s.target()})); len(r.NewPods) != 2 || !spentOn(r, report.StagePaused) {
		t.Errorf("it made %+v and spent %+v", r.NewPods, r.Spent)
	}
}

func TestAStatefulSetAndItsVolumeArePlannedAndRestored(t *testing.T) {
	s, ctx := sets{clustertest.UpWithNode(t), t, apps.StatefulSets.Kind}, t.Context()
	manifests := "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {" + setOfDB + ", " + claimsOfDB + "}}"
	byHand := strings.Replace(manifests, "accessModes", `storageClassName: "", accessModes`, 1)
	withDisk := byHand + "\n---\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: " + diskSpec + "}"
	for manifests, want := range map[string]string{manifests: "starts", byHand: "pending", withDisk: "starts"} {
		if pods := get(planOf(t, s.Server, "", "---\n"+manifests)).Pods; len(pods) != 1 || string(pods[0].Fate) != want {
			t.Errorf("the plan has %+v, want a pod that is %s", pods, want)
		}
	}

	disk, claims := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "disk"}}, s.CoreV1().PersistentVolumeClaims("default")
	get(0, yaml.Unmarshal([]byte(diskSpec), &disk.Spec))
	get(s.CoreV1().PersistentVolumes().Create(ctx, disk, metav1.CreateOptions{}))
	s.create(claimsOfDB)
	s.await("v1 completed")
	good := s.Head()
	_, err := claims.Patch(ctx, "data-db-0", types.MergePatchType, []byte(`{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`), metav1.PatchOptions{})
	if !apierrors.IsForbidden(err) {
		t.Errorf("growing a claim gives %v", err)
	}

	get(0, claims.Delete(ctx, "data-db-0", metav1.DeleteOptions{}))
	get(0, s.AppsV1().StatefulSets("default").Delete(ctx, "db", metav1.DeleteOptions{}))
	s.Until("a released volume", func() bool {
		return s.AtRest() && get(s.CoreV1().PersistentVolumes().Get(ctx, "disk", metav1.GetOptions{})).Status.Phase == corev1.VolumeReleased
	})
	checkRestoration(t, get(s.Client("", "").Restore(ctx, client.RestoreQuery{Target: "ns/default", To: good})), true, "restore pv/disk", "create db")
	s.await("v1 progressing")
	checkRestoration(t, get(s.Client("", "").Restore(ctx, client.RestoreQuery{Target: "pv/disk", To: good})), true, "update disk")
	s.await("v1 completed")
}

func TestAPlanOrRestoreLosesNoClaimWithoutAWord(t *testing.T) {
	s, ctx := sets{clustertest.UpWithNode(t), t, apps.StatefulSets.Kind}, t.Context()
	awaitClaims := func(n int) {
		s.Until(fmt.Sprint(n, " claims"), func() bool {
			return s.AtRest() && len(get(s.CoreV1().PersistentVolumeClaims("default").List(ctx, metav1.ListOptions{})).Items) == n
		})
	}
	const spec = claimsOfDB + ", podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}"
	s.create(spec)
	awaitClaims(1)
	small := s.Head()
	s.amend("bob", `"replicas":2`)
	awaitClaims(2)
	plan := get(planOf(t, s.Server, "", "---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 1, "+setOfDB+", "+spec+"}}"))
	if len(plan.DeletedClaims) != 1 || plan.DeletedClaims[0].Subject.Name != "data-db-1" {
		t.Errorf("the plan deletes the claims %v, with the writes %v", plan.DeletedClaims, plan.Writes)
	}
	checkRestoration(t, get(s.Client("", "").Restore(ctx, client.RestoreQuery{Target: s.target(), To: small})), false, "it had no pod db-1 then")

	get(0, s.AppsV1().StatefulSets("default").Delete(ctx, "db", metav1.DeleteOptions{}))
	awaitClaims(0)
	checkRestoration(t, get(s.Client("", "").Restore(ctx, client.RestoreQuery{Target: "ns/default", To: small})), true, "restore its volume first")
}

func TestADaemonPodThatFailsAgainIsKeptForAWhile(t *testing.T) {
	s, ctx := sets{clustertest.UpWithNode(t), t, apps.DaemonSets.Kind}, t.Context()
	s.create("minReadySeconds: 0")
	pods, failed := s.CoreV1().Pods("default"), map[types.UID]bool{}
	var born []metav1.Time
	s.Until("a fourth pod", func() bool {
		for _, pod := range get(pods.List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running"})).Items {
			if !failed[pod.UID] {
				failed[pod.UID], born = true, append(born, pod.CreationTimestamp)
				get(pods.Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"status":{"phase":"Failed"}}`), metav1.PatchOptions{}, "status"))
			}
		}
		return len(born) == 4
	})
	if !born[1].Before(&born[2]) || !born[2].Before(&born[3]) {
		t.Errorf("the pods were made at %v, with no back-off", born)
	}
}
