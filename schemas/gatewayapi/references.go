package gatewayapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

func gatewayUses(g *gatewayv1.Gateway) []event.Subject {
	return append(SecretsOf(g), GatewayClasses.Subject("", string(g.Spec.GatewayClassName)))
}

func routeUses(r *gatewayv1.HTTPRoute) []event.Subject {
	used := ParentsOf(r)
	for _, rule := range r.Spec.Rules {
		for _, ref := range rule.BackendRefs {
			if service, ok := ServiceOf(r, ref.BackendObjectReference); ok {
				used = append(used, service)
			}
		}
	}
	return used
}

// SecretsOf lists the Secrets that a Gateway's listeners name, whether or not they exist and it may use them.
func SecretsOf(g *gatewayv1.Gateway) (secrets []event.Subject) {
	for _, l := range g.Spec.Listeners {
		for _, ref := range ptr.Deref(l.TLS, gatewayv1.ListenerTLSConfig{}).CertificateRefs {
			if secret, ok := SecretOf(g, ref); ok {
				secrets = append(secrets, secret)
			}
		}
	}
	return secrets
}

// ParentsOf lists the Gateways that a route names.
func ParentsOf(r *gatewayv1.HTTPRoute) (gateways []event.Subject) {
	for _, ref := range r.Spec.ParentRefs {
		if gateway, ok := ParentOf(r, ref); ok {
			gateways = append(gateways, gateway)
		}
	}
	return gateways
}

// SecretOf gives the Secret that a reference names, or false if it names another kind.
func SecretOf(g *gatewayv1.Gateway, ref gatewayv1.SecretObjectReference) (event.Subject, bool) {
	return refer(core.Secrets.Kind, g, ref.Group, ref.Kind, ref.Namespace, ref.Name)
}

// ServiceOf gives the Service that a reference names, or false if it names another kind.
func ServiceOf(r *gatewayv1.HTTPRoute, ref gatewayv1.BackendObjectReference) (event.Subject, bool) {
	return refer(core.Services.Kind, r, ref.Group, ref.Kind, ref.Namespace, ref.Name)
}

// ParentOf gives the Gateway that a reference names, or false if it names another kind.
func ParentOf(r *gatewayv1.HTTPRoute, ref gatewayv1.ParentReference) (event.Subject, bool) {
	return refer(Gateways.Kind, r, ref.Group, ref.Kind, ref.Namespace, ref.Name)
}

// refer follows a reference whose parts default to kind k and to the namespace of the object that has it.
func refer(k *kind.Kind, from metav1.Object, group *gatewayv1.Group, kindName *gatewayv1.Kind, namespace *gatewayv1.Namespace, name gatewayv1.ObjectName) (event.Subject, bool) {
	fits := (group == nil || string(*group) == k.GVK.Group) && (kindName == nil || string(*kindName) == k.GVK.Kind)
	return k.Subject(string(ptr.Deref(namespace, gatewayv1.Namespace(from.GetNamespace()))), string(name)), fits
}
