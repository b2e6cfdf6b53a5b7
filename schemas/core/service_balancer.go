package core

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// BalancerClass is the loadBalancerClass of Wake's own balancer, which also takes the Services that name none.
const BalancerClass = "wake"

// The conditions that Wake's balancer gives a Service, besides corev1.LoadBalancerPortsError.
const (
	// BalancerReady says that every port is served at the addresses in the status. It marks that status as Wake's.
	BalancerReady = "wake/LoadBalancerReady"
	// BalancerAnnounced is there only if the Service is to have an address of the pool.
	// While it is true, its message is the name of the node that answers for that address.
	BalancerAnnounced = "wake/Announced"
)

// The reasons for which BalancerReady is false.
const (
	ReasonPortTaken          = "PortTaken"
	ReasonPoolExhausted      = "PoolExhausted"
	ReasonAddressUnavailable = "AddressUnavailable"
	ReasonNoNode             = "NoNode"
)

// The terms under which a view finds the Services that Wake balances.
const (
	BalancedOnNodes  = "balanced/nodes"
	BalancedFromPool = "balanced/pool"
	// AwaitsAddress has those of BalancedFromPool that have none.
	AwaitsAddress = "balanced/waiting"
)

// WantsPort is the term for those of BalancedOnNodes that have a port of that number.
func WantsPort(number int32) string { return "wants/" + string(PortOf(number, "")) }

// AnnouncedBy is the term for the Services for whose addresses a node answers.
func AnnouncedBy(node string) string { return "announced-by/" + node }

// NamesAddress is the term for the Services that have an address, or ask for it, other than by Wake's choice.
func NamesAddress(ip string) string { return "names/" + ip }

// BalancerPortClaim is held by the Service that has that port at the nodes' addresses.
func BalancerPortClaim(port Port) string { return "balancer-port/" + string(port) }

// BalancerIPClaim is held by the Service that has that address of the pool.
func BalancerIPClaim(ip netip.Addr) string { return "balancer-ip/" + ip.String() }

// AsksForBalancer reports whether a Service is a LoadBalancer of Wake's class.
func AsksForBalancer(svc *corev1.Service) bool {
	return isLoadBalancer(&svc.Spec) && ptr.Deref(svc.Spec.LoadBalancerClass, BalancerClass) == BalancerClass
}

// Balancing is BalancedOnNodes or BalancedFromPool, or "" if a Service's status is not from Wake's balancer.
func Balancing(svc *corev1.Service) string {
	switch {
	case meta.FindStatusCondition(svc.Status.Conditions, BalancerReady) == nil:
		return ""
	case meta.FindStatusCondition(svc.Status.Conditions, BalancerAnnounced) == nil:
		return BalancedOnNodes
	}
	return BalancedFromPool
}

// PoolAddress is the one that a Service has from the pool, or the zero one.
func PoolAddress(svc *corev1.Service) (ip netip.Addr) {
	if ingress := svc.Status.LoadBalancer.Ingress; len(ingress) > 0 && Balancing(svc) == BalancedFromPool {
		ip, _ = netip.ParseAddr(ingress[0].IP) // it is zero for a host name
	}
	return ip
}

// Announcer is the node that answers for a Service's PoolAddress, if any does.
func Announcer(svc *corev1.Service) string {
	if c := meta.FindStatusCondition(svc.Status.Conditions, BalancerAnnounced); c != nil && c.Status == metav1.ConditionTrue {
		return c.Message
	}
	return ""
}

// ServesPort reports whether a balancer's address leads to a port. One that lists no ports leads to all.
func ServesPort(ingress corev1.LoadBalancerIngress, port corev1.ServicePort) bool {
	return len(ingress.Ports) == 0 || slices.ContainsFunc(ingress.Ports, func(status corev1.PortStatus) bool {
		return status.Port == port.Port && status.Protocol == port.Protocol && status.Error == nil
	})
}

// balancerClaims are only for what Wake gave, since other balancers may let Services share an address.
func balancerClaims(svc *corev1.Service) (claims []string) {
	if ip := PoolAddress(svc); ip.IsValid() {
		return []string{BalancerIPClaim(ip)}
	}
	if Balancing(svc) != BalancedOnNodes {
		return nil
	}
	for _, ingress := range svc.Status.LoadBalancer.Ingress {
		for _, status := range ingress.Ports {
			if claim := BalancerPortClaim(PortOf(status.Port, status.Protocol)); status.Error == nil && !slices.Contains(claims, claim) {
				claims = append(claims, claim)
			}
		}
	}
	return claims
}

func serviceIndexes(svc *corev1.Service) (terms []string) {
	for _, ip := range svc.Spec.ExternalIPs {
		terms = append(terms, NamesAddress(ip))
	}
	if isLoadBalancer(&svc.Spec) && svc.Spec.LoadBalancerIP != "" {
		terms = append(terms, NamesAddress(svc.Spec.LoadBalancerIP))
	}
	switch Balancing(svc) {
	case BalancedOnNodes:
		terms = append(terms, BalancedOnNodes)
		for _, port := range svc.Spec.Ports {
			terms = append(terms, WantsPort(port.Port))
		}
	case BalancedFromPool:
		terms = append(terms, BalancedFromPool, AnnouncedBy(Announcer(svc)))
		if !PoolAddress(svc).IsValid() {
			terms = append(terms, AwaitsAddress)
		}
	default:
		for _, ingress := range svc.Status.LoadBalancer.Ingress {
			terms = append(terms, NamesAddress(ingress.IP))
		}
	}
	return terms
}
