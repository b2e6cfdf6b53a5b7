package core

import (
	"net/netip"
	"strconv"
)

// ClusterIPClaim is held by the Service with that address.
func ClusterIPClaim(ip string) string { return "cluster-ip/" + ip }

// NodePortClaim is held by the Service with that node port, for every protocol.
func NodePortClaim(port int32) string { return "node-port/" + strconv.Itoa(int(port)) }

// PodCIDRClaim is held by the Node with that pod range.
func PodCIDRClaim(cidr string) string { return "pod-cidr/" + cidr }

// APIServiceIP is the address of the default/kubernetes Service. No other Service may have it.
func APIServiceIP(serviceCIDR netip.Prefix) netip.Addr { return serviceCIDR.Masked().Addr().Next() }

// DNSServiceIP is where every node answers cluster DNS: the tenth address. No Service may have it.
func DNSServiceIP(serviceCIDR netip.Prefix) netip.Addr {
	ip := serviceCIDR.Masked().Addr()
	for range 10 {
		ip = ip.Next()
	}
	return ip
}
