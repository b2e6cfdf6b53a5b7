package podspec

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// QOSClass ranks a pod by how fully it declares its CPU and memory.
func QOSClass(spec *corev1.PodSpec) corev1.PodQOSClass {
	var declared, exact = false, true
	weigh := func(r *corev1.ResourceRequirements) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := r.Requests[name], r.Limits[name]
			declared = declared || request.Sign() > 0 || limit.Sign() > 0
			exact = exact && limit.Sign() > 0 && request.Cmp(limit) == 0
		}
	}
	if spec.Resources != nil {
		weigh(spec.Resources)
	} else {
		for c := range Containers(spec) {
			weigh(&c.Resources)
		}
	}
	switch {
	case !declared:
		return corev1.PodQOSBestEffort
	case exact:
		return corev1.PodQOSGuaranteed
	default:
		return corev1.PodQOSBurstable
	}
}

// defaultPodResources gives a pod with limits of its own the requests of its containers, or else those limits.
func defaultPodResources(spec *corev1.PodSpec) {
	own := spec.Resources
	if own == nil || len(own.Limits)+len(own.Requests) == 0 {
		return
	}
	pod := &corev1.Pod{Spec: *spec}
	addMissing(&own.Limits, resourcehelper.AggregateContainerLimits(pod, resourcehelper.PodResourcesOptions{}),
		func(name corev1.ResourceName) bool {
			_, requested := own.Requests[name]
			return isHugePages(name) && !requested
		})
	if len(own.Limits) == 0 {
		return
	}
	addMissing(&own.Requests, containerRequests(spec), isCPUOrMemory)
	addMissing(&own.Requests, own.Limits, isPodLevel)
}

// containerRequests is the most that a pod's containers request at any one time.
func containerRequests(spec *corev1.PodSpec) corev1.ResourceList {
	return resourcehelper.AggregateContainerRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
}

// addMissing copies into a list the wanted resources that it lacks.
func addMissing(into *corev1.ResourceList, from corev1.ResourceList, wanted func(corev1.ResourceName) bool) {
	for name, quantity := range from {
		if _, has := (*into)[name]; has || !wanted(name) {
			continue
		}
		if *into == nil {
			*into = corev1.ResourceList{}
		}
		(*into)[name] = quantity.DeepCopy()
	}
}

// Supplement copies into a list the resources that it lacks.
func Supplement(into *corev1.ResourceList, from corev1.ResourceList) {
	addMissing(into, from, func(corev1.ResourceName) bool { return true })
}

// CompareRatio is -1, 0 or 1 as a/b is less than, equal to or greater than ratio. It is exact, and takes a b of 0.
func CompareRatio(a, b, ratio resource.Quantity) int {
	product := b.DeepCopy()
	return a.AsDec().Cmp(product.AsDec().Mul(b.AsDec(), ratio.AsDec()))
}

// IsExclusive reports whether a resource cannot be overcommitted, so that a request for it must equal the limit.
func IsExclusive(name corev1.ResourceName) bool { return isExtended(name) || isHugePages(name) }

func isCPUOrMemory(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func isPodLevel(name corev1.ResourceName) bool { return isCPUOrMemory(name) || isHugePages(name) }

// isExtended reports whether a resource is one that a vendor defines, such as example.com/gpu.
func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}
