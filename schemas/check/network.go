package check

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
)

// Protocol checks a port's protocol.
func (f Field) Protocol(protocol corev1.Protocol) {
	NeedOneOf(f, protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
}

// PortOrName checks a reference to a container's port.
func (f Field) PortOrName(port intstr.IntOrString) {
	if port.Type == intstr.String {
		f.Is(port.StrVal, validation.IsValidPortName)
	} else {
		Port(f, port.IntVal)
	}
}

// EndpointIP checks an address that traffic will be sent to, which must not lead to the node itself or to its link.
func (f Field) EndpointIP(value string) {
	switch ip := netutils.ParseIPSloppy(value); {
	case ip == nil:
		f.IP(value)
	case ip.IsUnspecified():
		f.Invalid(value, "may not be the unspecified address")
	case ip.IsLoopback():
		f.Invalid(value, "may not be in the loopback range")
	case ip.IsLinkLocalUnicast(), ip.IsLinkLocalMulticast():
		f.Invalid(value, "may not be in a link-local range")
	}
}

// OneOfEachFamily checks that a list of addresses or ranges has at most one for IPv4 and one for IPv6.
func (f Field) OneOfEachFamily(values []string) {
	isV6 := func(value string) bool { return netutils.IsIPv6String(value) || netutils.IsIPv6CIDRString(value) }
	if len(values) > 2 || len(values) == 2 && isV6(values[0]) == isV6(values[1]) {
		f.Invalid(values, "may hold at most one value for each IP family")
	}
}
