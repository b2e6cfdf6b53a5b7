package apps

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
