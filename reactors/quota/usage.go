package quota

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	amounts "k8s.io/apiserver/pkg/quota/v1"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"wake/schemas/core"
	"wake/schemas/kind"
)

const (
	countPrefix    = "count/"
	requestsPrefix = corev1.DefaultResourceRequestsPrefix
	// classInfix follows a storage class's name, in the names that bound only its claims.
	classInfix = ".storageclass.storage.k8s.io/"

	pods     = string(corev1.ResourcePods)
	services = string(corev1.ResourceServices)
	claims   = string(corev1.ResourcePersistentVolumeClaims)
)

// consumerOf gives the API resource whose objects use up what a quota names, or "" if none does.
func consumerOf(name corev1.ResourceName) string {
	text := string(name)
	if counted, ok := strings.CutPrefix(text, countPrefix); ok {
		return counted
	}
	switch _, ofClass, _ := strings.Cut(text, classInfix); {
	case name == corev1.ResourceRequestsStorage, ofClass == string(corev1.ResourceRequestsStorage), ofClass == claims:
		return claims
	case strings.HasPrefix(text, requestsPrefix):
		return pods
	case strings.Contains(text, "/"):
		return ""
	case strings.HasPrefix(text, services):
		return services
	case name == corev1.ResourceCPU, name == corev1.ResourceMemory, name == corev1.ResourceEphemeralStorage,
		strings.HasPrefix(text, core.LimitsPrefix), strings.HasPrefix(text, corev1.ResourceHugePagesPrefix):
		return pods
	}
	return text // validation leaves only the plural of a core kind
}

// bounds reports whether a quota names anything that the objects of an API resource use.
func bounds(q *corev1.ResourceQuota, apiResource string) bool {
	for name := range q.Spec.Hard {
		if consumerOf(name) == apiResource {
			return true
		}
	}
	return false
}

// usageOf is what an object takes of the things that a quota names. It has no zeros.
func usageOf(q *corev1.ResourceQuota, apiResource string, obj kind.Object, now time.Time) corev1.ResourceList {
	if !covers(q, obj) {
		return nil
	}
	all := corev1.ResourceList{corev1.ResourceName(countPrefix + apiResource): units(1)}
	switch obj := obj.(type) {
	case *corev1.Pod:
		addPod(all, obj, now)
	case *corev1.Service:
		addService(all, obj)
	case *corev1.PersistentVolumeClaim:
		addClaim(all, obj)
	default:
		all[corev1.ResourceName(apiResource)] = units(1)
	}
	for name, amount := range all {
		if _, named := q.Spec.Hard[name]; !named || amount.IsZero() || consumerOf(name) != apiResource {
			delete(all, name)
		}
	}
	return all
}

// Growth is how much more of a quota an object takes than its old version did, which is nil for a new object.
func Growth(q *corev1.ResourceQuota, apiResource string, obj, old kind.Object, now time.Time) corev1.ResourceList {
	usage := usageOf(q, apiResource, obj, now)
	if old == nil {
		return usage
	}
	return amounts.RemoveZeros(amounts.SubtractWithNonNegativeResult(usage, usageOf(q, apiResource, old, now)))
}

func units(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

// writtenOff is when a terminating pod stops counting, so that one on a lost node does not keep out its replacement.
func writtenOff(pod *corev1.Pod) (time.Time, bool) {
	if pod.DeletionTimestamp == nil {
		return time.Time{}, false
	}
	return pod.DeletionTimestamp.Add(time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second), true
}

func addPod(all corev1.ResourceList, pod *corev1.Pod, now time.Time) {
	if end, terminating := writtenOff(pod); core.PodFinished(pod) || terminating && !now.Before(end) {
		return
	}
	all[corev1.ResourcePods] = units(1)
	for name, amount := range podresource.PodRequests(pod, podresource.PodResourcesOptions{}) {
		if all[requestsPrefix+name] = amount; !strings.Contains(string(name), "/") {
			all[name] = amount
		}
	}
	for name, amount := range podresource.PodLimits(pod, podresource.PodResourcesOptions{}) {
		all[core.LimitsPrefix+name] = amount
	}
}

func addService(all corev1.ResourceList, svc *corev1.Service) {
	all[corev1.ResourceServices] = units(1)
	balanced := svc.Spec.Type == corev1.ServiceTypeLoadBalancer
	if balanced {
		all[corev1.ResourceServicesLoadBalancers] = units(1)
	}
	if balanced || svc.Spec.Type == corev1.ServiceTypeNodePort {
		ports := svc.Spec.Ports
		if !ptr.Deref(svc.Spec.AllocateLoadBalancerNodePorts, true) {
			ports = slices.DeleteFunc(slices.Clone(ports), func(p corev1.ServicePort) bool { return p.NodePort == 0 })
		}
		all[corev1.ResourceServicesNodePorts] = units(len(ports))
	}
}

func addClaim(all corev1.ResourceList, claim *corev1.PersistentVolumeClaim) {
	size := amounts.Max(claim.Spec.Resources.Requests, claim.Status.AllocatedResources)[corev1.ResourceStorage]
	size.RoundUp(0)
	all[corev1.ResourcePersistentVolumeClaims], all[corev1.ResourceRequestsStorage] = units(1), size
	if class := cmp.Or(claim.Annotations[corev1.BetaStorageClassAnnotation], ptr.Deref(claim.Spec.StorageClassName, "")); class != "" {
		prefix := corev1.ResourceName(class + classInfix)
		all[prefix+corev1.ResourcePersistentVolumeClaims], all[prefix+corev1.ResourceRequestsStorage] = units(1), size
	}
}
