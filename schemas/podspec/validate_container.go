package podspec

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

func (in *inspection) checkContainers(spec check.Field) {
	names, hostPorts := sets.New[string](), sets.New[string]()
	if len(in.spec.Containers) == 0 {
		spec.Child("containers").Required("")
	}
	for i := range in.spec.Containers {
		f, c := spec.Child("containers").Index(i), &in.spec.Containers[i]
		in.checkContainer(f, c, names)
		in.checkProbesAndHooks(f, c)
		checkHostPorts(f, c, hostPorts)
		in.checkHostNetworkPorts(f, c)
	}
	for i := range in.spec.InitContainers {
		f, c := spec.Child("initContainers").Index(i), &in.spec.InitContainers[i]
		in.checkContainer(f, c, names)
		in.checkInitContainer(f, c)
		checkHostPorts(spec.Child("initContainers").Index(0), c, sets.New[string]()) // path as in Kubernetes
	}
	in.checkEphemeral(spec.Child("ephemeralContainers"), names)
}

func (in *inspection) checkContainer(f check.Field, c *corev1.Container, names sets.Set[string]) {
	f.Child("name").Must(c.Name, validation.IsDNS1123Label)
	check.Unique(f.Child("name"), names, c.Name)
	if f.Child("image").Need(c.Image) && in.isPod { // a template's image may be a blank for a tool to fill
		f.Child("image").Is(c.Image, unpadded)
	}
	check.NeedOneOf(f.Child("imagePullPolicy"), c.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	check.NeedOneOf(f.Child("terminationMessagePolicy"), c.TerminationMessagePolicy,
		corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	checkPorts(f.Child("ports"), c.Ports)
	checkEnvironment(f, c)
	in.checkMounts(f.Child("volumeMounts"), c)
	in.checkDevices(f.Child("volumeDevices"), c)
	in.checkContainerResources(f, c)
	if c.SecurityContext != nil {
		in.checkContainerSecurity(f.Child("securityContext"), c.SecurityContext)
	}
}

func unpadded(value string) []string {
	return unless(value == strings.TrimSpace(value), "must not have leading or trailing whitespace")
}

// unless makes a check.Format's answer of one condition.
func unless(right bool, complaint string) []string {
	if right {
		return nil
	}
	return []string{complaint}
}

func (in *inspection) checkInitContainer(f check.Field, c *corev1.Container) {
	if ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
		in.checkProbesAndHooks(f, c)
		return
	}
	const why = "may not be set for init containers without restartPolicy=Always"
	if c.Lifecycle != nil {
		f.Child("lifecycle").Forbidden(why)
	}
	for name := range probes(c) {
		f.Child(name).Forbidden(why)
	}
}

func checkPorts(list check.Field, ports []corev1.ContainerPort) {
	names := sets.New[string]()
	for i, port := range ports {
		f := list.Index(i)
		if port.Name != "" && f.Child("name").Is(port.Name, validation.IsValidPortName) {
			check.Unique(f.Child("name"), names, port.Name)
		}
		if port.ContainerPort == 0 {
			f.Child("containerPort").Required("")
		} else {
			check.Port(f.Child("containerPort"), port.ContainerPort)
		}
		if port.HostPort != 0 {
			check.Port(f.Child("hostPort"), port.HostPort)
		}
		f.Child("protocol").Protocol(port.Protocol)
	}
}

func checkHostPorts(f check.Field, c *corev1.Container, taken sets.Set[string]) {
	for i, port := range c.Ports {
		if port.HostPort != 0 {
			check.Unique(f.Child("ports").Index(i).Child("hostPort"), taken, fmt.Sprintf("%s/%s/%d", port.Protocol, port.HostIP, port.HostPort))
		}
	}
}

func (in *inspection) checkHostNetworkPorts(f check.Field, c *corev1.Container) {
	for i, port := range c.Ports {
		if in.spec.HostNetwork && port.HostPort != 0 && port.HostPort != port.ContainerPort {
			f.Child("ports").Index(i).Child("hostPort").Invalid(port.HostPort, "must match `containerPort` when `hostNetwork` is true")
		}
	}
}

func (in *inspection) checkProbesAndHooks(f check.Field, c *corev1.Container) {
	for name, probe := range probes(c) {
		checkProbe(f.Child(name), probe, name == "readinessProbe")
	}
	for name, hook := range hooks(c) {
		checkHandler(f.Child("lifecycle", name), hook.Exec, hook.HTTPGet, hook.TCPSocket, member{"sleep", hook.Sleep != nil, func(f check.Field) {
			if grace := ptr.Deref(in.spec.TerminationGracePeriodSeconds, 0); hook.Sleep.Seconds < 0 || hook.Sleep.Seconds > grace {
				f.Invalid(hook.Sleep.Seconds, fmt.Sprintf("must be between 0 and terminationGracePeriodSeconds (%d)", grace))
			}
		}})
	}
}

func checkProbe(f check.Field, p *corev1.Probe, readiness bool) {
	checkHandler(f, p.Exec, p.HTTPGet, p.TCPSocket,
		member{"grpc", p.GRPC != nil, func(f check.Field) { check.Port(f.Child("port"), p.GRPC.Port) }})
	check.NotNegative(f.Child("initialDelaySeconds"), p.InitialDelaySeconds)
	check.NotNegative(f.Child("timeoutSeconds"), p.TimeoutSeconds)
	check.NotNegative(f.Child("periodSeconds"), p.PeriodSeconds)
	check.NotNegative(f.Child("failureThreshold"), p.FailureThreshold)
	check.NotNegative(f.Child("successThreshold"), p.SuccessThreshold)
	if !readiness && p.SuccessThreshold != 1 {
		f.Child("successThreshold").Invalid(p.SuccessThreshold, "must be 1")
	}
	switch grace := p.TerminationGracePeriodSeconds; {
	case grace == nil:
	case readiness:
		f.Child("terminationGracePeriodSeconds").Invalid(*grace, "must not be set for a readiness probe, which stops nothing")
	default:
		check.Positive(f.Child("terminationGracePeriodSeconds"), *grace)
	}
}

// checkHandler checks the actions that probes and hooks share, and the one that each has of its own.
func checkHandler(f check.Field, exec *corev1.ExecAction, get *corev1.HTTPGetAction, tcp *corev1.TCPSocketAction, own member) {
	checkUnion(f, "handler type",
		member{"exec", exec != nil, func(f check.Field) { needItems(f.Child("command"), exec.Command) }},
		member{"httpGet", get != nil, func(f check.Field) { checkHTTPGet(f, get) }},
		member{"tcpSocket", tcp != nil, func(f check.Field) { f.Child("port").PortOrName(tcp.Port) }},
		own)
}

func checkHTTPGet(f check.Field, get *corev1.HTTPGetAction) {
	f.Child("port").PortOrName(get.Port)
	check.OneOf(f.Child("scheme"), get.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
	for _, header := range get.HTTPHeaders {
		f.Child("httpHeaders").Is(header.Name, validation.IsHTTPHeaderName)
	}
}

func needItems[T any](f check.Field, items []T) {
	if len(items) == 0 {
		f.Required("")
	}
}

// containersAt yields what AllContainers does, each with its place below the spec.
func containersAt(f check.Field, spec *corev1.PodSpec) iter.Seq2[check.Field, *corev1.Container] {
	return func(yield func(check.Field, *corev1.Container) bool) {
		for i := range spec.InitContainers {
			if !yield(f.Child("initContainers").Index(i), &spec.InitContainers[i]) {
				return
			}
		}
		for i := range spec.Containers {
			if !yield(f.Child("containers").Index(i), &spec.Containers[i]) {
				return
			}
		}
		for i, c := range slices.Collect(Ephemeral(spec)) {
			if !yield(f.Child("ephemeralContainers").Index(i), c) {
				return
			}
		}
	}
}
