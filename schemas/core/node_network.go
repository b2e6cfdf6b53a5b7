package core

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The annotations in which an agent tells what a Node's status has no field for. Each is a list with commas.
const (
	// SubnetsAnnotation has the subnets that the machine is on.
	SubnetsAnnotation = "wake/subnets"
	// BusyPortsAnnotation has the Ports that LoadBalancer Services want, and on which a program of the machine listens.
	BusyPortsAnnotation = "wake/busy-ports"
)

// NodeIP is the IPv4 address at which a node is reached, or the zero one.
func NodeIP(node *corev1.Node) netip.Addr {
	for _, address := range node.Status.Addresses {
		if ip, err := netip.ParseAddr(address.Address); err == nil && ip.Is4() && address.Type == corev1.NodeInternalIP {
			return ip
		}
	}
	return netip.Addr{}
}

// NodeSubnets reads SubnetsAnnotation.
func NodeSubnets(node *corev1.Node) (subnets []netip.Prefix) {
	for text := range strings.SplitSeq(node.Annotations[SubnetsAnnotation], ",") {
		if subnet, err := netip.ParsePrefix(text); err == nil && subnet.Addr().Is4() {
			subnets = append(subnets, subnet)
		}
	}
	return subnets
}

// NodeListensOn reports whether BusyPortsAnnotation has a port.
func NodeListensOn(node *corev1.Node, port Port) bool {
	return slices.Contains(strings.Split(node.Annotations[BusyPortsAnnotation], ","), string(port))
}
