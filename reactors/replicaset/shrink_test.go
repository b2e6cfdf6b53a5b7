package replicaset_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/core"
)

// Of three ready pods, each case makes the oldest the one to go.
func TestScaleDownOrder(t *testing.T) {
	cost := func(pod *corev1.Pod, cost string) { pod.Annotations = map[string]string{corev1.PodDeletionCost: cost} }
	ready := func(pod *corev1.Pod) *corev1.PodCondition { return core.PodCondition(&pod.Status, corev1.PodReady) }
	for name, edit := range map[string]func(loser, rival *corev1.Pod, now time.Time){
		"unscheduled before pending": func(loser, rival *corev1.Pod, _ time.Time) {
			loser.Spec.NodeName, loser.Status.Phase, rival.Status.Phase = "", corev1.PodPending, corev1.PodPending
		},
		"pending before unknown": func(loser, rival *corev1.Pod, _ time.Time) {
			loser.Status.Phase, rival.Status.Phase = corev1.PodPending, corev1.PodUnknown
		},
		"unknown before not ready": func(loser, rival *corev1.Pod, _ time.Time) {
			loser.Status.Phase, ready(rival).Status = corev1.PodUnknown, corev1.ConditionFalse
		},
		"not ready before cheap": func(loser, rival *corev1.Pod, _ time.Time) {
			ready(loser).Status = corev1.ConditionFalse
			cost(rival, "-100")
		},
		"not yet available before cheap": func(loser, rival *corev1.Pod, now time.Time) {
			ready(loser).LastTransitionTime = metav1.NewTime(now)
			cost(rival, "-100")
		},
		"cheap before crowded": func(loser, _ *corev1.Pod, _ time.Time) {
			loser.Spec.NodeName = "n2"
			cost(loser, "-1")
		},
		"crowded before lately ready": func(loser, rival *corev1.Pod, now time.Time) {
			rival.Spec.NodeName = "n2"
			ready(loser).LastTransitionTime = metav1.NewTime(now.Add(-2 * time.Minute))
			ready(rival).LastTransitionTime = metav1.NewTime(now.Add(-time.Minute))
		},
		"lately ready before restarted": func(loser, rival *corev1.Pod, now time.Time) {
			ready(loser).LastTransitionTime = metav1.NewTime(now.Add(-time.Minute))
			rival.Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 9}}
		},
		"restarted before young": func(loser, _ *corev1.Pod, _ time.Time) {
			loser.Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 1}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, rs := newWorld(t), web(3)
			rs.Spec.MinReadySeconds = 10
			w.Put(rs)
			w.RunPods(nil)
			w.Advance(time.Hour)
			pods := w.Pods()
			edit(pods[0], pods[2], w.Now)
			w.Put(pods[0])
			w.Put(pods[2])
			*rs.Spec.Replicas = 2
			scaled := w.Put(rs)
			w.Step(0)
			if e := w.Since(scaled); len(e) != 1 || e[0].Subject.Name != pods[0].Name || e[0].Cause != scaled || e[0].Data.Notices[0].Reason != "SuccessfulDelete" {
				t.Errorf("want only %s deleted, because of %d; got %d events, the first about %s", pods[0].Name, scaled, len(e), e[0].Subject)
			}
		})
	}
}

func TestAPodTooManyIsBlamedOnItsArrival(t *testing.T) {
	w := newWorld(t)
	w.scale(2)
	w.RunPods(nil)
	intruded := w.Put(barePod("intruder"))
	w.Settle()
	if e := w.Typed("PodDeleted", intruded); len(e) != 1 || e[0].Subject.Name != "intruder" || e[0].Root != intruded {
		t.Errorf("want the intruder deleted, with root %d; got %+v", intruded, e)
	}
}
