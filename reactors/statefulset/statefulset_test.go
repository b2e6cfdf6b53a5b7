package statefulset_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/garbage"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/reactors/statefulset"
	"wake/schemas"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
)

// world has one StatefulSet, db.
type world struct {
	*looptest.World
	t *testing.T
}

func start(t *testing.T, spec string) world {
	w := world{looptest.New(t, statefulset.New(), garbage.New(schemas.Builtin)), t}
	w.create(spec)
	return w
}

func (w world) create(spec string) {
	w.apply(&appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}}, `serviceName: dbs, selector: {matchLabels: {app: db}},
		template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: v1}]}}, `+spec)
}

func (w world) apply(set *appsv1.StatefulSet, spec string) event.Seq {
	if err := yaml.UnmarshalStrict([]byte("{"+strings.ReplaceAll(spec, "\t", " ")+"}"), &set.Spec); err != nil {
		w.t.Fatal(err)
	}
	seq := w.Put(set)
	w.Settle()
	return seq
}

func (w world) set() *appsv1.StatefulSet {
	set, _ := view.Get(w.View, apps.StatefulSets, "shop", "db")
	return set.Object.DeepCopy()
}

func (w world) edit(spec string) event.Seq { return w.apply(w.set(), spec) }

func (w world) image(image string) event.Seq {
	return w.edit("template: {spec: {containers: [{name: main, image: " + image + "}]}}")
}

func (w world) pod(name string) *corev1.Pod {
	w.t.Helper()
	pod, ok := view.Get(w.View, core.Pods, "shop", name)
	if !ok {
		w.t.Fatalf("there is no pod %s", name)
	}
	return pod.Object.DeepCopy()
}

func (w world) want(got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Fatalf("-want +got:\n%s", diff)
	}
}

// wantPods settles, and compares with a list such as "db-0:v1 db-1:v2 db-2:going".
func (w world) wantPods(want string) {
	w.t.Helper()
	w.Settle()
	var have []string
	for p := range view.List(w.View, core.Pods, "") {
		if p.Marks.Deleting != 0 {
			have = append(have, p.Subject.Name+":going")
		} else {
			have = append(have, p.Subject.Name+":"+p.Object.Spec.Containers[0].Image)
		}
	}
	w.want(strings.Join(have, " "), want)
}

// revisions maps the number of each to its name.
func (w world) revisions() map[int64]string {
	names := map[int64]string{}
	for r := range view.List(w.View, apps.ControllerRevisions, "") {
		names[r.Object.Revision] = r.Subject.Name
	}
	return names
}

func TestAnOrderedSetGrowsAndShrinksOnePodAtATime(t *testing.T) {
	w := start(t, "replicas: 3, minReadySeconds: 5")
	w.SetReady(w.pod("db-0"), true)
	w.wantPods("db-0:v1")
	w.Advance(5 * time.Second)
	w.wantPods("db-0:v1 db-1:v1")
	w.edit("minReadySeconds: 0")
	w.RunPods(nil)

	w.SetReady(w.pod("db-0"), false)
	scaled := w.edit("replicas: 1")
	w.wantPods("db-0:v1 db-1:v1 db-2:v1")
	w.SetReady(w.pod("db-0"), true)
	w.wantPods("db-0:v1 db-1:v1 db-2:going")
	w.Remove(w.pod("db-2"))
	w.wantPods("db-0:v1 db-1:going")
	for _, deletion := range w.Typed("PodDeletionRequested", 0) {
		w.want(deletion.Cause, scaled)
	}
}

func TestAParallelSetWaitsForNoPodAndCountsFromItsStart(t *testing.T) {
	w := start(t, "replicas: 3, podManagementPolicy: Parallel, ordinals: {start: 4}")
	w.wantPods("db-4:v1 db-5:v1 db-6:v1")
	w.RunPods(func(*corev1.Pod) bool { return false })
	w.edit("ordinals: {start: 6}")
	w.wantPods("db-4:going db-5:going db-6:v1 db-7:v1 db-8:v1")

	pod := w.pod("db-7")
	w.want([]string{pod.Spec.Hostname, pod.Spec.Subdomain}, []string{"db-7", "dbs"})
	w.want(pod.Labels, map[string]string{
		"app": "db", "statefulset.kubernetes.io/pod-name": "db-7", "apps.kubernetes.io/pod-index": "7", "controller-revision-hash": w.revisions()[1],
	})
}

func TestARolloutGoesDownToThePartitionAndHasItsRequestAsRoot(t *testing.T) {
	for _, policy := range []string{"OrderedReady", "Parallel"} {
		w := start(t, "replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}, podManagementPolicy: "+policy)
		w.RunPods(nil)
		request := w.image("v2")
		w.wantPods("db-0:v1 db-1:v1 db-2:going")
		w.Remove(w.pod("db-2"))
		w.wantPods("db-0:v1 db-1:v1 db-2:v2")
		w.RunPods(nil)
		w.wantPods("db-0:v1 db-1:v2 db-2:v2")
		for _, ev := range w.Since(request) {
			w.want(ev.Root, request)
		}
		status := w.set().Status
		w.want([]any{status.CurrentReplicas, status.UpdatedReplicas, status.CurrentRevision, apps.Held(w.set())}, []any{int32(1), int32(2), w.revisions()[1], true})

		deletion := w.Delete(w.pod("db-0"))
		w.RunPods(nil)
		w.wantPods("db-0:v1 db-1:v2 db-2:v2")
		w.want(w.Typed("PodCreated", deletion)[0].Cause, deletion)
		w.want(len(w.Typed(event.RolloutCompleted, request)), 0)

		lowered := w.edit("updateStrategy: {rollingUpdate: {partition: 0}}")
		w.RunPods(nil)
		w.wantPods("db-0:v2 db-1:v2 db-2:v2")
		w.want(w.Typed("PodCreated", lowered)[0].Root, request)
		w.want(w.set().Status.CurrentRevision, w.revisions()[2])

		w.edit("replicas: 4")
		w.RunPods(nil)
		turns := slices.Concat(w.Typed(event.RolloutStarted, request), w.Typed(event.RolloutCompleted, request))
		w.want(len(turns), 2)
		w.want([]event.Seq{turns[0].Cause, turns[1].Cause}, []event.Seq{request, request})
	}
}

func TestABrokenTemplateCostsOnePod(t *testing.T) {
	w := start(t, "replicas: 3")
	w.RunPods(nil)
	w.image("bad")
	w.RunPods(func(*corev1.Pod) bool { return false })
	w.image("v1")
	w.wantPods("db-0:v1 db-1:v1 db-2:bad")
	w.Delete(w.pod("db-2"))
	w.RunPods(nil)
	w.wantPods("db-0:v1 db-1:v1 db-2:v1")
	w.want(apps.RolloutOf(w.set()), apps.Rollout{Revision: 3, Complete: true})
}

func TestOnDeleteReplacesOnlyWhatIsDeleted(t *testing.T) {
	w := start(t, "replicas: 2, updateStrategy: {type: OnDelete}")
	w.RunPods(nil)
	w.image("v2")
	w.Delete(w.pod("db-0"))
	w.RunPods(nil)
	w.wantPods("db-0:v2 db-1:v1")
}

func TestHistoryIsReusedPrunedAndMended(t *testing.T) {
	w := start(t, "revisionHistoryLimit: 1")
	first := w.revisions()[1]
	for _, image := range []string{"v2", "v1", "v3"} {
		w.RunPods(nil)
		w.image(image)
	}
	w.RunPods(nil)
	want := map[int64]string{3: first, 4: w.set().Status.UpdateRevision}
	w.want(w.revisions(), want)

	latest, _ := view.Get(w.View, apps.ControllerRevisions, "shop", want[4])
	damage := w.Delete(latest.Object)
	w.RunPods(nil)
	w.want(w.revisions(), want)
	w.want(len(w.Since(damage)), 1)
}

func TestASetThatIsMadeAgainAdoptsItsPodsAndHistory(t *testing.T) {
	w := start(t, "replicas: 2")
	w.RunPods(nil)
	w.Put(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-01", Labels: map[string]string{"app": "db"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Image: "other"}}},
	})
	orphaned := w.Delete(w.set(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)})
	w.Settle()
	w.create("replicas: 2")
	w.wantPods("db-0:v1 db-01:other db-1:v1")
	w.want([]int{len(w.Typed(event.Adopted, orphaned)), len(w.Typed("PodCreated", orphaned)), len(w.revisions())}, []int{3, 0, 1})
}

func TestAPodThatIsRelabelledHoldsItsNameUntilItGoes(t *testing.T) {
	w := start(t, "replicas: 1")
	w.RunPods(nil)
	pod := w.pod("db-0")
	pod.Labels = nil
	w.Put(pod)
	w.Settle()
	w.want(len(w.Typed("NameTaken", 0)), 1)
	w.Remove(pod)
	w.wantPods("db-0:v1")
}

func TestPodsThatKeepFailingAreReplacedEverMoreSlowly(t *testing.T) {
	w := start(t, "replicas: 1")
	for _, wait := range []time.Duration{0, time.Second, 2 * time.Second, 4 * time.Second} {
		pod := w.pod("db-0")
		pod.Status.Phase = corev1.PodFailed
		failure := w.Put(pod)
		if wait > 0 {
			w.Advance(wait - time.Millisecond)
			w.Settle()
			w.want(w.pod("db-0").UID, pod.UID)
			w.Advance(time.Millisecond)
		}
		w.Settle()
		w.want(w.Typed("PodCreated", failure)[0].Root, failure)
	}
}

func TestARefusedPodDoesNotKeepTheStatusBack(t *testing.T) {
	w := start(t, "replicas: 0")
	w.Refuse = func(c loop.Change) error {
		if c.Kind == core.Pods.Kind {
			return errors.New("over quota")
		}
		return nil
	}
	w.edit("replicas: 1")
	w.want([]int{int(w.set().Status.ObservedGeneration), len(w.Typed("FailedCreate", 0))}, []int{2, 1})
}

const claiming = "replicas: 2, volumeClaimTemplates: [{metadata: {name: data}}]"

// claims stands in for the reactor that lets a deleted claim go, and lists those that remain.
func (w world) claims() (names string) {
	w.RunPods(nil)
	for pvc := range view.List(w.View, core.PersistentVolumeClaims, "") {
		if pvc.Marks.Deleting != 0 {
			w.Remove(pvc.Object)
		} else {
			names += " " + pvc.Subject.Name
		}
	}
	return strings.TrimSpace(names)
}

func TestClaimsFollowTheRetentionPolicy(t *testing.T) {
	const both = "data-db-0 data-db-1"
	for _, c := range []struct{ whenScaled, whenDeleted, scaled, deleted string }{
		{"Retain", "Retain", both, both},
		{"Delete", "Retain", "data-db-0", "data-db-0"},
		{"Retain", "Delete", both, ""},
		{"Delete", "Delete", "data-db-0", ""},
	} {
		w := start(t, claiming)
		w.RunPods(nil)
		w.want(w.pod("db-1").Spec.Volumes[0].PersistentVolumeClaim.ClaimName, "data-db-1")
		w.edit(fmt.Sprintf("persistentVolumeClaimRetentionPolicy: {whenScaled: %s, whenDeleted: %s}", c.whenScaled, c.whenDeleted))
		w.Delete(w.pod("db-1"))
		w.image("v2")
		w.want(w.claims(), both)
		w.want(len(w.Typed("PersistentVolumeClaimCreated", 0)), 2)
		w.edit("replicas: 1")
		w.want(w.claims(), c.scaled)
		w.Delete(w.set())
		w.want(w.claims(), c.deleted)
	}
}

func TestANewPodWaitsForTheClaimThatGoesWithTheLast(t *testing.T) {
	w := start(t, claiming+", persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}")
	w.RunPods(nil)
	w.edit("replicas: 1")
	w.Remove(w.pod("db-1"))
	w.edit("replicas: 2")
	w.wantPods("db-0:v1")
	w.want(w.claims(), "data-db-0")
	w.wantPods("db-0:v1 db-1:v1")
	w.want(w.claims(), "data-db-0 data-db-1")
}

func TestRetainSparesTheClaimsOfPodsThatWereScaledAwayBefore(t *testing.T) {
	w := start(t, claiming+", persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}")
	w.RunPods(nil)
	w.edit("replicas: 0")
	w.RunPods(nil)
	w.edit("persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}")
	w.Delete(w.set())
	w.want(w.claims(), "data-db-0 data-db-1")
}

func TestAClaimHasTheOwnersThatItsTemplateNames(t *testing.T) {
	w := start(t, `persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, volumeClaimTemplates: [{metadata: {name: data,
		ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: orders, uid: u1, controller: true}]}}]`)
	claim, _ := view.Get(w.View, core.PersistentVolumeClaims, "shop", "data-db-0")
	w.want(claim.Object.OwnerReferences, w.set().Spec.VolumeClaimTemplates[0].OwnerReferences)
}
