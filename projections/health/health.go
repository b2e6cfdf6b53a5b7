// Package health sums up how a workload, a pod or a node fares, from that object alone. It runs for every write to one,
// so it does no I/O and allocates nothing. The projections store its verdicts: a change here raises their layout.
package health

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/apps"
	"wake/schemas/batch"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// Of gives an object's condition, or false if its kind has none.
func Of(obj kind.Object) (c report.Condition, ok bool) {
	switch o := obj.(type) {
	case *corev1.Pod:
		c = ofPod(o)
	case *corev1.Node:
		c = ofNode(o)
	case *appsv1.Deployment:
		c = ofDeployment(o)
	case *appsv1.ReplicaSet:
		c = ofReplicaSet(o)
	case *appsv1.StatefulSet:
		c = ofReplicas(o.Status.ReadyReplicas, wanted(o.Spec.Replicas), rolling(o))
	case *appsv1.DaemonSet:
		c = ofReplicas(o.Status.NumberReady, o.Status.DesiredNumberScheduled, rolling(o))
	case *batchv1.Job:
		c = ofJob(o)
	case *batchv1.CronJob:
		c = ofCronJob(o)
	default:
		return c, false
	}
	if obj.GetDeletionTimestamp() != nil {
		c.State, c.Reason = report.StateStopping, "Terminating"
	}
	return c, true
}

var controllers = []*kind.Kind{
	apps.ReplicaSets.Kind, apps.Deployments.Kind, apps.StatefulSets.Kind, apps.DaemonSets.Kind, batch.Jobs.Kind, batch.CronJobs.Kind,
}

// Parent is the workload that controls an object, or zero.
func Parent(obj metav1.Object) event.Subject {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		for _, k := range controllers {
			if k.GVK.Kind == owner.Kind && isOf(owner.APIVersion, k.GVK.Group) {
				return k.Subject(obj.GetNamespace(), owner.Name)
			}
		}
	}
	return event.Subject{}
}

func isOf(apiVersion, group string) bool {
	return len(apiVersion) > len(group) && apiVersion[:len(group)] == group && apiVersion[len(group)] == '/'
}

func is(state report.State, reason string) report.Condition {
	return report.Condition{State: state, Reason: reason}
}

func ofNode(node *corev1.Node) report.Condition {
	for _, c := range node.Status.Conditions {
		switch {
		case c.Type != corev1.NodeReady:
		case c.Status == corev1.ConditionFalse && c.LastTransitionTime.Sub(node.CreationTimestamp.Time) <= time.Second: // as it was born
		case c.Status != corev1.ConditionTrue:
			return is(report.StateFailing, "NotReady")
		case node.Spec.Unschedulable:
			return is(report.StateDegraded, "Cordoned")
		default:
			return is(report.StateReady, "")
		}
	}
	return is(report.StateChanging, "Joining")
}

// Finished reports whether an object is a pod or a Job that has run to its end.
func Finished(obj kind.Object) bool {
	switch o := obj.(type) {
	case *corev1.Pod:
		return core.PodFinished(o)
	case *batchv1.Job:
		c := ofJob(o)
		return c.State == report.StateFailing || c.Reason == "Completed"
	}
	return false
}
