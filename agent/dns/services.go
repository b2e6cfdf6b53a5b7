package dns

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

// host is an address that has a name: a Service's own, or an endpoint's.
type host struct {
	name  string
	ip    netip.Addr
	ports []corev1.ServicePort
}

// services answers what is under svc. The path is its labels, from the namespace down.
func (z zone) services(name string, path []string) ([]dns.RR, bool) {
	switch len(path) {
	case 0:
		return nil, true
	case 1:
		for range view.List(z.view, core.Services, path[0]) {
			return nil, true
		}
		return nil, false
	}
	entry, found := view.Get(z.view, core.Services, path[0], path[1])
	if !found {
		return nil, false
	}
	svc, below := entry.Object, path[2:]
	switch {
	case svc.Spec.Type == corev1.ServiceTypeExternalName && len(below) == 0:
		return []dns.RR{&dns.CNAME{Hdr: header(name, dns.TypeCNAME), Target: dns.Fqdn(svc.Spec.ExternalName)}}, true
	case len(below) == 0:
		return recordsOf(name, z.hosts(svc))
	case strings.HasPrefix(below[0], "_"):
		return namedPort(name, z.hosts(svc), below)
	case len(below) == 1:
		wanted := below[0] + "." + serviceName(svc.Namespace, svc.Name)
		return recordsOf(name, slices.DeleteFunc(z.endpoints(svc), func(h host) bool { return h.name != wanted }))
	}
	return nil, false
}

// hosts is what a Service's name stands for: its cluster IP or, if it is headless, its endpoints.
func (z zone) hosts(svc *corev1.Service) []host {
	if svc.Spec.ClusterIP == corev1.ClusterIPNone {
		return z.endpoints(svc)
	}
	if ip, err := netip.ParseAddr(svc.Spec.ClusterIP); err == nil {
		return []host{{serviceName(svc.Namespace, svc.Name), ip, svc.Spec.Ports}}
	}
	return nil
}

// endpoints is those that are ready, which is all of them if the Service publishes addresses that are not.
func (z zone) endpoints(svc *corev1.Service) []host {
	var all []host
	selector := labels.SelectorFromValidatedSet(labels.Set{discoveryv1.LabelServiceName: svc.Name})
	for slice := range view.Select(z.view, discovery.EndpointSlices, svc.Namespace, selector) {
		var ports []corev1.ServicePort
		for _, p := range slice.Object.Ports {
			if p.Port != nil {
				ports = append(ports, corev1.ServicePort{Name: ptr.Deref(p.Name, ""), Protocol: ptr.Deref(p.Protocol, ""), Port: *p.Port})
			}
		}
		for _, e := range slice.Object.Endpoints {
			for _, text := range e.Addresses {
				if ip, err := netip.ParseAddr(text); err == nil && ptr.Deref(e.Conditions.Ready, true) {
					label := ptr.Deref(e.Hostname, dashes.Replace(ip.String()))
					all = append(all, host{label + "." + serviceName(svc.Namespace, svc.Name), ip, ports})
				}
			}
		}
	}
	return all
}

var dashes = strings.NewReplacer(".", "-", ":", "-")

// recordsOf is the hosts' addresses and ports. With no host, the name does not exist.
func recordsOf(name string, hosts []host) ([]dns.RR, bool) {
	var records []dns.RR
	for _, h := range hosts {
		records = append(records, address(name, h.ip))
	}
	records = append(records, portRecords(name, hosts, func(corev1.ServicePort) bool { return true })...)
	return dns.Dedup(records, nil), len(hosts) > 0
}

// namedPort answers _PORT._PROTOCOL, given from the protocol down.
func namedPort(name string, hosts []host, path []string) ([]dns.RR, bool) {
	records := portRecords(name, hosts, func(p corev1.ServicePort) bool {
		full := []string{"_" + strings.ToLower(string(p.Protocol)), "_" + p.Name}
		return p.Name != "" && slices.Equal(path, full[:min(len(path), len(full))])
	})
	if len(path) == 1 {
		return nil, len(records) > 0
	}
	return dns.Dedup(records, nil), len(records) > 0
}

func portRecords(name string, hosts []host, wanted func(corev1.ServicePort) bool) []dns.RR {
	var records []dns.RR
	weight := uint16(max(1, 100/max(1, len(hosts))))
	for _, h := range hosts {
		for _, p := range h.ports {
			if wanted(p) {
				records = append(records, &dns.SRV{Hdr: header(name, dns.TypeSRV), Weight: weight, Port: uint16(p.Port), Target: h.name})
			}
		}
	}
	return records
}

// pointers names an address: this server's, a Service's, or else that of an endpoint, once for each of its Services.
func (z zone) pointers(name, ip string) []dns.RR {
	pointer := func(to string) dns.RR { return &dns.PTR{Hdr: header(name, dns.TypePTR), Ptr: to} }
	if ip == z.self.String() {
		return []dns.RR{pointer(serverName)}
	}
	if holder := z.view.Holder(core.ClusterIPClaim(ip)); holder != nil {
		return []dns.RR{pointer(serviceName(holder.Subject.Namespace, holder.Subject.Name))}
	}
	var records []dns.RR
	for slice := range view.List(z.view, discovery.EndpointSlices, "") {
		service := slice.Object.Labels[discoveryv1.LabelServiceName]
		for _, e := range slice.Object.Endpoints {
			if service != "" && slices.Contains(e.Addresses, ip) && ptr.Deref(e.Conditions.Ready, true) {
				records = append(records, pointer(ptr.Deref(e.Hostname, dashes.Replace(ip))+"."+serviceName(slice.Subject.Namespace, service)))
			}
		}
	}
	return dns.Dedup(records, nil)
}

func serviceName(namespace, name string) string { return name + "." + namespace + ".svc." + origin }
