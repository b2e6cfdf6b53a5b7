package podspec

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"wake/schemas/check"
)

// The annotations that came before securityContext had fields for these profiles.
const (
	appArmorPrefix = "container.apparmor.security.beta.kubernetes.io/"
	seccompPrefix  = "container.seccomp.security.alpha.kubernetes.io/"
	seccompKey     = "seccomp.security.alpha.kubernetes.io/pod"
)

// checkAnnotations checks the annotations that have a meaning on a pod.
func checkAnnotations(f check.Field, annotations map[string]string, spec *corev1.PodSpec) {
	for _, key := range check.Keys(annotations) {
		switch value := annotations[key]; {
		case key == corev1.PodDeletionCost:
			f.Key(key).Is(value, deletionCost)
		case key == corev1.MirrorPodAnnotationKey && spec.NodeName == "":
			f.Key(key).Invalid(value, "a mirror pod needs spec.nodeName")
		case isSeccompKey(key):
			f.Child(key).Is(value, profileName) // path as in Kubernetes
		case strings.HasPrefix(key, appArmorPrefix):
			f.Key(key).May(value, profileName)
			if !hasContainer(spec, strings.TrimPrefix(key, appArmorPrefix)) {
				f.Key(key).Invalid(value, "names no container of the pod")
			}
		}
	}
}

// AdoptAppArmorAnnotations writes each AppArmor annotation of a new pod into its container's field, if that is unset.
func AdoptAppArmorAnnotations(pod *corev1.Pod) {
	for c := range Containers(&pod.Spec) {
		if profile := appArmorProfile(pod.Annotations[appArmorPrefix+c.Name]); profile != nil {
			fill(&c.SecurityContext, corev1.SecurityContext{})
			fill(&c.SecurityContext.AppArmorProfile, *profile)
		}
	}
}

func appArmorProfile(annotation string) *corev1.AppArmorProfile {
	switch name, local := strings.CutPrefix(annotation, "localhost/"); {
	case local && name != "":
		return &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeLocalhost, LocalhostProfile: &name}
	case annotation == "runtime/default":
		return &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeRuntimeDefault}
	case annotation == "unconfined":
		return &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}
	default:
		return nil
	}
}

func isSeccompKey(key string) bool { return key == seccompKey || strings.HasPrefix(key, seccompPrefix) }

func deletionCost(value string) []string {
	_, err := strconv.ParseInt(value, 10, 32)
	return unless(err == nil && value[0] != '+' && (value[0] != '0' || value == "0"), "must be a 32-bit integer")
}

func profileName(value string) []string {
	known := value == "runtime/default" || value == "docker/default" || value == "unconfined"
	return unless(known || strings.HasPrefix(value, "localhost/"), "must be runtime/default, unconfined or localhost/<profile>")
}

func hasContainer(spec *corev1.PodSpec, name string) bool {
	for c := range Containers(spec) {
		if c.Name == name {
			return true
		}
	}
	return false
}
