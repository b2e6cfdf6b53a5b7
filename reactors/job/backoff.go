package job

import (
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/batch"
	"wake/schemas/core"
)

func extend(s batch.Streak, e end) batch.Streak {
	if e.succeeded {
		return batch.Streak{}
	}
	return batch.Streak{Failures: s.Failures + 1, Last: endedAt(e.Object)}
}

// endedAt is when a pod's last container exited or, failing that, the best that its other fields can tell.
func endedAt(p *corev1.Pod) (at time.Time) {
	for _, c := range core.ContainerStatuses(p) {
		if exit := c.State.Terminated; exit != nil && exit.FinishedAt.After(at) {
			at = exit.FinishedAt.Time
		}
	}
	switch ready := core.PodCondition(&p.Status, corev1.PodReady); {
	case core.PodFinished(p) && !at.IsZero():
		return at
	case p.DeletionTimestamp != nil:
		return p.DeletionTimestamp.Add(-time.Duration(ptr.Deref(p.DeletionGracePeriodSeconds, 0)) * time.Second)
	case ready != nil && ready.Status == corev1.ConditionFalse:
		return ready.LastTransitionTime.Time
	}
	return p.CreationTimestamp.Time
}

// tries are the failures of one index, which each of its pods hands on to the next in annotations.
type tries struct{ counted, ignored int }

func triesAfter(failure end) (t tries) {
	t.counted, _ = strconv.Atoi(failure.Object.Annotations[batchv1.JobIndexFailureCountAnnotation])
	t.ignored, _ = strconv.Atoi(failure.Object.Annotations[batchv1.JobIndexIgnoredFailureCountAnnotation])
	if failure.action == batchv1.PodFailurePolicyActionIgnore {
		t.ignored++
	} else {
		t.counted++
	}
	return t
}

func (t tries) store(p *corev1.Pod) {
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, batchv1.JobIndexFailureCountAnnotation, strconv.Itoa(t.counted))
	if t.ignored > 0 {
		metav1.SetMetaDataAnnotation(&p.ObjectMeta, batchv1.JobIndexIgnoredFailureCountAnnotation, strconv.Itoa(t.ignored))
	}
}
