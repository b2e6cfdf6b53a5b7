package admission

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/core"
)

// families settles ipFamilyPolicy and ipFamilies. The cluster has only IPv4, but a headless Service without a selector
// gets no address from it and may list endpoints of either family.
func (a allocation) families(old *corev1.Service) field.ErrorList {
	spec := &a.svc.Spec
	unconstrained := spec.ClusterIP == corev1.ClusterIPNone && len(spec.Selector) == 0
	if spec.IPFamilyPolicy == nil {
		spec.IPFamilyPolicy = new(defaultPolicy(old, unconstrained))
	}
	if ip, err := netip.ParseAddr(spec.ClusterIP); err == nil && ip.Is6() && len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv6Protocol}
		return field.ErrorList{field.Invalid(specPath.Child("clusterIPs").Index(0), spec.ClusterIP, "this cluster has only IPv4")}
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	policy, policyPath := *spec.IPFamilyPolicy, specPath.Child("ipFamilyPolicy")
	if policy == corev1.IPFamilyPolicySingleStack && (len(spec.IPFamilies) > 1 || len(spec.ClusterIPs) > 1) {
		return field.ErrorList{field.Invalid(policyPath, policy, "allows only one entry in spec.ipFamilies and spec.clusterIPs")}
	}
	if unconstrained {
		for _, family := range []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol} {
			if policy != corev1.IPFamilyPolicySingleStack && !slices.Contains(spec.IPFamilies, family) {
				spec.IPFamilies = append(spec.IPFamilies, family)
			}
		}
		return nil
	}
	var errs field.ErrorList
	if policy == corev1.IPFamilyPolicyRequireDualStack {
		errs = append(errs, field.Invalid(policyPath, policy, "this cluster has only IPv4; use SingleStack or PreferDualStack"))
	}
	if i := slices.Index(spec.IPFamilies, corev1.IPv6Protocol); i >= 0 {
		errs = append(errs, field.Invalid(specPath.Child("ipFamilies").Index(i), corev1.IPv6Protocol, "not configured on this cluster"))
	}
	return errs
}

func defaultPolicy(old *corev1.Service, unconstrained bool) corev1.IPFamilyPolicy {
	switch {
	case old != nil && old.Spec.IPFamilyPolicy != nil:
		return *old.Spec.IPFamilyPolicy
	case unconstrained:
		return corev1.IPFamilyPolicyRequireDualStack
	default:
		return corev1.IPFamilyPolicySingleStack
	}
}

func (a allocation) clusterIP(old *corev1.Service) field.ErrorList {
	spec, path := &a.svc.Spec, specPath.Child("clusterIPs")
	if spec.ClusterIP == "" && len(spec.ClusterIPs) == 0 {
		ip, ok := a.freeIP()
		if !ok {
			return field.ErrorList{field.Forbidden(path, fmt.Sprintf("every address in %s is taken; delete a Service", a.cidr))}
		}
		spec.ClusterIP = ip.String()
	}
	if len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	if old != nil && slices.Equal(old.Spec.ClusterIPs, spec.ClusterIPs) {
		return nil
	}
	for _, text := range spec.ClusterIPs {
		ip, err := netip.ParseAddr(text)
		if err != nil {
			continue // None, or else a mistake for validation to report
		}
		if refusal := a.refuseIP(ip); refusal != "" {
			return field.ErrorList{field.Invalid(path, spec.ClusterIPs, fmt.Sprintf("failed to allocate IP %s: %s", ip, refusal))}
		}
	}
	return nil
}

// refuseIP says why the Service cannot have an address, or gives "" if it can.
func (a allocation) refuseIP(ip netip.Addr) string {
	isAPI := a.svc.Namespace == metav1.NamespaceDefault && a.svc.Name == "kubernetes"
	switch {
	case ip == a.cidr.Addr() || !a.cidr.Contains(ip) || !a.cidr.Contains(ip.Next()):
		return fmt.Sprintf("provided IP is not in the valid range. The range of valid IPs is %s", a.cidr)
	case ip == core.DNSServiceIP(a.cidr):
		return "provided IP is already allocated to cluster DNS"
	case ip == core.APIServiceIP(a.cidr) && !isAPI, !a.available(core.ClusterIPClaim(ip.String())):
		return "provided IP is already allocated"
	default:
		return ""
	}
}

func (a allocation) freeIP() (netip.Addr, bool) {
	base := binary.BigEndian.Uint32(a.cidr.Addr().AsSlice())
	at := func(offset int) netip.Addr {
		var ip [4]byte
		binary.BigEndian.PutUint32(ip[:], base+uint32(offset))
		return netip.AddrFrom4(ip)
	}
	size := 1 << (32 - a.cidr.Bits())
	// Kubernetes documents this many addresses, after the network's own, as the ones that it avoids.
	few := min(min(max(16, size/16), 256)+1, size)
	offset, ok := a.pick(size, few, func(offset int) bool { return a.refuseIP(at(offset)) == "" })
	return at(offset), ok
}
