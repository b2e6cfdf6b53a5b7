// Package discovery defines the kind of the discovery.k8s.io API group.
package discovery

import (
	"cmp"
	"maps"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"wake/schemas/kind"
	"wake/schemas/table"
)

// EndpointSlices is the EndpointSlice kind.
var EndpointSlices = kind.Define[discoveryv1.EndpointSliceList](kind.Definition[*discoveryv1.EndpointSlice]{
	Names: kind.Names{
		GVK: discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"), Plural: "endpointslices", Namespaced: true,
	},
	Rules: kind.Rules[*discoveryv1.EndpointSlice]{
		Default:        defaultSlice,
		PrepareCreate:  func(s *discoveryv1.EndpointSlice) { s.Generation = 1 },
		PrepareUpdate:  prepareSliceUpdate,
		Validate:       validateSlice,
		ValidateUpdate: validateSliceUpdate,
		Warn:           warnSlice,
		Cells:          sliceCells,
	},
	Columns: []table.Column{
		table.Name,
		table.Text("AddressType", "The family of the slice's addresses."),
		table.Text("Ports", "The ports that every endpoint has."),
		table.Text("Endpoints", "The endpoints' addresses."),
		table.Age,
	},
})

// SliceController is the value of the managed-by label on the slices that are made from a Service's selector.
const SliceController = "endpointslice-controller.k8s.io"

func defaultSlice(s *discoveryv1.EndpointSlice) {
	for i := range s.Endpoints {
		s.Endpoints[i].DeprecatedTopology = nil // this version of the API cannot write it
	}
	for i := range s.Ports {
		port := &s.Ports[i]
		port.Name = cmp.Or(port.Name, ptr.To(""))
		port.Protocol = cmp.Or(port.Protocol, ptr.To(corev1.ProtocolTCP))
	}
}

// prepareSliceUpdate counts a change of labels as a generation too, because a label names the slice's Service.
func prepareSliceUpdate(s, old *discoveryv1.EndpointSlice) {
	if !maps.Equal(s.Labels, old.Labels) || !equality.Semantic.DeepEqual(s.Ports, old.Ports) ||
		!equality.Semantic.DeepEqual(s.Endpoints, old.Endpoints) {
		s.Generation = old.Generation + 1
	}
}

func sliceCells(s *discoveryv1.EndpointSlice, now time.Time) []any {
	var ports, addresses []string
	for _, port := range s.Ports {
		if port.Port != nil {
			ports = append(ports, strconv.Itoa(int(*port.Port)))
		} else {
			ports = append(ports, ptr.Deref(port.Name, "*"))
		}
	}
	for i := range s.Endpoints {
		addresses = append(addresses, s.Endpoints[i].Addresses...)
	}
	return []any{s.Name, string(s.AddressType), table.Abridged(ports), table.Abridged(addresses), table.AgeOf(s, now)}
}
