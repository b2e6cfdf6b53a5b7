package job

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/batch"
	"wake/schemas/core"
)

// streak is the failures since the last success. It is kept on the Job, since the pods that failed may be deleted.
type streak struct {
	failures int
	last     time.Time
}

func streakOf(job *batchv1.Job) streak {
	count, at, _ := strings.Cut(job.Annotations[batch.BackOffAnnotation], " ")
	failures, _ := strconv.Atoi(count) // one that was edited into nonsense is as good as none
	last, _ := time.Parse(time.RFC3339, at)
	return streak{failures, last}
}

func (s streak) store(job *batchv1.Job) {
	if s.failures <= 0 || batch.Verdict(job) != nil {
		delete(job.Annotations, batch.BackOffAnnotation)
		return
	}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, batch.BackOffAnnotation, fmt.Sprintf("%d %s", s.failures, s.last.UTC().Format(time.RFC3339)))
}

func (s streak) after(e end) streak {
	if e.succeeded {
		return streak{}
	}
	return streak{s.failures + 1, endedAt(e.Object)}
}

// over is when the next pod may be made: 10 s after one failure, and twice as long after each further one.
func (s streak) over() time.Time {
	const first, longest = 10 * time.Second, 10 * time.Minute
	if s.failures <= 0 {
		return time.Time{}
	}
	return s.last.Add(min(first<<min(s.failures-1, 16), longest))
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
