package bootstrap

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

const (
	apiName     = "kubernetes"
	apiPortName = "https"
	apiPort     = 443
	// addressAnnotation records the address that an object was written for, which tells a move from someone's edit.
	addressAnnotation = "wake/api-address"
)

var (
	apiServiceSubject = core.Services.Subject(metav1.NamespaceDefault, apiName)
	apiSliceSubject   = discovery.EndpointSlices.Subject(metav1.NamespaceDefault, apiName)
)

func keepAPI(v *view.View, config Config) []loop.Change {
	// Admission reads only what is committed, so a namespace's contents wait for the decision after its own.
	if _, ok := view.Get(v, core.Namespaces, "", metav1.NamespaceDefault); !ok {
		return nil
	}
	return append(keepService(v, config), keepSlice(v, config.APIAddress)...)
}

func keepService(v *view.View, config Config) []loop.Change {
	want := apiService(config)
	have, ok := view.Get(v, core.Services, want.Namespace, want.Name)
	if !ok {
		return []loop.Change{supply(v, loop.Create(core.Services, want))}
	}
	spec := &have.Object.Spec
	if spec.ClusterIP != want.Spec.ClusterIP || spec.Type != want.Spec.Type {
		return replace(have.Facts, loop.Delete(have.Kind, have.Object).CausedBy(have.LastEdit()).
			Because("pods expect the API at the cluster IP %s", want.Spec.ClusterIP))
	}
	if len(spec.Selector) == 0 && equality.Semantic.DeepEqual(spec.Ports, want.Spec.Ports) && writtenFor(have.Object, config.APIAddress) {
		return nil
	}
	service := have.Object.DeepCopy()
	service.Spec.Selector, service.Spec.Ports = nil, want.Spec.Ports
	metav1.SetMetaDataAnnotation(&service.ObjectMeta, addressAnnotation, config.APIAddress.String())
	return []loop.Change{redirect(loop.Update(core.Services, service), v, config.APIAddress)}
}

func keepSlice(v *view.View, address netip.AddrPort) []loop.Change {
	want := apiSlice(address)
	have, ok := view.Get(v, discovery.EndpointSlices, want.Namespace, want.Name)
	if !ok {
		return []loop.Change{supply(v, loop.Create(discovery.EndpointSlices, want))}
	}
	if have.Object.AddressType != want.AddressType {
		return replace(have.Facts, loop.Delete(have.Kind, have.Object).CausedBy(have.Marks.Created).
			Because("the API server's address is %s", want.AddressType))
	}
	slice := have.Object.DeepCopy()
	slice.Endpoints, slice.Ports = want.Endpoints, want.Ports
	metav1.SetMetaDataLabel(&slice.ObjectMeta, discoveryv1.LabelServiceName, apiName)
	metav1.SetMetaDataAnnotation(&slice.ObjectMeta, addressAnnotation, address.String())
	if equality.Semantic.DeepEqual(slice, have.Object) {
		return nil
	}
	return []loop.Change{redirect(loop.Update(discovery.EndpointSlices, slice), v, address)}
}

// redirect attributes an update that points an object at the API server. A server that moved is a root.
func redirect(update loop.Change, v *view.View, address netip.AddrPort) loop.Change {
	have := v.Lookup(update.Subject())
	if _, recorded := have.Object.GetAnnotations()[addressAnnotation]; recorded && !writtenFor(have.Object, address) {
		return update.Because("the API server moved to %s", address)
	}
	return update.CausedBy(have.Version).Because("it was edited, and must lead to the API server at %s", address)
}

func writtenFor(obj metav1.Object, address netip.AddrPort) bool {
	return obj.GetAnnotations()[addressAnnotation] == address.String()
}

func apiMeta(address netip.AddrPort, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: metav1.NamespaceDefault, Name: apiName, Labels: labels,
		Annotations: map[string]string{addressAnnotation: address.String()},
	}
}

func apiService(config Config) *corev1.Service {
	ip := core.APIServiceIP(config.ServiceCIDR).String()
	return &corev1.Service{
		ObjectMeta: apiMeta(config.APIAddress, map[string]string{"component": "apiserver", "provider": "kubernetes"}),
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeClusterIP, ClusterIP: ip, ClusterIPs: []string{ip},
			Ports: []corev1.ServicePort{{
				Name: apiPortName, Protocol: corev1.ProtocolTCP, Port: apiPort,
				TargetPort: intstr.FromInt32(int32(config.APIAddress.Port())),
			}},
		},
	}
}

func apiSlice(address netip.AddrPort) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  apiMeta(address, map[string]string{discoveryv1.LabelServiceName: apiName}),
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new(apiPortName), Protocol: new(corev1.ProtocolTCP), Port: new(int32(address.Port()))}},
	}
	// A slice may not hold a loopback or link-local address, and no pod could reach the server there.
	if ip := address.Addr().Unmap(); ip.Is4() && ip.IsGlobalUnicast() {
		slice.Endpoints = []discoveryv1.Endpoint{{Addresses: []string{ip.String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}}}
	}
	return slice
}
