package core

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
)

func validatePodStatus(pod, old *corev1.Pod) field.ErrorList {
	f, status := check.Update(&pod.ObjectMeta, &old.ObjectMeta).Child("status"), &pod.Status
	check.NotNegative(f.Child("observedGeneration"), status.ObservedGeneration)
	f.Child("qosClass").Immutable(status.QOSClass, old.Status.QOSClass)
	f.Child("nominatedNodeName").May(status.NominatedNodeName, validation.IsDNS1123Subdomain)
	for i, c := range status.Conditions {
		f.Child("conditions").Index(i).Child("Type").Is(string(c.Type), validation.IsQualifiedName) // Kubernetes' spelling
		check.NotNegative(f.Child("conditions").Index(i).Child("observedGeneration"), c.ObservedGeneration)
	}
	checkAddresses(f.Child("podIPs"), status.PodIPs)
	checkAddresses(f.Child("hostIPs"), status.HostIPs)
	if len(status.HostIPs) > 0 && status.HostIPs[0].IP != status.HostIP {
		f.Child("hostIPs").Index(0).Child("ip").Invalid(status.HostIPs[0].IP, "must be equal to `hostIP`")
	}
	for i := range status.ContainerStatuses {
		if c := &status.ContainerStatuses[i]; c.State.Terminated == nil && endedForGood(old, c.Name) {
			f.Child("containerStatuses").Index(i).Child("state").Forbidden("the container has ended, and the pod's restartPolicy keeps it so")
		}
	}
	for i, c := range status.EphemeralContainerStatuses {
		ended := func(was corev1.ContainerStatus) bool { return was.Name == c.Name && was.State.Terminated != nil }
		if c.State.Terminated == nil && slices.ContainsFunc(old.Status.EphemeralContainerStatuses, ended) {
			f.Child("ephemeralContainerStatuses").Index(i).Child("state").Forbidden("an ephemeral container runs only once")
		}
	}
	return f.Faults()
}

func checkAddresses[T corev1.PodIP | corev1.HostIP](f check.Field, addresses []T) {
	var ips []string
	for i, address := range addresses {
		if ip := corev1.PodIP(address).IP; f.Index(i).IP(ip) {
			ips = append(ips, ip)
		}
	}
	f.OneOfEachFamily(ips)
}

func endedForGood(pod *corev1.Pod, container string) bool {
	for i := range pod.Status.ContainerStatuses {
		if c := &pod.Status.ContainerStatuses[i]; c.Name == container && c.State.Terminated != nil {
			policy := pod.Spec.RestartPolicy
			return policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && c.State.Terminated.ExitCode == 0
		}
	}
	return false
}
