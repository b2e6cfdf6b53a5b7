package discovery

import (
	discoveryv1 "k8s.io/api/discovery/v1"

	"wake/schemas/kind"
)

// EndpointSlices is the EndpointSlice kind.
var EndpointSlices = kind.Define[discoveryv1.EndpointSliceList](kind.Definition[*discoveryv1.EndpointSlice]{
	Names: kind.Names{
		GVK: discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice"), Plural: "endpointslices", Namespaced: true,
	},
})
