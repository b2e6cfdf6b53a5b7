// Package core defines the kinds of the core API group, and the facts about them that reactors and agents share.
package core

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"

	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/podspec"
)

// Pods is the Pod kind.
var Pods = kind.Define[corev1.PodList](kind.Definition[*corev1.Pod]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Pod"), Plural: "pods", Namespaced: true,
		ShortNames: []string{"po"}, Categories: []string{"all"},
	},
	Rules: kind.Rules[*corev1.Pod]{
		Default:        defaultPod,
		PrepareCreate:  preparePod,
		PrepareUpdate:  preparePodUpdate,
		PrepareStatus:  preparePodStatus,
		Validate:       podspec.ValidatePod,
		ValidateUpdate: podspec.ValidatePodUpdate,
		ValidateStatus: validatePodStatus,
		Warn:           podspec.WarnPod,
		GracePeriod:    podGracePeriod,
		Fields:         podFields,
		Cells:          podCells,
		EventType:      podEventType,
		Node:           func(pod *corev1.Pod) string { return pod.Spec.NodeName },
		Facets: func(pod *corev1.Pod) kind.Facets {
			return kind.Facets{Spec: &pod.Spec, Ready: [2]bool{PodReady(pod), PodFinished(pod)}, Progress: podRuns(pod)}
		},
		Indexes: func(pod *corev1.Pod) []string { return append(podIndexes(pod), strayIndexes(pod)...) },
	},
	Columns: podColumns,
})

func defaultPod(pod *corev1.Pod) {
	podspec.DefaultPod(&pod.Spec)

	// podIP is the first of podIPs. Where they disagree, a client that knows only podIP has changed it.
	status := &pod.Status
	switch {
	case status.PodIP != "" && (len(status.PodIPs) == 0 || status.PodIPs[0].IP != status.PodIP):
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	case len(status.PodIPs) > 0:
		status.PodIP = status.PodIPs[0].IP
	}
}

func preparePod(pod *corev1.Pod) {
	pod.Generation = 1
	pod.Spec.DeprecatedServiceAccount = pod.Spec.ServiceAccountName
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: podspec.QOSClass(&pod.Spec)}
	if len(pod.Spec.SchedulingGates) > 0 {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, LastTransitionTime: pod.CreationTimestamp,
			Reason: corev1.PodReasonSchedulingGated, Message: "Scheduling is blocked due to non-empty scheduling gates",
		}}
	}
	podspec.MergeLabelKeys(pod)
	podspec.AdoptAppArmorAnnotations(pod)
}

func preparePodUpdate(pod, old *corev1.Pod) {
	pod.Status = old.Status
	if !equality.Semantic.DeepEqual(&pod.Spec, &old.Spec) {
		pod.Generation = old.Generation + 1
	}
}

func preparePodStatus(pod, old *corev1.Pod) {
	pod.Spec = old.Spec
	pod.OwnerReferences = old.OwnerReferences
	pod.DeletionTimestamp = old.DeletionTimestamp
	pod.Status.QOSClass = cmp.Or(pod.Status.QOSClass, old.Status.QOSClass)
	pod.Status.ObservedGeneration = cmp.Or(pod.Status.ObservedGeneration, old.Status.ObservedGeneration)
}

func podGracePeriod(pod *corev1.Pod, requested *int64) int64 {
	if pod.Spec.NodeName == "" || PodFinished(pod) {
		return 0 // nothing runs, so nothing has to stop
	}
	seconds := ptr.Deref(cmp.Or(requested, pod.Spec.TerminationGracePeriodSeconds), 0)
	if seconds < 0 {
		return 1
	}
	return seconds
}

func podFields(pod *corev1.Pod) fields.Set {
	return fields.Set{
		"spec.nodeName":            pod.Spec.NodeName,
		"spec.restartPolicy":       string(pod.Spec.RestartPolicy),
		"spec.schedulerName":       pod.Spec.SchedulerName,
		"spec.serviceAccountName":  pod.Spec.ServiceAccountName,
		"spec.hostNetwork":         strconv.FormatBool(pod.Spec.HostNetwork),
		"status.phase":             string(pod.Status.Phase),
		"status.podIP":             pod.Status.PodIP,
		"status.nominatedNodeName": pod.Status.NominatedNodeName,
	}
}

// podRuns changes whenever one of a pod's containers starts.
func podRuns(pod *corev1.Pod) (ids []string) {
	for _, status := range ContainerStatuses(pod) {
		if status.ContainerID != "" {
			ids = append(ids, status.ContainerID)
		}
	}
	return ids
}

func podEventType(pod, old *corev1.Pod) string {
	switch {
	case pod.Spec.NodeName != old.Spec.NodeName:
		return event.PodScheduled
	case len(pod.Spec.EphemeralContainers) > len(old.Spec.EphemeralContainers):
		return event.EphemeralContainerAdded
	case pod.Status.Phase == corev1.PodSucceeded && old.Status.Phase != corev1.PodSucceeded:
		return event.PodSucceeded
	case pod.Status.Phase == corev1.PodFailed && old.Status.Phase != corev1.PodFailed:
		return event.PodFailed
	case PodReady(pod) && !PodReady(old):
		return event.PodReady
	case !PodReady(pod) && PodReady(old):
		return event.PodNotReady
	case unschedulable(pod) && !unschedulable(old):
		return event.PodUnschedulable
	default:
		return OwnershipEventType(pod, old)
	}
}

func unschedulable(pod *corev1.Pod) bool {
	scheduled := PodCondition(&pod.Status, corev1.PodScheduled)
	return scheduled != nil && scheduled.Reason == corev1.PodReasonUnschedulable
}

// OwnershipEventType names an update in which an object gains or loses its controller, or returns "".
func OwnershipEventType(obj, old metav1.Object) string {
	has, had := metav1.GetControllerOfNoCopy(obj) != nil, metav1.GetControllerOfNoCopy(old) != nil
	switch {
	case has && !had:
		return event.Adopted
	case had && !has:
		return event.Released
	default:
		return ""
	}
}
