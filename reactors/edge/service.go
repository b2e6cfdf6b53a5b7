package edge

import (
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

// managedByLabel, with the value manager, tells what Wake has made for a Gateway from what another controller has.
const managedByLabel, manager = "app.kubernetes.io/managed-by", "gateway.wake"

type serviceSettings struct {
	// Pooled says that LoadBalancer Services get addresses of their own.
	Pooled bool `json:"pooled,omitempty"`
}

// Services makes the reactor that gives each Gateway a Service, which is how Gateways with the same port are told apart.
//
// The proxies listen for a Gateway on its Service's node ports, and the Service's endpoints are the nodes at those ports.
// So its cluster IP, and the address that it gets if there is a pool, lead to the proxy as they would to any pod.
func Services(pooled bool) loop.Reactor {
	return loop.Configure(serviceSettings{pooled}, func(s serviceSettings) loop.Reactor {
		return loop.Reactor{Name: "gateway-service", Version: 1, Keys: gatewayKeys, Decide: s.decide}
	})
}

func (s serviceSettings) decide(in loop.Input) (d loop.Decision) {
	v := in.View
	entry, ok := view.Get(v, gatewayapi.Gateways, in.Key.Namespace, in.Key.Name)
	if ns := v.Lookup(core.Namespaces.Subject("", in.Key.Namespace)); !ok || entry.Marks.Deleting != 0 || ns != nil && ns.Marks.Deleting != 0 {
		return d // what it owns is collected
	}
	why := grounds{named: []event.Subject{gatewayapi.GatewayClasses.Subject("", string(entry.Object.Spec.GatewayClassName))}}
	g := routes.GatewayAt(v, in.Key)
	switch {
	case g == nil || len(g.Ports()) == 0:
		for owned := range v.Dependents(entry.Object.UID) {
			if owned.Object.GetLabels()[managedByLabel] == manager && owned.Marks.Deleting == 0 {
				d.Add(loop.Delete(owned.Kind, owned.Object).CausedBy(why.cause(v, entry.Facts, owned.Version)).Because("Wake serves no listener of the Gateway %s", in.Key.Name))
			}
		}
	case g.Service == nil:
		service := s.shape(g, &corev1.Service{ObjectMeta: ownedBy(g, serviceName(v, g))})
		why.named = append(why.named, core.Services.SubjectOf(service))
		d.Add(loop.Create(core.Services, service).CausedBy(why.cause(v, entry.Facts, entry.Marks.Spec)).Because("it gives the Gateway %s its addresses", in.Key.Name))
	default:
		if next := s.shape(g, g.Service.DeepCopy()); !equality.Semantic.DeepEqual(next, g.Service) {
			why.named = append(why.named, core.Services.SubjectOf(next))
			d.Add(loop.Update(core.Services, next).CausedBy(why.cause(v, entry.Facts, v.Seq())).Because("it follows the Gateway %s", in.Key.Name))
		} else {
			d.Changes = keepSlice(v, g)
		}
	}
	return d
}

// serviceName is readable if it can be, and unlikely to be one that a chart goes on to use.
func serviceName(v *view.View, g *routes.Gateway) string {
	name := "wake-gateway-" + g.Object.Name
	if len(validation.IsDNS1035Label(name)) > 0 || v.Lookup(core.Services.Subject(g.Object.Namespace, name)) != nil {
		sum := sha256.Sum256([]byte(g.Object.UID))
		return fmt.Sprintf("wake-gateway-%x", sum[:5])
	}
	return name
}

func ownedBy(g *routes.Gateway, name string) metav1.ObjectMeta {
	owner := metav1.NewControllerRef(g.Object, gatewayapi.Gateways.GVK)
	return metav1.ObjectMeta{Namespace: g.Object.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{*owner}}
}

// shape sets the parts of a Service that follow from its Gateway. The others, such as its source ranges, are the user's.
func (s serviceSettings) shape(g *routes.Gateway, service *corev1.Service) *corev1.Service {
	infrastructure := ptr.Deref(g.Object.Spec.Infrastructure, gatewayv1.GatewayInfrastructure{})
	for key, value := range infrastructure.Labels {
		metav1.SetMetaDataLabel(&service.ObjectMeta, string(key), string(value))
	}
	for key, value := range infrastructure.Annotations {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, string(key), string(value))
	}
	metav1.SetMetaDataLabel(&service.ObjectMeta, managedByLabel, manager)
	if len(validation.IsValidLabelValue(g.Object.Name)) == 0 {
		service.Labels[gatewayv1.GatewayNameLabelKey] = g.Object.Name
	}
	spec := &service.Spec
	// Local keeps the client's address, and costs nothing, since the nodes themselves are the endpoints.
	spec.Type, spec.ExternalTrafficPolicy, spec.LoadBalancerIP, spec.Selector = corev1.ServiceTypeNodePort, corev1.ServiceExternalTrafficPolicyLocal, "", nil
	if s.Pooled {
		if spec.Type = corev1.ServiceTypeLoadBalancer; len(askedAddresses(g)) == 1 {
			spec.LoadBalancerIP = askedAddresses(g)[0]
		}
	} else {
		spec.LoadBalancerSourceRanges = nil
	}
	spec.Ports = nil
	for _, port := range g.Ports() {
		spec.Ports = append(spec.Ports, corev1.ServicePort{
			Name: fmt.Sprint("port-", port), Protocol: corev1.ProtocolTCP, Port: port, TargetPort: intstr.FromInt32(port), NodePort: g.NodePort(port),
		})
	}
	return service
}

func askedAddresses(g *routes.Gateway) (addresses []string) {
	for _, address := range g.Object.Spec.Addresses {
		if address.Value != "" {
			addresses = append(addresses, address.Value)
		}
	}
	return addresses
}

func nodePorts(g *routes.Gateway) (ports []int32) {
	for _, port := range g.Ports() {
		ports = append(ports, g.NodePort(port))
	}
	return ports
}

func keepSlice(v *view.View, g *routes.Gateway) []loop.Change {
	if slices.Contains(nodePorts(g), 0) {
		return nil
	}
	next := &discoveryv1.EndpointSlice{ObjectMeta: ownedBy(g, g.Service.Name), AddressType: discoveryv1.AddressTypeIPv4}
	old, exists := view.Get(v, discovery.EndpointSlices, next.Namespace, next.Name)
	if exists {
		next.ObjectMeta = *old.Object.ObjectMeta.DeepCopy()
	}
	next.Labels = map[string]string{discoveryv1.LabelServiceName: g.Service.Name, discoveryv1.LabelManagedBy: manager, managedByLabel: manager}
	for _, port := range g.Service.Spec.Ports {
		next.Ports = append(next.Ports, discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, Port: &port.NodePort})
	}
	fronts, _ := routes.Fronts(v, nodePorts(g))
	for _, front := range fronts {
		next.Endpoints = append(next.Endpoints, discoveryv1.Endpoint{
			Addresses: []string{front.IP}, NodeName: &front.Node, Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
		})
	}
	service := v.Lookup(core.Services.SubjectOf(g.Service))
	const reason = "its endpoints are the nodes' proxies"
	switch {
	case !exists:
		cause := max(service.Marks.Spec, v.LastDeletion(discovery.EndpointSlices.SubjectOf(next), service.Marks.Spec))
		return []loop.Change{loop.Create(discovery.EndpointSlices, next).CausedBy(cause).Because(reason)}
	case !metav1.IsControlledBy(old.Object, g.Object): // a former Gateway's, which is about to be collected
		return nil
	case equality.Semantic.DeepEqual(next, old.Object):
		return nil
	}
	cause := grounds{kinds: []*kind.Kind{core.Nodes.Kind}}.cause(v, service.Facts, old.Version)
	return []loop.Change{loop.Update(discovery.EndpointSlices, next).CausedBy(cause).Because(reason)}
}
