package core

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// Endpoints is the kind that listed a Service's addresses before there were EndpointSlices.
var Endpoints = kind.Define[corev1.EndpointsList](kind.Definition[*corev1.Endpoints]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Endpoints"), Plural: "endpoints", Namespaced: true, ShortNames: []string{"ep"},
	},
	Traits: kind.Traits{CreateOnUpdate: true},
	Rules: kind.Rules[*corev1.Endpoints]{
		Default:  defaultEndpoints,
		Validate: validateEndpoints,
		ValidateUpdate: func(e, old *corev1.Endpoints) field.ErrorList {
			return check.Update(&e.ObjectMeta, &old.ObjectMeta, validateEndpoints(e)...).Faults()
		},
		Warn:   warnEndpoints,
		Cells:  endpointsCells,
		Facets: func(e *corev1.Endpoints) kind.Facets { return kind.Facets{Spec: e.Subsets} },
	},
	Columns: []table.Column{table.Name, table.Text("Endpoints", "The ready addresses, with their ports."), table.Age},
})

// The label that marks the Endpoints which are made from a Service's selector, and its value.
const (
	EndpointsManagedByLabel = "endpoints.kubernetes.io/managed-by"
	EndpointsController     = "endpoint-controller"
)

// IsCopiedFromSlices tells the Endpoints that Wake keeps for a Service's selector from those that someone wrote.
func IsCopiedFromSlices(e *corev1.Endpoints) bool {
	return e.Labels[EndpointsManagedByLabel] == EndpointsController
}

// SelectsPods reports whether a Service takes its endpoints from pods.
func SelectsPods(service *corev1.Service) bool {
	return len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
}

func defaultEndpoints(e *corev1.Endpoints) {
	for _, subset := range e.Subsets {
		for i := range subset.Ports {
			subset.Ports[i].Protocol = cmp.Or(subset.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
}

func validateEndpoints(e *corev1.Endpoints) field.ErrorList {
	root := check.Namespaced(&e.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	for i, subset := range e.Subsets {
		f := root.Child("subsets").Index(i)
		if len(subset.Addresses)+len(subset.NotReadyAddresses) == 0 {
			f.Required("must have `addresses` or `notReadyAddresses`")
		}
		checkEndpointAddresses(f.Child("addresses"), subset.Addresses)
		checkEndpointAddresses(f.Child("notReadyAddresses"), subset.NotReadyAddresses)
		for j, port := range subset.Ports {
			f := f.Child("ports").Index(j)
			if port.Name != "" || len(subset.Ports) > 1 {
				f.Child("name").Must(port.Name, validation.IsDNS1123Label)
			}
			check.Port(f.Child("port"), port.Port)
			f.Child("protocol").Protocol(port.Protocol)
			if port.AppProtocol != nil {
				f.Child("appProtocol").Is(*port.AppProtocol, validation.IsQualifiedName)
			}
		}
	}
	return root.Faults()
}

func checkEndpointAddresses(list check.Field, addresses []corev1.EndpointAddress) {
	for i, address := range addresses {
		f := list.Index(i)
		f.Child("ip").EndpointIP(address.IP)
		f.Child("hostname").May(address.Hostname, validation.IsDNS1123Label)
		if address.NodeName != nil {
			f.Child("nodeName").Is(*address.NodeName, validation.IsDNS1123Subdomain)
		}
	}
}

func warnEndpoints(e *corev1.Endpoints) []string {
	root := check.Object()
	isV6 := func(a corev1.EndpointAddress) bool { return netutils.IsIPv6String(a.IP) }
	for i, subset := range e.Subsets {
		root.Child("subsets").Index(i).Child("addresses").Ignored(slices.ContainsFunc(subset.Addresses, isV6), "only IPv4 endpoints get traffic")
	}
	return root.Warnings()
}

func endpointsCells(e *corev1.Endpoints, now time.Time) []any {
	var ready []string
	for _, subset := range e.Subsets {
		for _, port := range subset.Ports {
			for _, address := range subset.Addresses {
				ready = append(ready, net.JoinHostPort(address.IP, strconv.Itoa(int(port.Port))))
			}
		}
		for _, address := range subset.Addresses {
			if len(subset.Ports) == 0 {
				ready = append(ready, address.IP)
			}
		}
	}
	var cell string
	if len(e.Subsets) == 0 {
		cell = table.None
	} else if len(ready) > 0 {
		cell = table.Abridged(ready)
	}
	return []any{e.Name, cell, table.AgeOf(e, now)}
}
