// Package edge is the server's part in Ingress and the Gateway API. It keeps Wake's classes, gives each Gateway a Service
// for its addresses, and writes everything's status. What is served is for package routes to say, and for the nodes to do.
package edge

import (
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/gatewayapi"
	"wake/schemas/networking"
)

var (
	ownIngressClass = networking.IngressClasses.Subject("", networking.OwnClass)
	ownGatewayClass = gatewayapi.GatewayClasses.Subject("", gatewayapi.OwnClass)
)

type classSettings struct {
	Ingress bool `json:"ingress"`
	Gateway bool `json:"gateway"`
}

// Classes makes the reactor that keeps Wake's own classes while their features are on, and removes them otherwise,
// so that an add-on's can be the default. It leaves a class as it has been edited.
func Classes(features feature.Set) loop.Reactor {
	return loop.Configure(classSettings{features.Has(feature.Ingress), features.Has(feature.Gateway)}, func(on classSettings) loop.Reactor {
		return loop.Reactor{
			Name: "classes", Version: 1, Initial: []loop.Key{ownIngressClass, ownGatewayClass},
			Keys: func(_ *view.View, c view.Change) []loop.Key {
				if c.Subject == ownIngressClass || c.Kind == gatewayapi.GatewayClasses.Kind {
					return []loop.Key{c.Subject}
				}
				return nil
			},
			Decide: func(in loop.Input) loop.Decision {
				if in.Key == ownIngressClass {
					return loop.Decision{Changes: keepIngressClass(in.View, on.Ingress)}
				}
				return loop.Decision{Changes: keepGatewayClass(in, on.Gateway)}
			},
		}
	})
}

func keepIngressClass(v *view.View, on bool) []loop.Change {
	switch class, ok := view.Get(v, networking.IngressClasses, "", networking.OwnClass); {
	case on && !ok:
		class := &networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Name: networking.OwnClass}, Spec: networkingv1.IngressClassSpec{Controller: networking.Controller}}
		if routes.DefaultIngressClass(v) == nil {
			class.Annotations = map[string]string{networkingv1.AnnotationIsDefaultIngressClass: "true"}
		}
		return supply(v, loop.Create(networking.IngressClasses, class))
	case !on && ok && class.Object.Spec.Controller == networking.Controller && class.Marks.Deleting == 0:
		return []loop.Change{loop.Delete(class.Kind, class.Object).Because("the server runs with --disable %s", feature.Ingress)}
	}
	return nil
}

func keepGatewayClass(in loop.Input, on bool) []loop.Change {
	switch class, ok := view.Get(in.View, gatewayapi.GatewayClasses, "", in.Key.Name); {
	case on && !ok && in.Key == ownGatewayClass:
		return supply(in.View, loop.Create(gatewayapi.GatewayClasses, &gatewayv1.GatewayClass{
			ObjectMeta: metav1.ObjectMeta{Name: gatewayapi.OwnClass}, Spec: gatewayv1.GatewayClassSpec{ControllerName: gatewayapi.Controller},
		}))
	case !ok || class.Object.Spec.ControllerName != gatewayapi.Controller:
	case on:
		return review(in, class)
	case in.Key == ownGatewayClass && class.Marks.Deleting == 0:
		return []loop.Change{loop.Delete(class.Kind, class.Object).Because("the server runs with --disable %s", feature.Gateway)}
	}
	return nil
}

func supply(v *view.View, create loop.Change) []loop.Change {
	return []loop.Change{create.CausedBy(v.LastDeletion(create.Subject(), 0)).Because("it is the class of Wake's own proxy")}
}

// supported are the Gateway API's names for what the proxy does, in order.
var supported = []gatewayv1.FeatureName{
	"Gateway", "GatewayAddressEmpty", "GatewayHTTPListenerIsolation", "GatewayHTTPSListenerDetectMisdirectedRequests", "GatewayInfrastructure",
	"GatewayPort8080", "GatewayStaticAddresses", "HTTPRoute", "HTTPRoute303RedirectStatusCode", "HTTPRoute307RedirectStatusCode", "HTTPRoute308RedirectStatusCode",
	"HTTPRouteBackendProtocolH2C", "HTTPRouteBackendProtocolWebSocket", "HTTPRouteBackendRequestHeaderModification", "HTTPRouteBackendTimeout",
	"HTTPRouteDestinationPortMatching", "HTTPRouteHostRewrite", "HTTPRouteMethodMatching", "HTTPRouteNamedRouteRule", "HTTPRouteParentRefPort",
	"HTTPRoutePathRedirect", "HTTPRoutePathRewrite", "HTTPRoutePortRedirect", "HTTPRouteQueryParamMatching", "HTTPRouteRequestTimeout",
	"HTTPRouteResponseHeaderModification", "HTTPRouteSchemeRedirect", "ReferenceGrant",
}

func review(in loop.Input, class view.Entry[*gatewayv1.GatewayClass]) []loop.Change {
	next := class.Object.DeepCopy()
	verdict := conditionsOf(in, next, &next.Status.Conditions).unless(accepted, routes.ClassFault(next), "Wake's proxy serves its Gateways")
	// An older definition drops the features, so they are no reason by themselves to write again.
	if equality.Semantic.DeepEqual(next.Status, class.Object.Status) {
		return nil
	}
	next.Status.SupportedFeatures = nil
	for _, name := range supported {
		next.Status.SupportedFeatures = append(next.Status.SupportedFeatures, gatewayv1.SupportedFeature{Name: name})
	}
	return []loop.Change{loop.UpdateStatus(gatewayapi.GatewayClasses, next).As(event.GatewayClassReviewed).CausedBy(class.Marks.Spec).Because("%s", verdict)}
}
