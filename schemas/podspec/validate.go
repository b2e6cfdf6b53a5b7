package podspec

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

// Clients match on the paths of faults, so these are Kubernetes' own, even where one skips an index or a level.
// Such places are marked "path as in Kubernetes".

// ValidatePod checks a new pod.
func ValidatePod(pod *corev1.Pod) field.ErrorList {
	root := inspectPod(pod)
	spec := root.Child("spec")
	if len(pod.Spec.EphemeralContainers) > 0 {
		spec.Child("ephemeralContainers").Forbidden("cannot be set on create")
	}
	if pod.Spec.NodeName != "" && len(pod.Spec.SchedulingGates) > 0 {
		spec.Child("nodeName").Forbidden("cannot be set until all schedulingGates have been cleared")
	}
	return root.Faults()
}

// inspectPod checks what must hold of a pod throughout its life.
func inspectPod(pod *corev1.Pod) check.Field {
	root := check.Namespaced(&pod.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	checkAnnotations(root.Child("metadata", "annotations"), pod.Annotations, &pod.Spec)
	(&inspection{spec: &pod.Spec, isPod: true}).check(root.Child("spec"))
	return root
}

// CheckTemplate checks the pod template at f. Which restart policies suit it is for the workload to say.
func CheckTemplate(f check.Field, template *corev1.PodTemplateSpec) {
	f.Child("labels").Labels(template.Labels) // path as in Kubernetes
	f.Child("annotations").Annotations(template.Annotations)
	checkAnnotations(f.Child("annotations"), template.Annotations, &template.Spec)
	(&inspection{spec: &template.Spec}).check(f.Child("spec"))
	if len(template.Spec.EphemeralContainers) > 0 {
		f.Child("spec", "ephemeralContainers").Forbidden("a template cannot have ephemeral containers")
	}
}

// inspection is what the checks of a spec's parts know of the whole.
type inspection struct {
	spec    *corev1.PodSpec
	isPod   bool                            // and not a template, which admission has yet to complete
	volumes map[string]*corev1.VolumeSource // the valid ones
}

func (in *inspection) check(f check.Field) {
	spec := in.spec
	in.checkVolumes(f.Child("volumes"))
	in.checkContainers(f)
	in.checkPodResources(f)
	in.checkPodSecurity(f)
	in.checkOS(f)
	checkHostnames(f, spec)
	checkDNS(f, spec)
	checkScheduling(f, spec)

	check.NeedOneOf(f.Child("restartPolicy"), spec.RestartPolicy,
		corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	check.Between(f.Child("activeDeadlineSeconds"), ptr.Deref(spec.ActiveDeadlineSeconds, 1), 1, math.MaxInt32)
	f.Child("serviceAccountName").May(spec.ServiceAccountName, validation.IsDNS1123Subdomain)
	if spec.RuntimeClassName != nil {
		f.Child("runtimeClassName").Is(*spec.RuntimeClassName, validation.IsDNS1123Subdomain)
	}
	for i, gate := range spec.ReadinessGates {
		f.Child("readinessGates").Index(i).Child("conditionType").Is(string(gate.ConditionType), validation.IsQualifiedName)
	}
}

func checkHostnames(f check.Field, spec *corev1.PodSpec) {
	f.Child("hostname").May(spec.Hostname, validation.IsDNS1123Label)
	f.Child("subdomain").May(spec.Subdomain, validation.IsDNS1123Label)
	if name := spec.HostnameOverride; name != nil {
		f := f.Child("hostnameOverride")
		f.Is(*name, validation.IsDNS1123Subdomain)
		f.MaxBytes(len(*name), 64)
		f.ForbiddenIf(spec.HostNetwork || ptr.Deref(spec.SetHostnameAsFQDN, false), "may not be set with hostNetwork or setHostnameAsFQDN")
	}
	for i, alias := range spec.HostAliases {
		f := f.Child("hostAliases").Index(i)
		f.Child("ip").IP(alias.IP)
		for j, name := range alias.Hostnames {
			f.Child("hostnames").Index(j).Is(name, validation.IsDNS1123Subdomain)
		}
	}
}

func checkDNS(f check.Field, spec *corev1.PodSpec) {
	check.NeedOneOf(f.Child("dnsPolicy"), spec.DNSPolicy,
		corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	switch config, own := spec.DNSConfig, spec.DNSPolicy == corev1.DNSNone; {
	case own && config == nil:
		f.Child("dnsConfig").Required("must be set when dnsPolicy is None")
	case own && len(config.Nameservers) == 0:
		f.Child("dnsConfig", "nameservers").Required("needs at least one name server when dnsPolicy is None")
	case config != nil:
		checkDNSConfig(f.Child("dnsConfig"), config)
	}
}

func checkDNSConfig(f check.Field, config *corev1.PodDNSConfig) {
	if len(config.Nameservers) > 3 {
		f.Child("nameservers").Invalid(config.Nameservers, "must not have more than 3 name servers")
	}
	for i, server := range config.Nameservers {
		f.Child("nameservers").Index(i).IP(server)
	}
	if len(config.Searches) > 32 || len(strings.Join(config.Searches, " ")) > 2048 {
		f.Child("searches").Invalid(config.Searches, "must not have more than 32 domains or 2048 characters")
	}
	for i, domain := range config.Searches {
		if domain != "." {
			f.Child("searches").Index(i).Is(strings.TrimSuffix(domain, "."), validation.IsDNS1123SubdomainWithUnderscore)
		}
	}
	for i, option := range config.Options {
		f.Child("options").Index(i).Need(option.Name)
	}
}

// member is one of several fields of which exactly one must be set.
type member struct {
	name  string
	set   bool
	check func(f check.Field)
}

// checkUnion checks the first member that is set, and refuses the others.
func checkUnion(f check.Field, what string, members ...member) {
	found := false
	for _, m := range members {
		switch {
		case !m.set:
		case found:
			f.Child(m.name).Forbidden("may not specify more than 1 " + what)
		default:
			found = true
			m.check(f.Child(m.name))
		}
	}
	if !found {
		f.Required("must specify a " + what)
	}
}

func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// repeats adds a value to those seen, and reports whether it was among them.
func repeats[T comparable](seen sets.Set[T], value T) bool {
	had := seen.Has(value)
	seen.Insert(value)
	return had
}
