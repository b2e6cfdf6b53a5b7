package apps

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/event"
)

// Rollout is the latest of a StatefulSet or DaemonSet. Kubernetes' status has no field for it, so it is kept as a
// condition, where no apply, replace or restore can lose it.
type Rollout struct {
	// Revision is 0 before the first.
	Revision int64
	// Complete stays true once it is, whatever then befalls the pods.
	Complete bool
}

const (
	rolloutCondition = "Progressing"
	rolloutMessage   = "revision %d"
)

// RolloutOf reads it. For any other kind it is zero.
func RolloutOf(obj metav1.Object) (r Rollout) {
	read := func(conditionType, reason, message string) {
		if conditionType == rolloutCondition {
			_, err := fmt.Sscanf(message, rolloutMessage, &r.Revision)
			r.Complete = err == nil && reason == event.RolloutCompleted
		}
	}
	switch set := obj.(type) {
	case *appsv1.StatefulSet:
		for _, c := range set.Status.Conditions {
			read(string(c.Type), c.Reason, c.Message)
		}
	case *appsv1.DaemonSet:
		for _, c := range set.Status.Conditions {
			read(string(c.Type), c.Reason, c.Message)
		}
	}
	return r
}

// SetRollout writes it.
func SetRollout(obj metav1.Object, r Rollout, now time.Time) {
	reason, message, at := event.RolloutStarted, fmt.Sprintf(rolloutMessage, r.Revision), metav1.NewTime(now)
	if r.Complete {
		reason = event.RolloutCompleted
	}
	switch set := obj.(type) {
	case *appsv1.StatefulSet:
		set.Status.Conditions = append(
			slices.DeleteFunc(set.Status.Conditions, func(c appsv1.StatefulSetCondition) bool { return c.Type == rolloutCondition }),
			appsv1.StatefulSetCondition{Type: rolloutCondition, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastTransitionTime: at})
	case *appsv1.DaemonSet:
		set.Status.Conditions = append(
			slices.DeleteFunc(set.Status.Conditions, func(c appsv1.DaemonSetCondition) bool { return c.Type == rolloutCondition }),
			appsv1.DaemonSetCondition{Type: rolloutCondition, Status: corev1.ConditionTrue, Reason: reason, Message: message, LastTransitionTime: at})
	}
}

// Held reports whether a StatefulSet's or DaemonSet's rollout has gone as far as its strategy lets it go by itself:
// the rest waits for someone to lower a partition, or to delete pods.
func Held(obj metav1.Object) bool {
	switch set := obj.(type) {
	case *appsv1.StatefulSet:
		wanted, s := int(ptr.Deref(set.Spec.Replicas, 1)), &set.Status
		kept := Partition(set)
		if set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			kept = wanted
		}
		outdated := wanted - int(s.UpdatedReplicas)
		return s.ObservedGeneration == set.Generation && int(s.AvailableReplicas) >= wanted && 0 < outdated && outdated <= kept
	case *appsv1.DaemonSet:
		s := &set.Status
		return s.ObservedGeneration == set.Generation && set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType &&
			s.NumberUnavailable == 0 && s.UpdatedNumberScheduled < s.DesiredNumberScheduled
	}
	return false
}
