package podspec

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

const podRestartPolicy = "the pod's restartPolicy decides"

func warnContainer(f check.Field, c *corev1.Container) {
	f.Child("volumeDevices").Ignored(len(c.VolumeDevices) > 0, "no block device is attached")
	f.Child("resizePolicy").Ignored(len(c.ResizePolicy) > 0, "a running pod cannot be resized")
	f.Child("restartPolicyRules").Ignored(len(c.RestartPolicyRules) > 0, podRestartPolicy)
	warnResources(f.Child("resources"), &c.Resources)
	warnEnvironment(f.Child("env"), c.Env)
	warnHandlers(f, c)
	for i, port := range c.Ports {
		f.Child("ports").Index(i).Child("hostIP").Ignored(netutils.IsIPv6String(port.HostIP), "pods have IPv4 addresses only")
	}
	for i, mount := range c.VolumeMounts {
		f.Child("volumeMounts").Index(i).Child("bindMountOptions").Ignored(len(mount.BindMountOptions) > 0, "the volume is mounted without them")
	}
	if s := c.SecurityContext; s != nil {
		warnProfiles(f.Child("securityContext"), s.SELinuxOptions, s.AppArmorProfile, s.WindowsOptions)
		f.Child("securityContext", "procMount").Ignored(ptr.Deref(s.ProcMount, "") == corev1.UnmaskedProcMount, "/proc stays masked")
	}
}

func warnRestartPolicies(f check.Field, spec *corev1.PodSpec) {
	for i := range spec.InitContainers {
		policy := ptr.Deref(spec.InitContainers[i].RestartPolicy, corev1.ContainerRestartPolicyAlways)
		f.Child("initContainers").Index(i).Child("restartPolicy").Ignored(policy != corev1.ContainerRestartPolicyAlways,
			"only Always, which makes a sidecar, has a meaning here")
	}
	for i := range spec.Containers {
		f.Child("containers").Index(i).Child("restartPolicy").Ignored(spec.Containers[i].RestartPolicy != nil, podRestartPolicy)
	}
}

func warnResources(f check.Field, r *corev1.ResourceRequirements) {
	f.Child("claims").Ignored(len(r.Claims) > 0, noClaims)
	for _, name := range check.Keys(r.Limits) {
		f.Child("limits").Key(string(name)).Ignored(!isCPUOrMemory(name), "the scheduler counts it, but the node does not enforce it or attach a device")
	}
	warnMillibytes(f.Child("limits"), r.Limits)
	warnMillibytes(f.Child("requests"), r.Requests)
}

func warnMillibytes(f check.Field, list corev1.ResourceList) {
	if memory := list.Memory().DeepCopy(); !memory.RoundUp(0) {
		f.Key(string(corev1.ResourceMemory)).Warn(fmt.Sprintf("%s is a fraction of a byte; m means thousandths, and Mi mebibytes", list.Memory()))
	}
}

func warnEnvironment(list check.Field, env []corev1.EnvVar) {
	names := sets.New[string]()
	for i, variable := range env {
		if repeats(names, variable.Name) {
			list.Index(i).Warn(fmt.Sprintf("hides previous definition of %q", variable.Name))
		}
		list.Index(i).Child("valueFrom", "fileKeyRef").Ignored(variable.ValueFrom != nil && variable.ValueFrom.FileKeyRef != nil,
			"the other source is used")
	}
}

func warnHandlers(f check.Field, c *corev1.Container) {
	for name, probe := range probes(c) {
		warnHTTPGet(f.Child(name, "httpGet"), probe.HTTPGet)
		f.Child(name, "grpc", "mode").Ignored(probe.GRPC != nil && probe.GRPC.Mode != nil, "the probe does not use TLS")
	}
	for name, hook := range hooks(c) {
		warnHTTPGet(f.Child("lifecycle", name, "httpGet"), hook.HTTPGet)
		f.Child("lifecycle", name, "tcpSocket").Ignored(hook.TCPSocket != nil, "the hook will fail")
	}
}

func warnHTTPGet(f check.Field, get *corev1.HTTPGetAction) {
	f.Child("protocol").Ignored(get != nil && get.Protocol != nil, "the scheme alone decides")
}
