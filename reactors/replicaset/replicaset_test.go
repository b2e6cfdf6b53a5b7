package replicaset_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/reactors/replicaset"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
)

const podCreated = "Pod" + event.Created

type world struct{ *looptest.World }

func newWorld(t testing.TB) world { return world{looptest.New(t, replicaset.New())} }

func web(replicas int32) *appsv1.ReplicaSet {
	pod := barePod("")
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		},
	}
}

func barePod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1"}}},
	}
}

func (w world) set() *appsv1.ReplicaSet {
	rs, _ := view.Get(w.View, apps.ReplicaSets, "shop", "web")
	return rs.Object.DeepCopy()
}

func (w world) scale(replicas int32) event.Seq { return w.Put(web(replicas)) }

// batches settles the set, and gives the number of pods that each decision made.
func (w world) batches() []int {
	var sizes []int
	for w.Due() > 0 {
		before := w.View.Seq()
		w.Step(0)
		if n := len(w.Typed(podCreated, before)); n > 0 {
			sizes = append(sizes, n)
		}
	}
	return sizes
}

func (w world) refuse(verb loop.Verb) {
	w.Refuse = func(c loop.Change) error {
		if c.Verb == verb {
			return errors.New("not today")
		}
		return nil
	}
}

func TestPodsFollowTheTemplate(t *testing.T) {
	w, rs := newWorld(t), web(1)
	rs.Spec.Template.Annotations = map[string]string{"note": "kept"}
	rs.Spec.Template.Finalizers = []string{"example.com/hold"}
	w.Put(rs)
	w.Settle()

	pod := w.Pods()[0]
	if pod.GenerateName != "web-" || len(pod.Name) != len("web-12345") || !metav1.IsControlledBy(pod, w.set()) {
		t.Errorf("the pod is not named after its set and controlled by it: %+v", pod.ObjectMeta)
	}
	if pod.Annotations["note"] != "kept" || len(pod.Finalizers) != 1 || pod.Spec.Containers[0].Image != "web:1" {
		t.Errorf("the pod lacks part of the template: %+v", pod)
	}
	want := event.Notice{Reason: "SuccessfulCreate", Message: "Created pod: " + pod.Name, Regarding: apps.ReplicaSets.Reference(w.set())}
	if got := w.Typed(podCreated, 0)[0].Data.Notices; !slices.Equal(got, []event.Notice{want}) {
		t.Errorf("notices are %+v, want %+v", got, want)
	}
}

func TestBatchesDoubleAndTheStatusIsWrittenOnce(t *testing.T) {
	w := newWorld(t)
	w.scale(3000)
	want := []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 500, 500, 500, 500, 489}
	if got := w.batches(); !slices.Equal(got, want) {
		t.Errorf("batches are %v, want %v", got, want)
	}
	if got := len(w.Log); got != 1+3000+1 {
		t.Errorf("the log has %d events, want the set, its pods and one status", got)
	}
	w.scale(0)
	w.Settle()
	if left := len(w.Pods()); left != 0 || w.set().Status.Replicas != 0 {
		t.Errorf("%d pods are left, and the status is %+v", left, w.set().Status)
	}
}

func TestARefusalIsShownUntilItsCauseIsGone(t *testing.T) {
	w := newWorld(t)
	w.refuse(loop.VerbCreate)
	asked := w.scale(3)
	w.Settle()
	if f := replicaset.Failure(w.set()); f.Reason != "FailedCreate" || f.Message != "not today" || f.Status != corev1.ConditionTrue {
		t.Fatalf("the failure is %+v", f)
	}
	stuck := w.View.Seq()
	w.Advance(time.Hour)
	w.Settle()
	if w.View.Seq() != stuck {
		t.Errorf("trying again appended %d events", len(w.Since(stuck)))
	}

	w.Refuse = nil
	w.Put(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "runner"}})
	w.RunPods(nil)
	if status := w.set().Status; status.ReadyReplicas != 3 || len(status.Conditions) != 0 {
		t.Fatalf("with no time gone by since the mending, the status is %+v", status)
	}
	if got := causes(w.Typed(podCreated, 0)); !slices.Equal(got, []event.Seq{asked, asked, asked}) {
		t.Errorf("the pods' causes are %v, want %d", got, asked)
	}

	deleted := w.Delete(w.Pods()[0])
	w.Settle()
	for _, e := range w.Since(deleted) {
		if strings.Contains(string(e.Data.Object), "ReplicaFailure") {
			t.Errorf("event %d brings back a failure that is over", e.ID)
		}
	}
}

func TestABatchStopsAtTheFirstRefusal(t *testing.T) {
	w, room := newWorld(t), 2
	w.Refuse = func(c loop.Change) error {
		if c.Verb != loop.VerbCreate {
			return nil
		}
		if room--; room < 0 {
			return errors.New("exceeded quota")
		}
		return nil
	}
	w.scale(10)
	w.RunPods(nil)
	if status := w.set().Status; status.ReadyReplicas != 2 || replicaset.Failure(w.set()).Message != "exceeded quota" {
		t.Fatalf("the status is %+v", status)
	}
	room = 8
	w.Advance(time.Minute)
	w.Settle()
	if status := w.set().Status; status.Replicas != 10 || len(status.Conditions) != 0 {
		t.Errorf("after the back-off, the status is %+v", status)
	}
}

func TestARefusedDeletionIsShown(t *testing.T) {
	w := newWorld(t)
	w.scale(2)
	w.RunPods(nil)
	w.refuse(loop.VerbDelete)
	w.scale(1)
	w.Settle()
	if got := replicaset.Failure(w.set()).Reason; got != "FailedDelete" {
		t.Errorf("the failure's reason is %q", got)
	}
}

func TestAdoption(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(*corev1.Pod)
		adopted bool
	}{
		"an orphan that matches": {func(*corev1.Pod) {}, true},
		"one with an owner but no controller": {func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "c", UID: "c"}}
		}, true},
		"another's": {func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", UID: "earlier", Controller: new(true)}}
		}, false},
		"other labels":      {func(p *corev1.Pod) { p.Labels["app"] = "db" }, false},
		"another namespace": {func(p *corev1.Pod) { p.Namespace = "lab" }, false},
		"a finished pod":    {func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }, false},
	} {
		t.Run(name, func(t *testing.T) {
			w, pod := newWorld(t), barePod("bare")
			c.edit(pod)
			w.Put(pod)
			w.scale(1)
			w.Settle()
			pods := w.Pods()
			if got := metav1.IsControlledBy(pods[0], w.set()); got != c.adopted || (len(pods) == 1) != c.adopted {
				t.Errorf("adopted is %t with %d pods in all, want %t", got, len(pods), c.adopted)
			}
		})
	}
}

func TestASetOnItsWayOutLeavesPodsAlone(t *testing.T) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}
	for name, leave := range map[string]func(world){
		"the set is deleted": func(w world) {
			w.Delete(w.set(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)})
		},
		"its namespace is deleted": func(w world) { w.Delete(namespace) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Put(namespace)
			w.scale(2)
			w.RunPods(nil)
			leave(w)
			w.Delete(w.Pods()[0])
			w.RunPods(nil)
			if len(w.Pods()) != 1 || w.set().Status.Replicas != 1 {
				t.Errorf("there are %d pods, and the status is %+v", len(w.Pods()), w.set().Status)
			}
		})
	}
}

func TestAPodIsAvailableAfterMinReadySeconds(t *testing.T) {
	w, rs := newWorld(t), web(1)
	rs.Spec.MinReadySeconds = 10
	w.Put(rs)
	w.RunPods(nil)
	for _, step := range []struct {
		wait      time.Duration
		available int32
	}{{0, 0}, {9 * time.Second, 0}, {time.Second, 1}} {
		w.Advance(step.wait)
		w.Settle()
		if status := w.set().Status; status.ReadyReplicas != 1 || status.AvailableReplicas != step.available {
			t.Errorf("at %s, the status is %+v; want %d available", w.Now.Format(time.TimeOnly), status, step.available)
		}
	}
}

func TestALongNameStillMakesValidPods(t *testing.T) {
	w, rs := newWorld(t), web(1)
	rs.Name = strings.Repeat("a", 253)
	w.Put(rs)
	w.Settle()
	if faults := core.Pods.Validate(w.Pods()[0]); len(faults) > 0 {
		t.Error(faults.ToAggregate())
	}
}

func TestPodsThatKeepFailingAreReplacedEverMoreSlowly(t *testing.T) {
	w := newWorld(t)
	w.scale(1)
	var seconds []int
	for second := range 20 {
		for w.Settle(); w.set().Status.Replicas == 1; w.Settle() {
			seconds = append(seconds, second)
			w.fail(w.Pods()[len(seconds)-1])
		}
		w.Advance(time.Second)
	}
	if want := []int{0, 0, 1, 3, 7, 15}; !slices.Equal(seconds, want) {
		t.Errorf("pods were made at seconds %v, want %v", seconds, want)
	}
}
