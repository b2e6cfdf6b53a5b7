package containers

import (
	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
)

// The kernel's units and bounds for CPU time.
const (
	cpuPeriod    = 100_000 // microseconds
	minCPUQuota  = 1_000   // microseconds
	sharesPerCPU = 1024
	minShares    = 2
	maxShares    = 262_144
	// maxMilliCPU is more than any machine has, and keeps the products below from overflowing.
	maxMilliCPU = 1 << 30
)

// Values of oom_score_adj: the higher, the sooner the kernel kills.
const (
	guaranteedScore = -997
	bestEffortScore = 1000
)

// systemCritical is the lowest priority of the pods that a node cannot do without.
const systemCritical = 2_000_001_000

func setResources(spec *specs.Spec, pod *corev1.Pod, c *corev1.Container, h host) {
	resources := spec.Linux.Resources
	if resources.CPU = new(specs.LinuxCPU); h.sharesCPU {
		requested := min(c.Resources.Requests.Cpu().MilliValue(), maxMilliCPU)
		resources.CPU.Shares = new(uint64(min(max(requested*sharesPerCPU/1000, minShares), maxShares)))
	}
	if limit := min(limitsOf(pod, c, corev1.ResourceCPU).Cpu().MilliValue(), maxMilliCPU); limit > 0 {
		resources.CPU.Period, resources.CPU.Quota = new(uint64(cpuPeriod)), new(max(limit*cpuPeriod/1000, minCPUQuota))
	}
	if limit := limitsOf(pod, c, corev1.ResourceMemory).Memory().Value(); limit > 0 {
		resources.Memory = &specs.LinuxMemory{Limit: &limit}
		if h.limitsSwap {
			resources.Memory.Swap = &limit // counts memory and swap together, so this allows no swap
		}
	}
	if h.killsGroups {
		resources.Unified = map[string]string{"memory.oom.group": "1"}
	}
	// Otherwise a container would inherit the 1024 of the shell that started Wake.
	spec.Process.Rlimits = []specs.POSIXRlimit{{Type: "RLIMIT_NOFILE", Soft: h.openFiles, Hard: h.openFiles}}
	spec.Process.OOMScoreAdj = new(max(oomScoreAdj(pod, c, h.memory), h.minOOMScoreAdj))
}

// limitsOf gives the limits that bind a container for one resource: its own, or else those of the whole pod.
func limitsOf(pod *corev1.Pod, c *corev1.Container, name corev1.ResourceName) *corev1.ResourceList {
	if _, own := c.Resources.Limits[name]; !own && pod.Spec.Resources != nil {
		return &pod.Spec.Resources.Limits
	}
	return &c.Resources.Limits
}

// oomScoreAdj places a burstable container between the other classes, by the share of the machine that it requested.
func oomScoreAdj(pod *corev1.Pod, c *corev1.Container, machineMemory int64) int {
	switch {
	case pod.Status.QOSClass == corev1.PodQOSGuaranteed, pod.Spec.Priority != nil && *pod.Spec.Priority >= systemCritical:
		return guaranteedScore
	case pod.Status.QOSClass == corev1.PodQOSBestEffort:
		return bestEffortScore
	}
	perMille := int(min(c.Resources.Requests.Memory().Value(), machineMemory) * 1000 / machineMemory)
	return min(max(1000-perMille, 1000+guaranteedScore), bestEffortScore-1)
}
