// Package outbound is the way from the API server to the webhooks that run in the cluster.
//
// It goes straight to an endpoint rather than to the Service's address, so it needs neither cluster DNS nor this
// machine's Service rules, and a Service with no ready endpoint fails at once and says so.
package outbound

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

// Resolver gives, for a port of a Service, one of its ready endpoints at random.
func Resolver(current func() *view.View) webhook.ServiceResolver { return resolver(current) }

type resolver func() *view.View

func (current resolver) ResolveEndpoint(namespace, name string, port int32) (*url.URL, error) {
	v := current()
	service, ok := view.Get(v, core.Services, namespace, name)
	if !ok {
		return nil, fmt.Errorf("service %q not found", name)
	}
	spec := &service.Object.Spec
	if spec.Type == corev1.ServiceTypeExternalName {
		return &url.URL{Scheme: "https", Host: hostPort(spec.ExternalName, port)}, nil
	}
	i := slices.IndexFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port && p.Protocol == corev1.ProtocolTCP })
	if i < 0 {
		return nil, fmt.Errorf("service %q has no TCP port %d", name, port)
	}
	ready := readyEndpoints(v, service.Object, spec.Ports[i].Name)
	if len(ready) == 0 {
		return nil, fmt.Errorf("no endpoints available for service %q", name)
	}
	return &url.URL{Scheme: "https", Host: ready[rand.IntN(len(ready))]}, nil
}

func readyEndpoints(v *view.View, service *corev1.Service, portName string) (ready []string) {
	ofService := labels.SelectorFromValidatedSet(labels.Set{discoveryv1.LabelServiceName: service.Name})
	for slice := range view.Select(v, discovery.EndpointSlices, service.Namespace, ofService) {
		ports := slice.Object.Ports
		i := slices.IndexFunc(ports, func(p discoveryv1.EndpointPort) bool { return p.Port != nil && ptr.Deref(p.Name, "") == portName })
		if i < 0 || slice.Object.AddressType != discoveryv1.AddressTypeIPv4 {
			continue
		}
		for _, endpoint := range slice.Object.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				ready = append(ready, hostPort(endpoint.Addresses[0], *ports[i].Port))
			}
		}
	}
	return ready
}

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }
