// Package podspec holds the rules of a pod's spec: its defaults, its validation and its warnings.
// Pods share them with every kind that has a pod template.
package podspec

import (
	"cmp"
	_ "crypto/sha256" // an image reference parses only if its digest's algorithm is linked
	_ "crypto/sha512"
	"iter"
	"math"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

// Containers yields a spec's init containers, then its other containers.
func Containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// Default fills in what the spec of a pod or of a template leaves out.
func Default(spec *corev1.PodSpec) {
	spec.DNSPolicy = cmp.Or(spec.DNSPolicy, corev1.DNSClusterFirst)
	spec.RestartPolicy = cmp.Or(spec.RestartPolicy, corev1.RestartPolicyAlways)
	spec.SchedulerName = cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	fill(&spec.SecurityContext, corev1.PodSecurityContext{})
	fill(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	RoundUp(spec.Overhead)
	if spec.Resources != nil {
		RoundUp(spec.Resources.Limits, spec.Resources.Requests)
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
	for c := range Containers(spec) {
		defaultContainer(c)
	}
	for i := range spec.EphemeralContainers {
		defaultContainer((*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon))
	}
}

// DefaultPod adds to Default what only a pod gets. A template goes without, so that a later change to the field
// from which a value follows, such as a limit, still reaches its pods.
func DefaultPod(spec *corev1.PodSpec) {
	Default(spec)
	fill(&spec.EnableServiceLinks, corev1.DefaultEnableServiceLinks)
	if *spec.TerminationGracePeriodSeconds < 0 {
		spec.TerminationGracePeriodSeconds = ptr.To[int64](1)
	}
	for c := range Containers(spec) {
		addMissing(&c.Resources.Requests, c.Resources.Limits, func(corev1.ResourceName) bool { return true })
		if !spec.HostNetwork {
			continue
		}
		for i := range c.Ports {
			c.Ports[i].HostPort = cmp.Or(c.Ports[i].HostPort, c.Ports[i].ContainerPort)
		}
	}
	defaultPodResources(spec)
}

// RoundUp rounds quantities up to a thousandth, the finest that is stored, and caps them at what an int64 holds:
// comparing one such as 1e999999999 with another would write out all its digits.
func RoundUp(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, quantity := range list {
			if size := math.Abs(quantity.AsApproximateFloat64()); size > math.MaxInt64 || math.IsNaN(size) {
				list[name] = *resource.NewQuantity(int64(quantity.Sign())*math.MaxInt64, resource.DecimalSI)
			} else if exact := quantity.RoundUp(resource.Milli); !exact {
				list[name] = quantity
			}
		}
	}
}

func fill[T any](field **T, value T) {
	if *field == nil {
		*field = ptr.To(value)
	}
}

func defaultContainer(c *corev1.Container) {
	if c.ImagePullPolicy == "" {
		c.ImagePullPolicy = pullPolicyOf(c.Image)
	}
	c.TerminationMessagePath = cmp.Or(c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	c.TerminationMessagePolicy = cmp.Or(c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	RoundUp(c.Resources.Limits, c.Resources.Requests)
	for i := range c.Ports {
		c.Ports[i].Protocol = cmp.Or(c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, env := range c.Env {
		if env.ValueFrom != nil {
			defaultFieldRef(env.ValueFrom.FieldRef)
		}
	}
	for _, probe := range probes(c) {
		defaultProbe(probe)
	}
	for _, hook := range hooks(c) {
		defaultHTTPGet(hook.HTTPGet)
	}
}

// probes yields the probes that a container has, under their fields' names.
func probes(c *corev1.Container) iter.Seq2[string, *corev1.Probe] {
	return func(yield func(string, *corev1.Probe) bool) {
		_ = (c.LivenessProbe == nil || yield("livenessProbe", c.LivenessProbe)) &&
			(c.ReadinessProbe == nil || yield("readinessProbe", c.ReadinessProbe)) &&
			(c.StartupProbe == nil || yield("startupProbe", c.StartupProbe))
	}
}

// hooks yields the lifecycle hooks that a container has, under their fields' names.
func hooks(c *corev1.Container) iter.Seq2[string, *corev1.LifecycleHandler] {
	return func(yield func(string, *corev1.LifecycleHandler) bool) {
		l := ptr.Deref(c.Lifecycle, corev1.Lifecycle{})
		_ = (l.PostStart == nil || yield("postStart", l.PostStart)) && (l.PreStop == nil || yield("preStop", l.PreStop))
	}
}

// pullPolicyOf is Always for an image whose tag is, or is taken to be, latest.
func pullPolicyOf(image string) corev1.PullPolicy {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return corev1.PullIfNotPresent
	}
	if tagged, ok := reference.TagNameOnly(named).(reference.Tagged); ok && tagged.Tag() == "latest" {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func defaultProbe(p *corev1.Probe) {
	p.TimeoutSeconds = cmp.Or(p.TimeoutSeconds, 1)
	p.PeriodSeconds = cmp.Or(p.PeriodSeconds, 10)
	p.SuccessThreshold = cmp.Or(p.SuccessThreshold, 1)
	p.FailureThreshold = cmp.Or(p.FailureThreshold, 3)
	defaultHTTPGet(p.HTTPGet)
	if p.GRPC != nil {
		fill(&p.GRPC.Service, "")
	}
}

func defaultHTTPGet(get *corev1.HTTPGetAction) {
	if get != nil {
		get.Path = cmp.Or(get.Path, "/")
		get.Scheme = cmp.Or(get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultFieldRef(ref *corev1.ObjectFieldSelector) {
	if ref != nil {
		ref.APIVersion = cmp.Or(ref.APIVersion, "v1")
	}
}
