package deployment_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/view"
	"wake/reactors/deployment"
	"wake/reactors/garbage"
	"wake/reactors/loop/looptest"
	"wake/reactors/replicaset"
	"wake/schemas"
	"wake/schemas/apps"
	"wake/schemas/event"
)

const (
	revisionKey = "deployment.kubernetes.io/revision"
	podCreated  = "Pod" + event.Created
	podDeleting = "Pod" + event.DeletionRequested
	// broken is the image whose pods never become ready.
	broken = "bad"
)

// world has one Deployment, shop/web.
type world struct {
	*looptest.World
	t testing.TB
}

type edit = func(*appsv1.Deployment)

func image(name string) edit {
	return func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = name }
}
func replicas(n int32) edit   { return func(d *appsv1.Deployment) { d.Spec.Replicas = &n } }
func paused(paused bool) edit { return func(d *appsv1.Deployment) { d.Spec.Paused = paused } }
func recreate(d *appsv1.Deployment) {
	d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
}

func rolling(surge, unavailable string) edit {
	return func(d *appsv1.Deployment) {
		d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.Parse(surge)), MaxUnavailable: new(intstr.Parse(unavailable))}
	}
}

func newWorld(t testing.TB) world {
	return world{looptest.New(t, deployment.New(), deployment.Rollback(), deployment.Restart(), deployment.Stuck(), replicaset.New(), garbage.New(schemas.Builtin)), t}
}

// running gives a world whose Deployment has rolled out: by default, three replicas of image v1.
func running(t testing.TB, edits ...edit) world {
	w := newWorld(t)
	w.apply(edits...)
	w.run()
	return w
}

// apply edits the Deployment as a user, creating it if need be.
func (w world) apply(edits ...edit) event.Seq {
	d := w.deployment()
	for _, edit := range edits {
		edit(d)
	}
	return w.Put(d)
}

func (w world) deployment() *appsv1.Deployment {
	if d, ok := view.Get(w.View, apps.Deployments, "shop", "web"); ok {
		return d.Object.DeepCopy()
	}
	labels := map[string]string{"app": "web"}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(3)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "v1"}}},
			},
		},
	}
}

func (w world) run() {
	w.RunPods(func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image != broken })
}

// sets copies the ReplicaSets, oldest first.
func (w world) sets() []*appsv1.ReplicaSet {
	var sets []*appsv1.ReplicaSet
	byAge := func(a, b view.Entry[*appsv1.ReplicaSet]) int { return cmp.Compare(a.Marks.Created, b.Marks.Created) }
	for _, rs := range slices.SortedFunc(view.List(w.View, apps.ReplicaSets, ""), byAge) {
		sets = append(sets, rs.Object.DeepCopy())
	}
	return sets
}

// wantSets checks the ReplicaSets, oldest first, each written as image#revision=size.
func (w world) wantSets(want string) {
	w.t.Helper()
	var got []string
	for _, rs := range w.sets() {
		got = append(got, fmt.Sprintf("%s#%s=%d", rs.Spec.Template.Spec.Containers[0].Image, rs.Annotations[revisionKey], *rs.Spec.Replicas))
	}
	if strings.Join(got, " ") != want {
		w.t.Errorf("the sets are %v, want [%s]", got, want)
	}
}

// wantCondition checks a condition's status and reason, as in "True NewReplicaSetAvailable".
func (w world) wantCondition(conditionType appsv1.DeploymentConditionType, want string) {
	w.t.Helper()
	got := ""
	for _, c := range w.deployment().Status.Conditions {
		if c.Type == conditionType {
			got = string(c.Status) + " " + c.Reason
		}
	}
	if got != want {
		w.t.Errorf("%s is %q, want %q", conditionType, got, want)
	}
}

// roots counts events by their root.
type roots = map[event.Seq]int

func (w world) wantRoots(eventType string, since event.Seq, want roots) {
	w.t.Helper()
	got := roots{}
	for _, e := range w.Typed(eventType, since) {
		got[e.Root]++
	}
	if !maps.Equal(got, want) {
		w.t.Errorf("%s events by root are %v, want %v", eventType, got, want)
	}
}
