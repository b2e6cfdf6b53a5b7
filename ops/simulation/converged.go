package simulation

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"wake/projections/view"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/kind"
)

// checkConverged requires of every object that it is as it should be, and says so.
func (w *world) checkConverged() {
	v, exists := w.view(), map[types.UID]bool{}
	for entry := range v.All() {
		exists[entry.Object.GetUID()] = true
	}
	for entry := range v.All() {
		problem := shortfall(v, entry.Object)
		for _, owner := range entry.Object.GetOwnerReferences() {
			if !exists[owner.UID] {
				problem = "has outlived its owner"
			}
		}
		if ns := entry.Subject.Namespace; ns != "" && v.Lookup(core.Namespaces.Subject("", ns)) == nil {
			problem = "has outlived its namespace"
		}
		if entry.Marks.Deleting != 0 {
			problem = fmt.Sprintf("is still being deleted, with the finalizers %v", entry.Object.GetFinalizers())
		}
		if problem != "" {
			w.violate(Convergence, "%s %s", entry.Subject, problem)
		}
	}
}

// shortfall says how an object falls short of its spec, or gives "".
func shortfall(v *view.View, obj kind.Object) string {
	switch obj := obj.(type) {
	case *corev1.Node:
		if !core.NodeReady(obj) || len(obj.Spec.Taints) > 0 || obj.Spec.PodCIDR == "" {
			return fmt.Sprintf("is not ready, lacks a range, or has taints: %v", obj.Spec.Taints)
		}
	case *corev1.Pod:
		if obj.Status.Phase == corev1.PodPending || len(obj.Finalizers) > 0 {
			return fmt.Sprintf("is %s, with the finalizers %v", obj.Status.Phase, obj.Finalizers)
		}
	case *corev1.Service:
		return misrouting(v, obj)
	case *appsv1.Deployment:
		var pods []*corev1.Pod
		for set := range view.Owned(v, apps.ReplicaSets, obj.UID) {
			pods = append(pods, activePods(v, set.Object.UID)...)
		}
		s := obj.Status
		return unfinished(obj, pods, *obj.Spec.Replicas, s.ObservedGeneration, s.Replicas, s.UpdatedReplicas, s.AvailableReplicas)
	case *appsv1.StatefulSet:
		s := obj.Status
		return unfinished(obj, activePods(v, obj.UID), *obj.Spec.Replicas, s.ObservedGeneration, s.Replicas, s.UpdatedReplicas, s.AvailableReplicas)
	case *appsv1.DaemonSet:
		s, nodes := obj.Status, int32(len(slices.Collect(v.In(core.Nodes.Kind, ""))))
		return unfinished(obj, activePods(v, obj.UID), nodes, s.ObservedGeneration, s.DesiredNumberScheduled, s.UpdatedNumberScheduled, s.NumberAvailable)
	case *batchv1.Job:
		ended := slices.ContainsFunc(obj.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == batchv1.JobFailed || c.Type == batchv1.JobComplete && obj.Status.Succeeded == *obj.Spec.Completions
		})
		if !ended || obj.Status.Active > 0 || obj.Spec.TTLSecondsAfterFinished != nil {
			return fmt.Sprintf("has not ended, or not expired: %s", &obj.Status)
		}
	}
	return ""
}

// unfinished says how a workload's pods, or the counts in its status, differ from what is wanted.
func unfinished(workload kind.Object, pods []*corev1.Pod, wanted int32, observed int64, counts ...int32) string {
	current := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return !core.PodReady(pod) || image(pod) != templateOf(workload).Spec.Containers[0].Image
	})
	switch {
	case len(pods) != int(wanted) || len(current) != int(wanted):
		return fmt.Sprintf("wants %d pods and has %d, of which %d are ready and have its image", wanted, len(pods), len(current))
	case observed != workload.GetGeneration() || slices.ContainsFunc(counts, func(n int32) bool { return n != wanted }):
		return fmt.Sprintf("has its %d pods at generation %d, and reports %v at generation %d", wanted, workload.GetGeneration(), counts, observed)
	}
	return ""
}

func misrouting(v *view.View, service *corev1.Service) string {
	if len(service.Spec.Selector) == 0 {
		return ""
	}
	var want, have []string
	for pod := range view.Select(v, core.Pods, service.Namespace, labels.SelectorFromSet(service.Spec.Selector)) {
		if core.PodReady(pod.Object) {
			want = append(want, pod.Subject.Name+" at "+pod.Object.Status.PodIP)
		}
	}
	for slice := range view.Select(v, discovery.EndpointSlices, service.Namespace, labels.SelectorFromSet(labels.Set{discoveryv1.LabelServiceName: service.Name})) {
		for _, endpoint := range slice.Object.Endpoints {
			if *endpoint.Conditions.Ready {
				have = append(have, endpoint.TargetRef.Name+" at "+endpoint.Addresses[0])
			}
		}
	}
	slices.Sort(want)
	if slices.Sort(have); !slices.Equal(have, want) {
		return fmt.Sprintf("leads to %q, and its ready pods are %q", have, want)
	}
	return ""
}
