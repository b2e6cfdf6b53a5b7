package discovery

import (
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

const (
	maxEndpoints = 1000
	maxAddresses = 100 // of one endpoint
	maxPorts     = 20000
	maxHints     = 8
)

func validateSlice(s *discoveryv1.EndpointSlice) field.ErrorList {
	root := check.Namespaced(&s.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	check.NeedOneOf(root.Child("addressType"), s.AddressType,
		discoveryv1.AddressTypeFQDN, discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6)
	if list := root.Child("endpoints"); list.MaxItems(len(s.Endpoints), maxEndpoints) {
		for i := range s.Endpoints {
			checkEndpoint(list.Index(i), &s.Endpoints[i], s.AddressType)
		}
	}
	if list := root.Child("ports"); list.MaxItems(len(s.Ports), maxPorts) {
		checkPorts(list, s.Ports)
	}
	return root.Faults()
}

func validateSliceUpdate(s, old *discoveryv1.EndpointSlice) field.ErrorList {
	root := check.Update(&s.ObjectMeta, &old.ObjectMeta, validateSlice(s)...)
	root.Child("addressType").Immutable(s.AddressType, old.AddressType)
	return root.Faults()
}

func checkEndpoint(f check.Field, e *discoveryv1.Endpoint, addressType discoveryv1.AddressType) {
	addresses := f.Child("addresses")
	if len(e.Addresses) == 0 {
		addresses.Required("an endpoint needs an address")
	}
	addresses.MaxItems(len(e.Addresses), maxAddresses)
	for i, address := range e.Addresses {
		checkAddress(addresses, i, address, addressType)
	}
	if e.NodeName != nil {
		f.Child("nodeName").Is(*e.NodeName, validation.IsDNS1123Subdomain)
	}
	if e.Hostname != nil {
		f.Child("hostname").Is(*e.Hostname, validation.IsDNS1123Label)
	}
	if e.Hints != nil {
		checkHints(f.Child("hints", "forZones"), e.Hints.ForZones, validation.IsValidLabelValue)
		checkHints(f.Child("hints", "forNodes"), e.Hints.ForNodes, validation.IsDNS1123Subdomain)
	}
}

func checkAddress(list check.Field, i int, address string, addressType discoveryv1.AddressType) {
	f := list.Index(i)
	switch addressType {
	case discoveryv1.AddressTypeFQDN:
		f.Add(validation.IsFullyQualifiedDomainName(f.Path(), address)...)
	case discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6:
		if f.IP(address) && netutils.IsIPv6String(address) != (addressType == discoveryv1.AddressTypeIPv6) {
			list.Invalid(address, "must be an "+string(addressType)+" address")
		} else if netutils.ParseIPSloppy(address) != nil {
			f.EndpointIP(address)
		}
	}
}

func checkHints[T discoveryv1.ForZone | discoveryv1.ForNode](list check.Field, hints []T, format check.Format) {
	if !list.MaxItems(len(hints), maxHints) {
		return
	}
	names := sets.New[string]()
	for i, hint := range hints {
		f, name := list.Index(i).Child("name"), discoveryv1.ForZone(hint).Name
		f.Is(name, format)
		check.Unique(f, names, name)
	}
}

func checkPorts(list check.Field, ports []discoveryv1.EndpointPort) {
	names := sets.New[string]()
	for i, port := range ports {
		f, name := list.Index(i), ptr.Deref(port.Name, "")
		f.Child("name").May(name, validation.IsDNS1123Label)
		check.Unique(f.Child("name"), names, name)
		f.Child("protocol").Protocol(ptr.Deref(port.Protocol, ""))
		if port.AppProtocol != nil {
			f.Child("appProtocol").Is(*port.AppProtocol, validation.IsQualifiedName)
		}
	}
}

func warnSlice(s *discoveryv1.EndpointSlice) []string {
	root := check.Object()
	root.Child("addressType").Ignored(s.AddressType != discoveryv1.AddressTypeIPv4, "only IPv4 endpoints get traffic")
	if i := slices.IndexFunc(s.Endpoints, func(e discoveryv1.Endpoint) bool { return e.Hints != nil }); i >= 0 {
		root.Child("endpoints").Index(i).Child("hints").Ignored(true, "traffic is spread evenly over the ready endpoints")
	}
	return root.Warnings()
}
