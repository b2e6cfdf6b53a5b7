package podspec

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

const (
	noAppArmor = "no AppArmor profile is applied"
	noSELinux  = "no SELinux label is applied"
	noWindows  = "only Linux containers are run"
	noClaims   = "no device is allocated"
)

// WarnPod names what a pod asks for and will not get, and its likely mistakes.
func WarnPod(pod *corev1.Pod) []string {
	return warn(check.Object(), pod.Annotations, &pod.Spec)
}

// WarnTemplate is WarnPod for the template at f.
func WarnTemplate(f check.Field, template *corev1.PodTemplateSpec) []string {
	return warn(f, template.Annotations, &template.Spec)
}

func warn(pod check.Field, annotations map[string]string, spec *corev1.PodSpec) []string {
	warnAnnotations(pod.Child("metadata", "annotations"), annotations)
	f := pod.Child("spec")
	warnPlacement(f, spec)
	warnIsolation(f, spec)
	for i := range spec.Volumes {
		warnVolume(f.Child("volumes").Index(i), &spec.Volumes[i].VolumeSource)
	}
	for f, c := range containersAt(f, spec) {
		warnContainer(f, c)
	}
	warnRestartPolicies(f, spec)
	return pod.Warnings()
}

func warnAnnotations(f check.Field, annotations map[string]string) {
	for _, key := range check.Keys(annotations) {
		f.Key(key).Ignored(isSeccompKey(key), "set securityContext.seccompProfile instead")
		f.Key(key).Ignored(strings.HasPrefix(key, appArmorPrefix) && annotations[key] != "unconfined", noAppArmor)
		f.Key(key).Ignored(key == "kubernetes.io/ingress-bandwidth" || key == "kubernetes.io/egress-bandwidth", "traffic is not shaped")
	}
}

func warnPlacement(f check.Field, spec *corev1.PodSpec) {
	f.Child("resourceClaims").Ignored(len(spec.ResourceClaims) > 0, noClaims)
	f.Child("schedulingGroup").Ignored(spec.SchedulingGroup != nil, "each pod is scheduled by itself")
	f.Child("evictionResponders").Ignored(len(spec.EvictionResponders) > 0, "no responder is asked")
}

func warnIsolation(f check.Field, spec *corev1.PodSpec) {
	f.Child("runtimeClassName").Ignored(spec.RuntimeClassName != nil, "every container is run by runc")
	f.Child("hostUsers").Ignored(!ptr.Deref(spec.HostUsers, true), "the pod shares the host's user namespace")
	f.Child("os").Ignored(spec.OS != nil && spec.OS.Name != corev1.Linux, "the node will reject the pod")
	f.Child("resources").Ignored(spec.Resources != nil && len(spec.Resources.Limits)+len(spec.Resources.Requests) > 0,
		"the scheduler counts the pod's requests, but its limits bind each container by itself")
	if s := spec.SecurityContext; s != nil {
		warnProfiles(f.Child("securityContext"), s.SELinuxOptions, s.AppArmorProfile, s.WindowsOptions)
		f.Child("securityContext", "seLinuxChangePolicy").Ignored(s.SELinuxChangePolicy != nil, noSELinux)
	}
}

// warnProfiles lets pass the empty and unconfined values that many charts set.
func warnProfiles(f check.Field, seLinux *corev1.SELinuxOptions, appArmor *corev1.AppArmorProfile, windows *corev1.WindowsSecurityContextOptions) {
	f.Child("seLinuxOptions").Ignored(len(setFields(seLinux)) > 0, noSELinux)
	f.Child("appArmorProfile").Ignored(appArmor != nil && appArmor.Type != corev1.AppArmorProfileTypeUnconfined, noAppArmor)
	f.Child("windowsOptions").Ignored(len(setFields(windows)) > 0, noWindows)
}
