package rollout

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// fact is a step with the little that a replay needs of its object, so that a large rollout fits in memory.
type fact struct {
	report.RolloutStep
	op  event.Op
	uid types.UID
	// paused is for a put of the workload, and pod for a put or deletion of a pod.
	paused bool
	pod    *podFact
}

type podFact struct {
	node string
	// running means that every main container has started.
	running, ready, deleting bool
	starts                   []containerStart
}

type containerStart struct {
	event.Timing
	fieldPath string
}

func (s containerStart) isInit() bool { return strings.HasPrefix(s.fieldPath, "spec.initContainers") }

func isPod(s event.Subject) bool { return s.Resource == core.Pods.Resource() }

func (w *Workload) factOf(ev *event.Event) (f fact, err error) {
	switch f = (fact{RolloutStep: stepOf(ev), op: ev.Data.Op, uid: ev.UID}); {
	case f.op == event.Note:
	case ev.Subject == w.subject:
		var s state
		s, err = w.read(ev.Data.Object)
		f.paused = s.paused
	case isPod(ev.Subject):
		f.pod, err = podFactOf(ev)
	}
	return f, err
}

func podFactOf(ev *event.Event) (*podFact, error) {
	obj, err := core.Pods.Decode(ev.Data.Object)
	if err != nil {
		return nil, err
	}
	pod := obj.(*corev1.Pod)
	unstarted := func(c corev1.ContainerStatus) bool { return c.ContainerID == "" }
	f := &podFact{
		node: pod.Spec.NodeName, ready: core.PodReady(pod), deleting: pod.DeletionTimestamp != nil,
		running: len(pod.Status.ContainerStatuses) > 0 && !slices.ContainsFunc(pod.Status.ContainerStatuses, unstarted),
	}
	for _, notice := range ev.Data.Notices {
		if notice.Timing != nil {
			f.starts = append(f.starts, containerStart{*notice.Timing, notice.FieldPath})
		}
	}
	return f, nil
}
