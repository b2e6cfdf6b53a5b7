package routes

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

// Gateway is one of a class of Wake's, with what its spec comes down to.
type Gateway struct {
	view.Entry[*gatewayv1.Gateway]
	// Fault is why it is not accepted as a whole.
	Fault     *Fault
	Listeners []Listener
	// Service is the one that it owns, which gives it addresses, or nil if that has yet to be made.
	Service *corev1.Service
}

// Listener is one of a Gateway's.
type Listener struct {
	*gatewayv1.Listener
	// Host is its hostname, or "" for any.
	Host string
	// TakesRoutes says whether HTTPRoutes are among the kinds that may attach to it.
	TakesRoutes bool
	// Secrets are the certificates that it names and may use, whether or not they exist.
	Secrets []event.Subject

	// Unaccepted and Conflict keep it from being served. So does BadSecret, which is about a reference: see SecretFault.
	Unaccepted, Conflict, BadSecret *Fault
	// BadKind is about a kind of route that it allows and Wake does not serve.
	BadKind *Fault
}

// Secure reports whether the listener terminates TLS.
func (l Listener) Secure() bool { return l.Protocol == gatewayv1.HTTPSProtocolType }

// Valid reports whether the listener is given a port.
func (l Listener) Valid() bool { return l.Unaccepted == nil && l.Conflict == nil }

// ClassFault says why one of Wake's classes is not accepted, or gives nil.
func ClassFault(class *gatewayv1.GatewayClass) *Fault {
	if class.Spec.ParametersRef != nil {
		return fault(gatewayv1.GatewayClassReasonInvalidParameters, "the GatewayClass %s has a parametersRef, and Wake takes no parameters", class.Name)
	}
	return nil
}

// GatewayAt reads a Gateway, or gives nil if it is gone or not of a class of Wake's.
func GatewayAt(v *view.View, s event.Subject) *Gateway {
	entry, ok := view.Get(v, gatewayapi.Gateways, s.Namespace, s.Name)
	if !ok {
		return nil
	}
	class, ok := view.Get(v, gatewayapi.GatewayClasses, "", string(entry.Object.Spec.GatewayClassName))
	if !ok || class.Object.Spec.ControllerName != gatewayapi.Controller {
		return nil
	}
	g := &Gateway{Entry: entry, Fault: cmp.Or(ClassFault(class.Object), specFault(&entry.Object.Spec))}
	for i := range entry.Object.Spec.Listeners {
		g.Listeners = append(g.Listeners, readListener(v, entry.Object, &entry.Object.Spec.Listeners[i]))
	}
	for service := range view.Owned(v, core.Services, entry.Object.UID) {
		// Anyone can write an owner's UID, in a namespace of their own.
		if service.Subject.Namespace == s.Namespace && metav1.IsControlledBy(service.Object, entry.Object) {
			g.Service = service.Object
		}
	}
	return g
}

// Gateways lists those of Wake's classes, the oldest first.
func Gateways(v *view.View) (served []*Gateway) {
	for _, entry := range byAge(slices.Collect(view.List(v, gatewayapi.Gateways, ""))) {
		if g := GatewayAt(v, entry.Subject); g != nil {
			served = append(served, g)
		}
	}
	return served
}

// Ports lists the ports of a Gateway's valid listeners, in order and once each.
func (g *Gateway) Ports() (ports []int32) {
	for _, l := range g.Listeners {
		if g.Fault == nil && l.Valid() {
			ports = append(ports, l.Port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// NodePort is where each node's proxy takes what is sent to a port of the Gateway's own addresses, or 0 if nowhere yet.
func (g *Gateway) NodePort(port int32) int32 {
	for _, p := range ptr.Deref(g.Service, corev1.Service{}).Spec.Ports {
		if p.Port == port {
			return p.NodePort
		}
	}
	return 0
}

func specFault(spec *gatewayv1.GatewaySpec) *Fault {
	if spec.Infrastructure != nil && spec.Infrastructure.ParametersRef != nil {
		return fault(gatewayv1.GatewayReasonInvalidParameters, "spec.infrastructure.parametersRef is set, and Wake takes no parameters")
	}
	for _, address := range spec.Addresses {
		if form := ptr.Deref(address.Type, gatewayv1.IPAddressType); form != gatewayv1.IPAddressType {
			return fault(gatewayv1.GatewayReasonUnsupportedAddress, "spec.addresses has a %s, and Wake gives only an IPAddress", form)
		}
	}
	return nil
}

func readListener(v *view.View, g *gatewayv1.Gateway, spec *gatewayv1.Listener) Listener {
	l := Listener{Listener: spec, Host: string(ptr.Deref(spec.Hostname, ""))}
	if !speaksHTTP(spec) {
		l.Unaccepted = fault(gatewayv1.ListenerReasonUnsupportedProtocol, "Wake serves HTTP and HTTPS, not %s", spec.Protocol)
		return l
	}
	l.Conflict = conflict(g, spec)
	kinds := ptr.Deref(spec.AllowedRoutes, gatewayv1.AllowedRoutes{}).Kinds
	l.TakesRoutes = len(kinds) == 0
	for _, k := range kinds {
		if ptr.Deref(k.Group, gatewayv1.GroupName) == gatewayv1.GroupName && string(k.Kind) == gatewayapi.HTTPRoutes.GVK.Kind {
			l.TakesRoutes = true
		} else {
			l.BadKind = fault(gatewayv1.ListenerReasonInvalidRouteKinds, "Wake serves HTTPRoutes, and no %s", k.Kind)
		}
	}
	if l.Secure() {
		l.readTLS(v, g)
	}
	return l
}

func speaksHTTP(l *gatewayv1.Listener) bool {
	return l.Protocol == gatewayv1.HTTPProtocolType || l.Protocol == gatewayv1.HTTPSProtocolType
}

// conflict finds another listener of the Gateway that a request could not be told from.
func conflict(g *gatewayv1.Gateway, l *gatewayv1.Listener) *Fault {
	for _, other := range g.Spec.Listeners {
		switch {
		case other.Name == l.Name || other.Port != l.Port || !speaksHTTP(&other):
		case other.Protocol != l.Protocol:
			return fault(gatewayv1.ListenerReasonProtocolConflict, "the listener %s has %s on the same port", other.Name, other.Protocol)
		case ptr.Equal(other.Hostname, l.Hostname):
			return fault(gatewayv1.ListenerReasonHostnameConflict, "the listener %s has the same port and hostname", other.Name)
		}
	}
	return nil
}

func (l *Listener) readTLS(v *view.View, g *gatewayv1.Gateway) {
	config := ptr.Deref(l.TLS, gatewayv1.ListenerTLSConfig{})
	switch {
	case checksClients(g, l.Port):
		l.Unaccepted = fault(gatewayv1.ListenerReasonUnsupportedValue, "spec.tls.frontend asks for clients' certificates, which Wake does not check")
	case len(config.Options) > 0:
		l.Unaccepted = fault(gatewayv1.ListenerReasonUnsupportedValue, "Wake has no tls.options")
	case len(config.CertificateRefs) == 0:
		l.BadSecret = fault(gatewayv1.ListenerReasonInvalidCertificateRef, "it names no certificate")
	}
	for _, ref := range config.CertificateRefs {
		switch secret, ok := gatewayapi.SecretOf(g, ref); {
		case !ok:
			l.BadSecret = fault(gatewayv1.ListenerReasonInvalidCertificateRef, "the certificate %s is not a Secret", ref.Name)
		case !granted(v, gatewayapi.Gateways.Kind, g.Namespace, core.Secrets.Kind, secret):
			l.BadSecret = fault(gatewayv1.ListenerReasonRefNotPermitted, "no ReferenceGrant in %s lets it use the Secret %s", secret.Namespace, secret.Name)
		default:
			l.Secrets = append(l.Secrets, secret)
		}
	}
}

func checksClients(g *gatewayv1.Gateway, port int32) bool {
	if g.Spec.TLS == nil || g.Spec.TLS.Frontend == nil {
		return false
	}
	for _, special := range g.Spec.TLS.Frontend.PerPort {
		if special.Port == port {
			return special.TLS.Validation != nil
		}
	}
	return g.Spec.TLS.Frontend.Default.Validation != nil
}

// granted reports whether objects of a kind in a namespace may refer to the target.
func granted(v *view.View, from *kind.Kind, namespace string, to *kind.Kind, target event.Subject) bool {
	if target.Namespace == namespace {
		return true
	}
	for grant := range view.List(v, gatewayapi.ReferenceGrants, target.Namespace) {
		if slices.ContainsFunc(grant.Object.Spec.From, func(f gatewayv1.ReferenceGrantFrom) bool {
			return string(f.Group) == from.GVK.Group && string(f.Kind) == from.GVK.Kind && string(f.Namespace) == namespace
		}) && slices.ContainsFunc(grant.Object.Spec.To, func(t gatewayv1.ReferenceGrantTo) bool {
			return string(t.Group) == to.GVK.Group && string(t.Kind) == to.GVK.Kind && (t.Name == nil || string(*t.Name) == target.Name)
		}) {
			return true
		}
	}
	return false
}
