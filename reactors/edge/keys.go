package edge

import (
	"iter"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

func keysOf[T kind.Object](entries iter.Seq[view.Entry[T]]) (keys []loop.Key) {
	for entry := range entries {
		keys = append(keys, entry.Subject)
	}
	return keys
}

// naming gives the objects of a kind that name the one that has changed, unless its spec is as it was.
func naming[T kind.Object](v *view.View, k kind.Of[T], c view.Change) []loop.Key {
	if !routes.Respecified(c) {
		return nil
	}
	return keysOf(view.Indexed(v, k, core.Uses(c.Subject)))
}

// sides yields the object before a change and after it, as far as it exists and is of the kind.
func sides[T kind.Object](c view.Change, k kind.Of[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, side := range []*view.Any{c.Old, c.New} {
			if c.Kind == k.Kind && side != nil && !yield(side.Object.(T)) {
				return
			}
		}
	}
}

// grantees gives the objects of a kind in the namespaces to which a ReferenceGrant that has changed grants anything.
func grantees[T kind.Object](v *view.View, k kind.Of[T], c view.Change) (keys []loop.Key) {
	for grant := range sides(c, gatewayapi.ReferenceGrants) {
		for _, from := range grant.Spec.From {
			if from.Kind == gatewayv1.Kind(k.GVK.Kind) {
				keys = append(keys, keysOf(view.List(v, k, string(from.Namespace)))...)
			}
		}
	}
	return keys
}

// owners gives the Gateways that have controlled an object on either side of a change.
func owners(c view.Change) (keys []loop.Key) {
	for _, side := range []*view.Any{c.Old, c.New} {
		if side == nil {
			continue
		}
		if gateway, ok := routes.GatewayOwning(side.Object); ok {
			keys = append(keys, gateway)
		}
	}
	return keys
}

// gatewayKeys gives the Gateways whose Service, and so whose status too, a change may concern.
func gatewayKeys(v *view.View, c view.Change) []loop.Key {
	switch {
	case c.Kind == gatewayapi.Gateways.Kind:
		return []loop.Key{c.Subject}
	case c.Kind == gatewayapi.GatewayClasses.Kind:
		return naming(v, gatewayapi.Gateways, c)
	case routes.MovesFronts(v, c):
		return keysOf(view.List(v, gatewayapi.Gateways, ""))
	}
	return owners(c)
}
