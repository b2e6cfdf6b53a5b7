package statefulset

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"wake/reactors/replica"
	"wake/reactors/revision"
	"wake/schemas/core"
	"wake/schemas/event"
)

func (s *set) standing(cause event.Seq) revision.Standing {
	next, wanted := s.Object.DeepCopy(), *s.Object.Spec.Replicas
	status := &next.Status
	*status = appsv1.StatefulSetStatus{
		ObservedGeneration: next.Generation, Conditions: status.Conditions, CollisionCount: new(ptr.Deref(s.history.Collisions, 0)),
		CurrentRevision: s.currentRevision(), UpdateRevision: s.history.Latest.Name,
	}
	var done int32 // the pods that are wanted, new and available
	for _, m := range s.members {
		active, available := replica.Active(m.Object), s.owner.Available(m.Object)
		updated := active && m.revision() == status.UpdateRevision
		status.Replicas++
		status.ReadyReplicas += count(core.PodReady(m.Object))
		status.AvailableReplicas += count(available)
		status.CurrentReplicas += count(active && m.revision() == status.CurrentRevision)
		status.UpdatedReplicas += count(updated)
		done += count(updated && available && s.wanted.Has(m.ordinal))
	}
	rolling := next.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType
	if rolling && status.Replicas == wanted && status.UpdatedReplicas == wanted && status.ReadyReplicas == wanted {
		status.CurrentRevision, status.CurrentReplicas = status.UpdateRevision, status.UpdatedReplicas
	}
	return revision.Standing{
		Next: next, Complete: done == wanted && status.Replicas == wanted, Cause: cause,
		Summary: fmt.Sprintf("has %d of %d pods: %d up to date, %d ready, %d available",
			status.Replicas, wanted, status.UpdatedReplicas, status.ReadyReplicas, status.AvailableReplicas),
	}
}

func count(holds bool) int32 {
	if holds {
		return 1
	}
	return 0
}
