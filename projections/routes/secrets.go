package routes

import (
	"crypto/tls"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
	"wake/schemas/networking"
)

// SecretsNamedBy lists the Secrets that an Ingress or a Gateway names, served or not, and nothing for any other object.
func SecretsNamedBy(obj kind.Object) []event.Subject {
	switch obj := obj.(type) {
	case *networkingv1.Ingress:
		return networking.SecretsOf(obj)
	case *gatewayv1.Gateway:
		return gatewayapi.SecretsOf(obj)
	}
	return nil
}

// IngressNeeds reports whether an Ingress that Wake serves names a Secret.
func IngressNeeds(v *view.View, secret event.Subject) bool {
	for in := range view.Indexed(v, networking.Ingresses, core.Uses(secret)) {
		if ServesIngress(v, in.Object) {
			return true
		}
	}
	return false
}

// GatewayNeeds reports whether a listener that Wake serves names a Secret, and may use it.
func GatewayNeeds(v *view.View, secret event.Subject) bool {
	uses := func(l Listener) bool { return l.Valid() && slices.Contains(l.Secrets, secret) }
	for entry := range view.Indexed(v, gatewayapi.Gateways, core.Uses(secret)) {
		if g := GatewayAt(v, entry.Subject); g != nil && g.Fault == nil && slices.ContainsFunc(g.Listeners, uses) {
			return true
		}
	}
	return false
}

// SecretFault says why a Secret cannot be a certificate, as far as a server's view can tell without its data, or gives nil.
// Only one of the type for certificates will do, so that naming any other does not send it to every node.
func SecretFault(v *view.View, s event.Subject) *Fault {
	const reason = gatewayv1.ListenerReasonInvalidCertificateRef
	switch secret, ok := view.Get(v, core.Secrets, s.Namespace, s.Name); {
	case !ok:
		return fault(reason, "there is no Secret %s in the namespace %s", s.Name, s.Namespace)
	case secret.Object.Type != corev1.SecretTypeTLS:
		return fault(reason, "the Secret %s is of type %s, not %s", s.Name, secret.Object.Type, corev1.SecretTypeTLS)
	}
	return nil
}

// KeyPair reads the certificate in a Secret that has its data.
func KeyPair(secret *corev1.Secret) (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, fmt.Errorf("the Secret %s holds no usable certificate: %w", secret.Name, err)
	}
	return &pair, nil
}
