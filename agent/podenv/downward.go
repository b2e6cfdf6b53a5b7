package podenv

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"wake/schemas/podspec"
)

// Field gives the part of a pod that a fieldRef names.
func Field(pod *corev1.Pod, path string) (string, error) {
	if key, ok := subscript(path, "metadata.labels"); ok {
		return pod.Labels[key], nil
	}
	if key, ok := subscript(path, "metadata.annotations"); ok {
		return pod.Annotations[key], nil
	}
	switch path {
	case "metadata.name":
		return pod.Name, nil
	case "metadata.namespace":
		return pod.Namespace, nil
	case "metadata.uid":
		return string(pod.UID), nil
	case "metadata.labels":
		return quotedLines(pod.Labels), nil
	case "metadata.annotations":
		return quotedLines(pod.Annotations), nil
	case "spec.nodeName", "spec.host":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.hostIP":
		return pod.Status.HostIP, nil
	case "status.hostIPs":
		return joinIPs(pod.Status.HostIPs), nil
	case "status.podIP":
		return pod.Status.PodIP, nil
	case "status.podIPs":
		return joinIPs(pod.Status.PodIPs), nil
	}
	return "", fmt.Errorf("unsupported fieldPath: %s", path)
}

// subscript takes the key out of field['key'].
func subscript(path, field string) (string, bool) {
	rest, opened := strings.CutPrefix(path, field+"['")
	key, closed := strings.CutSuffix(rest, "']")
	return key, opened && closed
}

func quotedLines(pairs map[string]string) string {
	lines := make([]string, 0, len(pairs))
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		lines = append(lines, key+"="+strconv.Quote(pairs[key]))
	}
	return strings.Join(lines, "\n")
}

func joinIPs[T corev1.PodIP | corev1.HostIP](addresses []T) string {
	ips := make([]string, len(addresses))
	for i, address := range addresses {
		ips[i] = corev1.PodIP(address).IP
	}
	return strings.Join(ips, ",")
}

// Resource gives the request or limit that a resourceFieldRef names, in units of its divisor and rounded up.
// A container with no limit has the pod's, or else all that the node can allocate.
func Resource(node *corev1.Node, pod *corev1.Pod, ref *corev1.ResourceFieldSelector) (string, error) {
	container := podspec.Named(&pod.Spec, ref.ContainerName)
	if container == nil {
		return "", fmt.Errorf("resourceFieldRef: container %q not found", ref.ContainerName)
	}
	own := container.Resources
	list, suffix, _ := strings.Cut(ref.Resource, ".")
	switch name := corev1.ResourceName(suffix); list {
	case "requests":
		return divide(name, own.Requests[name], ref.Divisor), nil
	case "limits":
		limit := own.Limits[name]
		if limit.IsZero() && !strings.HasPrefix(suffix, corev1.ResourceHugePagesPrefix) {
			limit = inheritedLimit(node, pod, name)
		}
		return divide(name, limit, ref.Divisor), nil
	}
	return "", fmt.Errorf("unsupported container resource: %s", ref.Resource)
}

func inheritedLimit(node *corev1.Node, pod *corev1.Pod, name corev1.ResourceName) resource.Quantity {
	if pod.Spec.Resources != nil {
		if limit := pod.Spec.Resources.Limits[name]; !limit.IsZero() {
			return limit
		}
	}
	return node.Status.Allocatable[name]
}

func divide(name corev1.ResourceName, amount, divisor resource.Quantity) string {
	if divisor.Sign() <= 0 {
		divisor.Set(1)
	}
	scale := resource.Scale(0)
	if name == corev1.ResourceCPU {
		scale = resource.Milli
	}
	n, unit := amount.ScaledValue(scale), max(divisor.ScaledValue(scale), 1)
	units := n / unit
	if n%unit > 0 {
		units++
	}
	return strconv.FormatInt(units, 10)
}
