package core

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Selecting is the index term of the Services that require a label of their pods. Each is under just one of its labels,
// so a pod's own labels lead to every Service that may select it, and to none twice.
func Selecting(namespace, key, value string) string {
	return "selects " + namespace + " " + key + "=" + value
}

func selectorIndexes(service *corev1.Service) []string {
	if !SelectsPods(service) {
		return nil
	}
	key := slices.Min(slices.Collect(maps.Keys(service.Spec.Selector)))
	return []string{Selecting(service.Namespace, key, service.Spec.Selector[key])}
}

// Strayed is the index term of the pods with a generateName, but for those that a ReplicaSet of that name controls.
func Strayed(namespace, generateName string) string {
	return "strayed " + namespace + " " + generateName
}

func strayIndexes(pod *corev1.Pod) []string {
	owner := metav1.GetControllerOfNoCopy(pod)
	if pod.GenerateName == "" || owner != nil && owner.Kind == "ReplicaSet" && strings.HasPrefix(owner.APIVersion, "apps/") && owner.Name+"-" == pod.GenerateName {
		return nil
	}
	return []string{Strayed(pod.Namespace, pod.GenerateName)}
}
