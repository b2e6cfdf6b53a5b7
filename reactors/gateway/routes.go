package gateway

import (
	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
	"wake/schemas/networking"
)

// What the nodes' proxies serve. A listener may choose its routes by the labels of their namespaces.
var (
	ingresses = shares{
		whole{networking.Ingresses.Kind, networking.IngressClasses.Kind},
		certificates{of: networking.Ingresses.Kind, allowedBy: whole{networking.IngressClasses.Kind}, needed: routes.IngressNeeds},
	}
	gateways = shares{
		whole(gatewayapi.Kinds.All()), whole{core.Namespaces.Kind},
		certificates{of: gatewayapi.Gateways.Kind, allowedBy: whole{gatewayapi.GatewayClasses.Kind, gatewayapi.ReferenceGrants.Kind}, needed: routes.GatewayNeeds},
	}
)

// certificates is the share, for every node, of the TLS Secrets that the served objects of one kind name.
type certificates struct {
	of *kind.Kind
	// allowedBy are the kinds that decide whether an object is served, and which Secrets it may use.
	allowedBy whole
	needed    func(v *view.View, secret event.Subject) bool
}

func (c certificates) allows(v *view.View, _ string, entry *view.Any) bool {
	return entry.Kind == core.Secrets.Kind && routes.SecretFault(v, entry.Subject) == nil && c.needed(v, entry.Subject)
}

func (c certificates) list(v *view.View, _ string) (secrets []event.Subject) {
	for entry := range v.In(c.of, "") {
		secrets = append(secrets, routes.SecretsNamedBy(entry.Object)...)
	}
	return secrets
}

func (c certificates) affected(v *view.View, change view.Change, touch func(string, event.Subject)) {
	var secrets []event.Subject
	switch {
	case change.Kind == core.Secrets.Kind && c.needed(v, change.Subject):
		secrets = append(secrets, change.Subject)
	case change.Kind == c.of && routes.Respecified(change):
		for _, side := range []*view.Any{change.Old, change.New} {
			if side != nil {
				secrets = append(secrets, routes.SecretsNamedBy(side.Object)...)
			}
		}
	case c.allowedBy.allows(v, everyNode, change.Latest()) && routes.Respecified(change):
		secrets = c.list(v, everyNode)
	}
	for _, secret := range secrets {
		touch(everyNode, secret)
	}
}
