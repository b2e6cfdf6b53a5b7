package reach

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"wake/schemas/networking"
)

// Admits reports whether a party is among the peers of a rule, whose policy is in the namespace.
func Admits(namespace string, peers []networkingv1.NetworkPolicyPeer, p Party) bool {
	return len(peers) == 0 || Selects(namespace, peers, p) || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
		block := BlockOf(peer.IPBlock)
		return block.Holds(p.IP) || block.Holds(p.Alias)
	})
}

// Selects is Admits by labels alone.
func Selects(namespace string, peers []networkingv1.NetworkPolicyPeer, p Party) bool {
	return (p.Role == Pod || p.Role == DNS) && slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
		if peer.NamespaceSelector == nil {
			return peer.PodSelector != nil && p.Namespace == namespace && matches(peer.PodSelector, p.Labels)
		}
		return matches(peer.NamespaceSelector, p.NamespaceLabels) && (peer.PodSelector == nil || matches(peer.PodSelector, p.Labels))
	})
}

// matches reads a selector in place. To parse it first, as apimachinery does, checks it again, and costs a hundred times more.
func matches(selector *metav1.LabelSelector, labels map[string]string) bool {
	for key, want := range selector.MatchLabels {
		if value, ok := labels[key]; !ok || value != want {
			return false
		}
	}
	for _, r := range selector.MatchExpressions {
		value, holds := labels[r.Key]
		if r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpNotIn {
			holds = holds && slices.Contains(r.Values, value)
		}
		if holds != (r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists) {
			return false
		}
	}
	return true
}

// Opens reports whether a port of the party that is called is among those of a rule.
func Opens(ports []networkingv1.NetworkPolicyPort, called Party, port Port) bool {
	return len(ports) == 0 || slices.ContainsFunc(Spans(ports, called), func(s Span) bool {
		return s.Protocol == port.Protocol && s.First <= port.Number && port.Number <= s.Last
	})
}

// Span is a range of one protocol's ports, with its ends.
type Span struct {
	Protocol    corev1.Protocol
	First, Last int32
}

// Spans gives the numbers that a rule's ports stand for, at the party that is called. A name that it lacks stands for none.
func Spans(ports []networkingv1.NetworkPolicyPort, called Party) (spans []Span) {
	const lastPort = 65535
	for _, port := range ports {
		switch protocol := ptr.Deref(port.Protocol, corev1.ProtocolTCP); {
		case port.Port == nil:
			spans = append(spans, Span{protocol, 0, lastPort})
		case networking.IsNamedPort(port):
			for _, have := range called.Ports {
				if have.Name == port.Port.StrVal && have.Protocol == protocol {
					spans = append(spans, Span{protocol, have.ContainerPort, have.ContainerPort})
				}
			}
		default:
			spans = append(spans, Span{protocol, port.Port.IntVal, ptr.Deref(port.EndPort, port.Port.IntVal)})
		}
	}
	return spans
}

// Block is an ipBlock, parsed. The zero value holds no address.
type Block struct {
	Range  netip.Prefix
	Except []netip.Prefix
}

// BlockOf gives the zero value for nil, and for a block of IPv6, which pods do not have.
func BlockOf(block *networkingv1.IPBlock) (b Block) {
	if block == nil {
		return b
	}
	b.Range = parseRange(block.CIDR)
	for _, text := range block.Except {
		b.Except = append(b.Except, parseRange(text))
	}
	return b
}

// parseRange reads all that validation lets through: leading zeros, bits beyond the mask, and IPv4 written as IPv6.
func parseRange(text string) netip.Prefix {
	_, network, err := netutils.ParseCIDRSloppy(text)
	if err != nil || network.IP.To4() == nil {
		return netip.Prefix{}
	}
	ip := netip.AddrFrom4([4]byte(network.IP.To4()))
	ones, size := network.Mask.Size()
	return netip.PrefixFrom(ip, ones-(size-ip.BitLen()))
}

// Holds reports whether an address is in the block.
func (b Block) Holds(ip netip.Addr) bool {
	return b.Range.Contains(ip) && !slices.ContainsFunc(b.Except, func(except netip.Prefix) bool { return except.Contains(ip) })
}
