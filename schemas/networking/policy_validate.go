package networking

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"wake/schemas/check"
)

func validatePolicy(p *networkingv1.NetworkPolicy) field.ErrorList {
	spec := check.Namespaced(&p.ObjectMeta, apivalidation.NameIsDNSSubdomain).Child("spec")
	spec.Child("podSelector").Selector(&p.Spec.PodSelector)
	walkPolicy(spec, p, checkPolicyPort, checkPolicyPeer)
	if types := spec.Child("policyTypes"); len(p.Spec.PolicyTypes) > len(PolicyDirections) {
		types.Invalid(p.Spec.PolicyTypes, "may not specify more than two policyTypes")
	} else {
		for i, direction := range p.Spec.PolicyTypes {
			check.OneOf(types.Index(i), direction, PolicyDirections...)
		}
	}
	return spec.Faults()
}

// walkPolicy visits every port and peer at its place.
func walkPolicy(spec check.Field, p *networkingv1.NetworkPolicy,
	port func(check.Field, networkingv1.NetworkPolicyPort), peer func(check.Field, networkingv1.NetworkPolicyPeer),
) {
	peersField := map[networkingv1.PolicyType]string{networkingv1.PolicyTypeIngress: "from", networkingv1.PolicyTypeEgress: "to"}
	for _, direction := range PolicyDirections {
		for i, rule := range PolicyRules(p, direction) {
			f := spec.Child(strings.ToLower(string(direction))).Index(i)
			for j := range rule.Ports {
				port(f.Child("ports").Index(j), rule.Ports[j])
			}
			for j := range rule.Peers {
				peer(f.Child(peersField[direction]).Index(j), rule.Peers[j])
			}
		}
	}
}

func checkPolicyPort(f check.Field, port networkingv1.NetworkPolicyPort) {
	check.NilOrOneOf(f.Child("protocol"), port.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
	if port.Port != nil {
		f.Child("port").PortOrName(*port.Port)
	}
	switch end := f.Child("endPort"); {
	case port.EndPort == nil:
	case port.Port == nil || IsNamedPort(port):
		end.Invalid(*port.EndPort, "may be set only beside a port that is a number")
	case *port.EndPort < port.Port.IntVal:
		end.Invalid(*port.EndPort, "must be greater than or equal to `port`")
	default:
		check.Port(end, *port.EndPort)
	}
}

func checkPolicyPeer(f check.Field, peer networkingv1.NetworkPolicyPeer) {
	f.Child("podSelector").Selector(peer.PodSelector)
	f.Child("namespaceSelector").Selector(peer.NamespaceSelector)
	selects := peer.PodSelector != nil || peer.NamespaceSelector != nil
	if peer.IPBlock != nil {
		checkIPBlock(f.Child("ipBlock"), peer.IPBlock)
		f.ForbiddenIf(selects, "may not specify both ipBlock and another peer")
	} else if !selects {
		f.Required("must specify a peer")
	}
}

func checkIPBlock(f check.Field, block *networkingv1.IPBlock) {
	if cidr := f.Child("cidr"); !cidr.Need(block.CIDR) || !cidr.CIDR(block.CIDR) {
		return
	}
	_, whole, _ := netutils.ParseCIDRSloppy(block.CIDR)
	wholeBits, _ := whole.Mask.Size()
	for i, text := range block.Except {
		except := f.Child("except").Index(i)
		if !except.CIDR(text) {
			continue
		}
		_, part, _ := netutils.ParseCIDRSloppy(text)
		if bits, _ := part.Mask.Size(); !whole.Contains(part.IP) || bits <= wholeBits {
			except.Invalid(text, "must be a strict subset of `cidr`")
		}
	}
}

func warnPolicy(p *networkingv1.NetworkPolicy) (warnings []string) {
	spec := check.Object().Child("spec")
	walkPolicy(spec, p, func(check.Field, networkingv1.NetworkPolicyPort) {}, func(f check.Field, peer networkingv1.NetworkPolicyPeer) {
		if peer.IPBlock == nil {
			return
		}
		warnings = append(warnings, validation.GetWarningsForCIDR(f.Child("ipBlock", "cidr").Path(), peer.IPBlock.CIDR)...)
		for i, except := range peer.IPBlock.Except {
			warnings = append(warnings, validation.GetWarningsForCIDR(f.Child("ipBlock", "except").Index(i).Path(), except)...)
		}
	})
	for _, direction := range PolicyDirections {
		if len(PolicyRules(p, direction)) > 0 && !slices.Contains(p.Spec.PolicyTypes, direction) {
			spec.Child(strings.ToLower(string(direction))).Warn("has no effect, since spec.policyTypes lacks " + string(direction))
		}
	}
	return append(warnings, spec.Warnings()...)
}
