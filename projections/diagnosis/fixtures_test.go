package diagnosis_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/diagnosis"
	"wake/projections/view"
	"wake/reactors/deployment"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/reactors/replicaset"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
)

var (
	web    = apps.Deployments.Subject("shop", "web")
	labels = map[string]string{"app": "webapi"}
)

func meta(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }

// world has a Deployment, shop/web, of two pods, and stands in for their node.
type world struct {
	*looptest.World
	t     *testing.T
	input diagnosis.Input
	// notes are what the node has to say of every pod.
	notes []event.Notice
}

func newWorld(t *testing.T) *world {
	w := &world{t: t}
	node := loop.Reactor{
		Name: "node",
		Keys: func(_ *view.View, c view.Change) []loop.Key { return []loop.Key{c.Subject} },
		Decide: func(in loop.Input) (d loop.Decision) {
			if pod := in.View.Lookup(in.Key); pod != nil && pod.Kind == core.Pods.Kind {
				for _, note := range w.notes {
					d.Add(loop.Note(pod.Kind, pod.Object, note))
				}
			}
			return d
		},
	}
	w.World = looptest.New(t, deployment.New(), replicaset.New(), node)
	return w
}

func (w *world) deploy(edits ...func(*appsv1.DeploymentSpec)) {
	d := &appsv1.Deployment{ObjectMeta: meta("web"), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(2)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "web:v1"}}},
		},
	}}
	for _, edit := range edits {
		edit(&d.Spec)
	}
	w.Put(d)
	w.Settle()
}

func container(edit func(*corev1.Container)) func(*appsv1.DeploymentSpec) {
	return func(spec *appsv1.DeploymentSpec) { edit(&spec.Template.Spec.Containers[0]) }
}

// show puts every pod on a node, with that status for its container.
func (w *world) show(status corev1.ContainerStatus) {
	for _, pod := range w.Pods() {
		status.Name, pod.Spec.NodeName = "main", "n1"
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{status}
		if status.Ready {
			pod.Status.Phase = corev1.PodRunning
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		}
		w.Put(pod)
	}
	w.Settle()
}

func waiting(reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}
}

func running(ready bool) corev1.ContainerStatus {
	return corev1.ContainerStatus{ContainerID: "c1", Ready: ready, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
}

func (w *world) after(status corev1.ContainerStatus, reason string, code int32) corev1.ContainerStatus {
	now := metav1.NewTime(w.Now)
	status.RestartCount = 2
	status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: reason, ExitCode: code, StartedAt: now, FinishedAt: now}
	return status
}

// want matches the findings, each written as "severity Stage xN: cause => next" on a line, against a pattern for all.
func (w *world) want(subject event.Subject, pattern string) {
	w.t.Helper()
	w.input.View, w.input.Now = w.View, w.Now
	var lines []string
	for _, f := range diagnosis.Of(w.input, subject) {
		lines = append(lines, fmt.Sprintf("%s %s x%d: %s => %s", f.Severity, f.Stage, f.Others+1, f.Cause, f.Next))
	}
	if got := strings.Join(lines, "\n"); !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
		w.t.Errorf("the findings on %s are\n%s\nwant\n%s", subject, got, pattern)
	}
}
