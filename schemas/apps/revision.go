package apps

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/kind"
)

// RevisionAnnotation numbers a Deployment's rollouts, on it and on its ReplicaSets.
const RevisionAnnotation = "deployment.kubernetes.io/revision"

// Revision reads that annotation, or gives 0.
func Revision(obj metav1.Object) int32 {
	n, err := strconv.ParseInt(obj.GetAnnotations()[RevisionAnnotation], 10, 32)
	if err != nil || n < 0 {
		return 0
	}
	return int32(n)
}

// RollingKind finds the kind of a resource if it has rollouts, or else gives nil. Such a kind's reactor emits
// event.RolloutStarted and event.RolloutCompleted, each caused by the change of template.
func RollingKind(resource string) *kind.Kind {
	for _, k := range []*kind.Kind{Deployments.Kind, StatefulSets.Kind, DaemonSets.Kind} {
		if k.Resource() == resource {
			return k
		}
	}
	return nil
}

// LatestRevision numbers the last rollout that a workload of such a kind has started, or is 0.
func LatestRevision(workload kind.Object) uint64 {
	if _, ok := workload.(*appsv1.Deployment); ok {
		return uint64(Revision(workload))
	}
	return uint64(max(0, RolloutOf(workload).Revision))
}
