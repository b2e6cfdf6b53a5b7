package edge

import (
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/event"
)

// Malformed says, by the text of their subjects, what is wrong with the data of the Secrets that one object names.
// A view holds them sealed, so this is sensed.
type Malformed map[string]string

// Inspect senses what is malformed among the Secrets of the Ingress or Gateway that a key names.
type Inspect func(loop.Key) Malformed

func (m Malformed) fault(v *view.View, secret event.Subject) *routes.Fault {
	if fault := routes.SecretFault(v, secret); fault != nil || m[secret.String()] == "" {
		return fault
	}
	return &routes.Fault{Reason: string(gatewayv1.ListenerReasonInvalidCertificateRef), Message: m[secret.String()]}
}
