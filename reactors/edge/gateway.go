package edge

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
	"wake/schemas/networking"
)

// sensed is what a Gateway's status depends on besides the view.
type sensed struct {
	Malformed Malformed `json:"malformed,omitempty"`
	// NoIngress says that Ingresses hold no port, whatever their class.
	NoIngress bool `json:"noIngress,omitempty"`
}

// Gateways makes the reactor that writes a Gateway's status.
func Gateways(features feature.Set, inspect Inspect) loop.Reactor {
	sense := func(key loop.Key) sensed { return sensed{inspect(key), !features.Has(feature.Ingress)} }
	return loop.Sensing(sense, func(s sensed) loop.Reactor {
		return loop.Reactor{Name: "gateway", Version: 1, Keys: statusKeys, Decide: s.decide}
	})
}

func (s sensed) features() (set feature.Set) {
	if s.NoIngress {
		set, _ = feature.Without(string(feature.Ingress)) // which is a feature
	}
	return set
}

func statusKeys(v *view.View, c view.Change) []loop.Key {
	keys := append(gatewayKeys(v, c), grantees(v, gatewayapi.Gateways, c)...)
	switch {
	case c.Kind == core.Secrets.Kind:
		return naming(v, gatewayapi.Gateways, c)
	case routes.MovesPorts(c):
		return append(keys, keysOf(view.List(v, gatewayapi.Gateways, ""))...)
	case !routes.MovesRoutes(c):
	case c.Kind == core.Namespaces.Kind:
		for route := range view.List(v, gatewayapi.HTTPRoutes, c.Subject.Name) {
			keys = append(keys, gatewayapi.ParentsOf(route.Object)...)
		}
	default:
		for route := range sides(c, gatewayapi.HTTPRoutes) {
			keys = append(keys, gatewayapi.ParentsOf(route)...)
		}
	}
	return keys
}

func (s sensed) decide(in loop.Input) (d loop.Decision) {
	g := routes.GatewayAt(in.View, in.Key)
	if g == nil || g.Marks.Deleting != 0 {
		return d
	}
	next, r, attached := g.Object.DeepCopy(), reachOf(in.View, g, s.features()), g.Attachments(in.View)
	next.Status.Addresses = nil
	for _, ip := range r.addresses {
		next.Status.Addresses = append(next.Status.Addresses, gatewayv1.GatewayStatusAddress{Type: new(gatewayv1.IPAddressType), Value: ip})
	}
	former, unserved := next.Status.Listeners, []*routes.Fault(nil)
	next.Status.Listeners = make([]gatewayv1.ListenerStatus, len(g.Listeners))
	for i, l := range g.Listeners {
		status := &next.Status.Listeners[i]
		if j := slices.IndexFunc(former, func(old gatewayv1.ListenerStatus) bool { return old.Name == l.Name }); j >= 0 {
			status.Conditions = former[j].Conditions
		}
		status.Name, status.SupportedKinds, status.AttachedRoutes = l.Name, supportedKinds(l), int32(len(attached[l.Name]))
		unserved = append(unserved, s.judge(in.View, l, r, conditionsOf(in, next, &status.Conditions)))
	}
	fault := r.fault
	if fault == nil && !slices.Contains(unserved, nil) {
		fault = &routes.Fault{Reason: string(gatewayv1.GatewayReasonInvalid), Message: "no listener is served: " + unserved[0].Message}
	}
	c := conditionsOf(in, next, &next.Status.Conditions)
	accept(g, c)
	c.only(gatewayapi.Exposed, false, r.confined)
	verdict := c.unless(programmed, fault, r.describe())
	if equality.Semantic.DeepEqual(next.Status, g.Object.Status) {
		return d
	}
	change := loop.UpdateStatus(gatewayapi.Gateways, next).As(event.GatewayProgrammed).CausedBy(gatewayGrounds(g).cause(in.View, g.Facts, g.Version))
	if fault != nil {
		change = change.As(event.GatewayNotProgrammed)
	}
	d.Add(change.Because("%s", verdict))
	return d
}

func (r reach) describe() string {
	text := "it is at " + strings.Join(r.addresses, ", ")
	if r.confined != nil {
		return text + "; " + r.confined.Message
	} else if len(r.blocked) > 0 {
		return text + "; " + r.blocked[0].String()
	}
	return text
}

func supportedKinds(l routes.Listener) []gatewayv1.RouteGroupKind {
	if !l.TakesRoutes {
		return []gatewayv1.RouteGroupKind{}
	}
	return []gatewayv1.RouteGroupKind{{Group: new(gatewayv1.Group(gatewayv1.GroupName)), Kind: gatewayv1.Kind(gatewayapi.HTTPRoutes.GVK.Kind)}}
}

// judge writes a listener's conditions, and returns what is wrong with the listener itself, if that keeps it from being served.
func (s sensed) judge(v *view.View, l routes.Listener, r reach, c conditions) *routes.Fault {
	certificate := l.BadSecret
	for _, secret := range l.Secrets {
		certificate = cmp.Or(certificate, s.Malformed.fault(v, secret))
	}
	c.unless(accepted, cmp.Or(l.Unaccepted, l.Conflict, r.portFault(l.Port)), "it is valid")
	c.unless(resolvedRefs, cmp.Or(certificate, l.BadKind), "all that it names exists")
	if conflicted := string(gatewayv1.ListenerConditionConflicted); l.Conflict != nil {
		c.set(conflicted, true, l.Conflict.Reason, l.Conflict.Message)
	} else {
		c.set(conflicted, false, string(gatewayv1.ListenerReasonNoConflicts), "it can be told from the other listeners")
	}
	own := cmp.Or(l.Unaccepted, l.Conflict, certificate)
	switch {
	case own != nil:
		c.set(programmed, false, string(gatewayv1.ListenerReasonInvalid), own.Message)
	case r.fault != nil:
		c.set(programmed, false, string(gatewayv1.ListenerReasonPending), r.fault.Message)
	default:
		c.unless(programmed, nil, "it is served")
	}
	return own
}

func accept(g *routes.Gateway, c conditions) {
	var invalid []string
	for _, l := range g.Listeners {
		if !l.Valid() {
			invalid = append(invalid, string(l.Name))
		}
	}
	if g.Fault == nil && len(invalid) > 0 {
		c.set(accepted, len(invalid) < len(g.Listeners), string(gatewayv1.GatewayReasonListenersNotValid), "these listeners are not valid: "+strings.Join(invalid, ", "))
		return
	}
	spec, message := g.Object.Spec, "it is valid"
	if spec.TLS != nil && spec.TLS.Backend != nil {
		message += "; spec.tls.backend has no effect, since Wake uses no TLS to back ends"
	}
	if sets := ptr.Deref(spec.AllowedListeners, gatewayv1.AllowedListeners{}).Namespaces; sets != nil && ptr.Deref(sets.From, gatewayv1.NamespacesFromNone) != gatewayv1.NamespacesFromNone {
		message += "; spec.allowedListeners has no effect, since Wake serves no ListenerSet"
	}
	c.unless(accepted, g.Fault, message)
}

func gatewayGrounds(g *routes.Gateway) grounds {
	why := grounds{
		named: append(gatewayapi.SecretsOf(g.Object), gatewayapi.GatewayClasses.Subject("", string(g.Object.Spec.GatewayClassName))),
		kinds: []*kind.Kind{
			gatewayapi.HTTPRoutes.Kind, gatewayapi.ReferenceGrants.Kind, gatewayapi.Gateways.Kind,
			networking.Ingresses.Kind, core.Namespaces.Kind, core.Nodes.Kind,
		},
	}
	if g.Service != nil {
		why.named = append(why.named, core.Services.SubjectOf(g.Service))
	}
	return why
}
