package endpoints

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
)

// maxAddresses is the most that Endpoints list, and that one of their subsets has mirrored.
const maxAddresses = 1000

// subsetsOf groups the slices' endpoints by their ports. If there are too many, the ready ones are kept first.
func subsetsOf(sources []sliceEntry) (subsets []corev1.EndpointSubset, truncated bool) {
	room := maxAddresses
	for _, ready := range []bool{true, false} {
		for _, slice := range sources {
			addresses := addressesOf(slice.Object, ready)
			addresses, truncated = addresses[:min(len(addresses), room)], truncated || len(addresses) > room
			if room -= len(addresses); len(addresses) == 0 {
				continue
			}
			ports := portsOf(slice.Object)
			i := slices.IndexFunc(subsets, func(s corev1.EndpointSubset) bool { return reflect.DeepEqual(s.Ports, ports) })
			if i < 0 {
				i, subsets = len(subsets), append(subsets, corev1.EndpointSubset{Ports: ports})
			}
			list := &subsets[i].NotReadyAddresses
			if ready {
				list = &subsets[i].Addresses
			}
			*list = append(*list, addresses...)
			slices.SortStableFunc(*list, func(a, b corev1.EndpointAddress) int { return cmp.Compare(a.IP, b.IP) })
		}
	}
	return subsets, truncated
}

// addressesOf lists those that are ready, or those that are not. Endpoints have no place for one that is only terminating.
func addressesOf(slice *discoveryv1.EndpointSlice, ready bool) (addresses []corev1.EndpointAddress) {
	for _, e := range slice.Endpoints {
		if ptr.Deref(e.Conditions.Ready, true) == ready && (ready || !ptr.Deref(e.Conditions.Terminating, false)) {
			addresses = append(addresses, corev1.EndpointAddress{
				IP: e.Addresses[0], Hostname: ptr.Deref(e.Hostname, ""), NodeName: e.NodeName, TargetRef: e.TargetRef,
			})
		}
	}
	return addresses
}

func portsOf(slice *discoveryv1.EndpointSlice) (ports []corev1.EndpointPort) {
	for _, p := range slice.Ports {
		ports = append(ports, corev1.EndpointPort{Name: *p.Name, Port: ptr.Deref(p.Port, 0), Protocol: *p.Protocol, AppProtocol: p.AppProtocol})
	}
	return ports
}
