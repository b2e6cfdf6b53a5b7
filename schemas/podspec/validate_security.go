package podspec

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

var (
	sysctlName = regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`)
	ipcSysctl  = regexp.MustCompile(`^(kernel[./](sem|shm(all|max|mni|_rmid_forced)?|msg(max|mnb|mni)?)$|fs[./]mqueue[./])`)
	netSysctl  = regexp.MustCompile(`^net[./]`)
)

func (in *inspection) checkPodSecurity(spec check.Field) {
	s := in.spec.SecurityContext
	if s == nil {
		return
	}
	f := spec.Child("securityContext")
	checkID(f.Child("runAsUser"), s.RunAsUser)
	checkID(f.Child("runAsGroup"), s.RunAsGroup)
	checkID(f.Child("fsGroup"), s.FSGroup)
	for i, group := range s.SupplementalGroups {
		checkID(f.Child("supplementalGroups").Index(i), &group)
	}
	check.NilOrOneOf(f.Child("fsGroupChangePolicy"), s.FSGroupChangePolicy, corev1.FSGroupChangeAlways, corev1.FSGroupChangeOnRootMismatch)
	check.NilOrOneOf(f.Child("supplementalGroupsPolicy"), s.SupplementalGroupsPolicy,
		corev1.SupplementalGroupsPolicyMerge, corev1.SupplementalGroupsPolicyStrict)
	check.NilOrOneOf(f.Child("seLinuxChangePolicy"), s.SELinuxChangePolicy, corev1.SELinuxChangePolicyRecursive)
	checkSeccomp(f.Child("seccompProfile"), s.SeccompProfile)
	checkAppArmor(f.Child("appArmorProfile"), s.AppArmorProfile)
	in.checkSysctls(f.Child("sysctls"), s.Sysctls)
	if in.spec.HostPID && ptr.Deref(in.spec.ShareProcessNamespace, false) {
		f.Child("shareProcessNamespace").Invalid(true, "may not be set together with hostPID") // path as in Kubernetes
	}
	if !ptr.Deref(in.spec.HostUsers, true) {
		const why = "may not be set when `hostUsers` is false"
		spec.Child("hostNetwork").ForbiddenIf(in.spec.HostNetwork, why)
		spec.Child("HostPID").ForbiddenIf(in.spec.HostPID, why) // path as in Kubernetes
		spec.Child("HostIPC").ForbiddenIf(in.spec.HostIPC, why)
	}
}

func checkID(f check.Field, id *int64) { check.Between(f, ptr.Deref(id, 0), 0, math.MaxInt32) }

func (in *inspection) checkSysctls(list check.Field, sysctls []corev1.Sysctl) {
	names := sets.New[string]()
	for i, sysctl := range sysctls {
		switch f, name := list.Index(i).Child("name"), sysctl.Name; {
		case !f.Need(name):
		case len(name) > 253 || !sysctlName.MatchString(name):
			f.Invalid(name, "must be a sysctl's name, such as net.core.somaxconn")
		case in.spec.HostNetwork && netSysctl.MatchString(name):
			f.Invalid(name, "may not be set when `hostNetwork` is true")
		case in.spec.HostIPC && ipcSysctl.MatchString(name):
			f.Invalid(name, "may not be set when `hostIPC` is true")
		default:
			check.Unique(f, names, name)
		}
	}
}

func (in *inspection) checkContainerSecurity(f check.Field, s *corev1.SecurityContext) {
	checkID(f.Child("runAsUser"), s.RunAsUser)
	checkID(f.Child("runAsGroup"), s.RunAsGroup)
	checkSeccomp(f.Child("seccompProfile"), s.SeccompProfile)
	checkAppArmor(f.Child("appArmorProfile"), s.AppArmorProfile)
	check.NilOrOneOf(f.Child("procMount"), s.ProcMount, corev1.DefaultProcMount, corev1.UnmaskedProcMount)
	if ptr.Deref(s.ProcMount, "") == corev1.UnmaskedProcMount && ptr.Deref(in.spec.HostUsers, true) {
		f.Child("procMount").Invalid(*s.ProcMount, "needs `hostUsers` to be false")
	}
	if ptr.Deref(s.AllowPrivilegeEscalation, true) {
		return
	}
	if ptr.Deref(s.Privileged, false) || s.Capabilities != nil && slices.Contains(s.Capabilities.Add, "CAP_SYS_ADMIN") {
		f.Invalid(s, "cannot set `allowPrivilegeEscalation` to false together with `privileged` or CAP_SYS_ADMIN")
	}
}

func checkSeccomp(f check.Field, p *corev1.SeccompProfile) {
	if p == nil {
		return
	}
	check.NeedOneOf(f.Child("type"), p.Type,
		corev1.SeccompProfileTypeLocalhost, corev1.SeccompProfileTypeRuntimeDefault, corev1.SeccompProfileTypeUnconfined)
	checkLocalProfile(f, p.Type == corev1.SeccompProfileTypeLocalhost, p.LocalhostProfile, descending)
}

func checkAppArmor(f check.Field, p *corev1.AppArmorProfile) {
	if p != nil && check.NeedOneOf(f.Child("type"), p.Type,
		corev1.AppArmorProfileTypeLocalhost, corev1.AppArmorProfileTypeRuntimeDefault, corev1.AppArmorProfileTypeUnconfined) {
		checkLocalProfile(f, p.Type == corev1.AppArmorProfileTypeLocalhost, p.LocalhostProfile, unpadded)
	}
}

func checkLocalProfile(profile check.Field, local bool, name *string, format check.Format) {
	f := profile.Child("localhostProfile")
	if local {
		f.Must(ptr.Deref(name, ""), format)
	} else if name != nil {
		f.Invalid(*name, "may be set only when `type` is Localhost")
	}
}

// checkOS refuses the options of one system in a pod that says it is for the other.
func (in *inspection) checkOS(spec check.Field) {
	if in.spec.OS == nil {
		return
	}
	name := in.spec.OS.Name
	if !spec.Child("os", "name").Need(string(name)) || !check.OneOf(spec.Child("os"), name, corev1.Linux, corev1.Windows) {
		return
	}
	why := "may not be set when the pod's os is " + string(name)
	refuseForeign := func(f check.Field, options any) {
		for _, option := range setFields(options) {
			neutral := option == "runAsNonRoot"
			f.Child("securityContext", option).ForbiddenIf(!neutral && (option == "windowsOptions") != (name == corev1.Windows), why)
		}
	}
	refuseForeign(spec, in.spec.SecurityContext)
	for f, c := range containersAt(spec, in.spec) {
		refuseForeign(f, c.SecurityContext)
	}
	if name == corev1.Windows {
		spec.Child("hostUsers").ForbiddenIf(in.spec.HostUsers != nil, why)
		spec.Child("hostPID").ForbiddenIf(in.spec.HostPID, why)
		spec.Child("hostIPC").ForbiddenIf(in.spec.HostIPC, why)
		spec.Child("shareProcessNamespace").ForbiddenIf(in.spec.ShareProcessNamespace != nil, why)
	}
}

// setFields names the fields of the struct at a pointer, which may be nil, that are not zero.
func setFields(pointer any) (names []string) {
	value := reflect.ValueOf(pointer).Elem()
	if !value.IsValid() {
		return nil
	}
	for i := range value.NumField() {
		if !value.Field(i).IsZero() {
			name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}
