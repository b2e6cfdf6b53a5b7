package replicaset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/replica"
	"wake/schemas/apps"
	"wake/schemas/core"
)

// shrink deletes the pods that are worth least.
func (s *set) shrink(surplus int) []loop.Change {
	wanted := *s.Object.Spec.Replicas
	cause, reason := s.Marks.Scale, fmt.Sprintf("ReplicaSet %s was scaled down to %d", s.Object.Name, wanted)
	if s.Object.Status.Replicas <= wanted { // the set was not too large until some pod joined it
		if newest := s.newestArrival(); newest.Marks.Owners > cause {
			cause = newest.Marks.Owners
			reason = fmt.Sprintf("ReplicaSet %s has more than its %d since %s joined it", s.Object.Name, wanted, newest.Subject.Name)
		}
	}
	var batch []loop.Change
	for _, c := range s.ranked()[:min(surplus, loop.MaxChanges)] {
		batch = append(batch, s.owner.Delete(c.Object).CausedBy(cause).Because("%s", reason))
	}
	return batch
}

func (s *set) newestArrival() pod {
	return slices.MaxFunc(s.active, func(a, b pod) int { return cmp.Compare(a.Marks.Owners, b.Marks.Owners) })
}

// candidate is a pod with what it is worth. The first number that differs settles which of two pods goes first.
type candidate struct {
	pod
	worth [7]int64
}

// ranked orders the active pods, the first to be deleted first.
func (s *set) ranked() []candidate {
	crowd := s.crowding()
	candidates := make([]candidate, len(s.active))
	for i, p := range s.active {
		var readySince int64
		if core.PodReady(p.Object) {
			readySince = core.PodCondition(&p.Object.Status, corev1.PodReady).LastTransitionTime.Unix()
		}
		cost, _ := strconv.ParseInt(p.Object.Annotations[corev1.PodDeletionCost], 10, 32) // 0 if unset
		candidates[i] = candidate{p, [...]int64{
			s.maturity(p.Object),
			cost,
			-crowd[p.Object.Spec.NodeName],
			-readySince,
			-mostRestarts(p.Object.Status.ContainerStatuses),
			-mostRestarts(p.Object.Status.InitContainerStatuses),
			-int64(p.Marks.Created),
		}}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return slices.Compare(a.worth[:], b.worth[:]) })
	return candidates
}

// maturity is how far a pod has come. A rollout counts on available pods being the last to go.
func (s *set) maturity(p *corev1.Pod) int64 {
	switch {
	case p.Spec.NodeName == "":
		return 0
	case p.Status.Phase == corev1.PodUnknown:
		return 2
	case p.Status.Phase != corev1.PodRunning:
		return 1
	case !core.PodReady(p):
		return 3
	case !s.owner.Available(p):
		return 4
	}
	return 5
}

// crowding counts the active pods on each node, of this set and of the others under the same controller.
func (s *set) crowding() map[string]int64 {
	crowd := map[string]int64{}
	controller := metav1.GetControllerOfNoCopy(s.Object)
	if controller == nil {
		for _, p := range s.active {
			crowd[p.Object.Spec.NodeName]++
		}
		return crowd
	}
	for sibling := range view.Owned(s.in.View, apps.ReplicaSets, controller.UID) {
		for p := range view.Owned(s.in.View, core.Pods, sibling.Object.UID) {
			if replica.Active(p.Object) {
				crowd[p.Object.Spec.NodeName]++
			}
		}
	}
	return crowd
}

func mostRestarts(statuses []corev1.ContainerStatus) int64 {
	var most int32
	for i := range statuses {
		most = max(most, statuses[i].RestartCount)
	}
	return int64(most)
}
