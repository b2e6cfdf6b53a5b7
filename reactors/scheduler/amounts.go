package scheduler

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresource "k8s.io/component-helpers/resource"
)

// amounts is a ResourceList in a form that is quick to add and compare: cpu in thousandths, the rest in units.
type amounts struct {
	cpu, memory, pods int64
	other             map[corev1.ResourceName]int64
}

// maxAmount, 8 PiB of memory, is where amounts stop growing, so that no manifest can overflow a sum or a score.
const maxAmount = 1 << 53

func plus(a, b int64) int64 { return min(a+b, maxAmount) }

func scaled(q resource.Quantity, scale resource.Scale) int64 {
	if q.AsApproximateFloat64() >= maxAmount {
		return maxAmount
	}
	return min(q.ScaledValue(scale), maxAmount)
}

func (a *amounts) addList(list corev1.ResourceList) {
	for name, q := range list {
		switch name {
		case corev1.ResourceCPU:
			a.cpu = plus(a.cpu, scaled(q, resource.Milli))
		case corev1.ResourceMemory:
			a.memory = plus(a.memory, scaled(q, 0))
		case corev1.ResourcePods:
			a.pods = plus(a.pods, scaled(q, 0))
		default:
			a.addOther(name, scaled(q, 0))
		}
	}
}

// add adds b or, with a sign of -1, takes it away.
func (a *amounts) add(b amounts, sign int64) {
	a.cpu, a.memory, a.pods = plus(a.cpu, sign*b.cpu), plus(a.memory, sign*b.memory), plus(a.pods, sign*b.pods)
	for name, amount := range b.other {
		a.addOther(name, sign*amount)
	}
}

func (a *amounts) addOther(name corev1.ResourceName, amount int64) {
	if a.other == nil {
		a.other = map[corev1.ResourceName]int64{}
	}
	a.other[name] = plus(a.other[name], amount)
}

// demand is what one pod, or all the pods on a node, ask for.
type demand struct {
	// requested decides whether a pod fits.
	requested amounts
	// presumed ranks nodes. It fills in the requests that a container leaves out, or such pods would pile up on one node.
	presumed amounts
}

var presumedRequests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("200Mi")}

func (d *demand) add(more demand, sign int64) {
	d.requested.add(more.requested, sign)
	d.presumed.add(more.presumed, sign)
}

func demandOf(p *corev1.Pod) demand {
	if len(p.Spec.InitContainers) > 0 || p.Spec.Overhead != nil || p.Spec.Resources != nil {
		return fullDemand(p)
	}
	// Every decision reads every pod, and a plain sum is several times quicker.
	d := demand{requested: amounts{pods: 1}}
	for i := range p.Spec.Containers {
		requests := p.Spec.Containers[i].Resources.Requests
		d.requested.addList(requests)
		d.presumed.cpu = plus(d.presumed.cpu, presume(requests, corev1.ResourceCPU, resource.Milli))
		d.presumed.memory = plus(d.presumed.memory, presume(requests, corev1.ResourceMemory, 0))
	}
	return d
}

func presume(requests corev1.ResourceList, name corev1.ResourceName, scale resource.Scale) int64 {
	if q, ok := requests[name]; ok {
		return scaled(q, scale)
	}
	return scaled(presumedRequests[name], scale)
}

// fullDemand allows for init containers, sidecars, overhead and the pod's own requests.
func fullDemand(p *corev1.Pod) demand {
	d := demand{requested: amounts{pods: 1}}
	d.requested.addList(podresource.PodRequests(p, podresource.PodResourcesOptions{}))
	d.presumed.addList(podresource.PodRequests(p, podresource.PodResourcesOptions{NonMissingContainerRequests: presumedRequests}))
	d.presumed.other = nil
	return d
}
