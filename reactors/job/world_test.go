package job

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/garbage"
	"wake/reactors/loop/looptest"
	"wake/reactors/replica"
	"wake/schemas"
	"wake/schemas/batch"
	"wake/schemas/event"
)

// world has one Job, called work.
type world struct {
	*looptest.World
	t *testing.T
}

// start creates the Job with the spec in a line of YAML.
func start(t *testing.T, spec string) world {
	t.Helper()
	w := world{looptest.New(t, New(), Expiry(), garbage.New(schemas.Builtin)), t}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "work"}}
	job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "a"}}}
	w.put(job, spec)
	return w
}

func (w world) put(job *batchv1.Job, spec string) {
	w.t.Helper()
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &job.Spec); err != nil {
		w.t.Fatal(err)
	}
	w.Put(job)
	w.Settle()
}

func (w world) edit(spec string) { w.put(w.job(), spec) }

func (w world) job() *batchv1.Job {
	job, _ := view.Get(w.View, batch.Jobs, "a", "work")
	return job.Object.DeepCopy()
}

// active lists the pods that have work to do, oldest first.
func (w world) active() (active []*corev1.Pod) {
	for _, p := range w.Pods() {
		if replica.Active(p) {
			active = append(active, p)
		}
	}
	return active
}

func (w world) index(index int) *corev1.Pod {
	w.t.Helper()
	for _, p := range w.active() {
		if p.Labels[indexKey] == fmt.Sprint(index) {
			return p
		}
	}
	w.t.Fatalf("index %d has no active pod", index)
	return nil
}

// runAll has every active pod running.
func (w world) runAll() {
	for _, p := range w.active() {
		w.SetReady(p, true)
	}
	w.Settle()
}

// exit ends a pod, and leaves it to the caller to let the reactors see that.
func (w world) exit(p *corev1.Pod, code int32, conditions ...corev1.PodConditionType) event.Seq {
	p.Status = corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{
		Name: "main", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: metav1.NewTime(w.Now)}},
	}}}
	if code == 0 {
		p.Status.Phase = corev1.PodSucceeded
	}
	for _, c := range conditions {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: c, Status: corev1.ConditionTrue})
	}
	return w.Put(p)
}

// expect settles the reactors, and checks the Job's standing and counts.
func (w world) expect(want string) {
	w.t.Helper()
	w.Settle()
	job := w.job()
	got := batch.Standing(job)
	if verdict := batch.Verdict(job); verdict != nil {
		got += "/" + verdict.Reason
	}
	got += fmt.Sprintf(": %d active, %d succeeded, %d failed", job.Status.Active, job.Status.Succeeded, job.Status.Failed)
	if got != want {
		w.t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func (w world) last(eventType string) *event.Event {
	w.t.Helper()
	all := w.Typed(eventType, 0)
	if len(all) == 0 {
		w.t.Fatalf("there is no %s", eventType)
	}
	return all[len(all)-1]
}

func (w world) expectCause(eventType string, want event.Seq) {
	w.t.Helper()
	if ev := w.last(eventType); ev.Cause != want {
		w.t.Errorf("%s (%s) is caused by %d, want %d", eventType, ev.Data.Reason, ev.Cause, want)
	}
}
