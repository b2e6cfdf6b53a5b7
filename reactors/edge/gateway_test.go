package edge_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
)

const plain = "{name: web, port: 80, protocol: HTTP}"

var (
	g = gatewayapi.Gateways.Subject("default", "g")
	r = gatewayapi.HTTPRoutes.Subject("shop", "r")
)

func (w *world) gateway(name, listeners, more string) event.Seq {
	return w.put("Gateway", name, "spec: {gatewayClassName: wake, listeners: ["+listeners+"], "+more+"}")
}

// statusOf gives a Gateway's addresses and unusual conditions, and for each listener its routes and its own.
func (w *world) statusOf(name string) string {
	entry, _ := view.Get(w.View, gatewayapi.Gateways, "default", name)
	var parts []string
	for _, address := range entry.Object.Status.Addresses {
		parts = append(parts, address.Value)
	}
	parts = append(parts, unusual(entry.Object.Status.Conditions))
	for _, l := range entry.Object.Status.Listeners {
		parts = append(parts, fmt.Sprintf("| %s:%d %s", l.Name, l.AttachedRoutes, unusual(l.Conditions)))
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func (w *world) routeStatus() string {
	route, _ := view.Get(w.View, gatewayapi.HTTPRoutes, r.Namespace, r.Name)
	var parts []string
	for _, parent := range route.Object.Status.Parents {
		parts = append(parts, strings.TrimSpace(fmt.Sprint(parent.ParentRef.Name, ": ", unusual(parent.Conditions))))
	}
	return strings.Join(parts, " | ")
}

func TestWithNoPoolGatewaysShareTheNodesWhileTheyCanBeToldApart(t *testing.T) {
	w := newWorld(t, false)
	w.gateway("first", plain, "")
	w.gateway("g", plain, "")
	w.gateway("named", "{name: web, port: 80, protocol: HTTP, hostname: a.test}", "")
	w.want(w.statusOf("first"), "192.0.2.1 | web:0")
	w.want(w.statusOf("named"), "192.0.2.1 | web:0")
	w.want(w.statusOf("g"), "10.96.0.2 wake/Exposed=False/PortUnavailable | web:0")
	w.wantLast(g, event.GatewayProgrammed, w.remove(gatewayapi.Gateways.Subject("default", "first")))
	w.want(w.statusOf("g"), "192.0.2.1 | web:0")

	w.wantLast(g, event.GatewayNotProgrammed, w.node(1, "True", port80Taken))
	w.want(w.statusOf("g"), "Programmed=False/AddressNotAssigned | web:0 Accepted=False/PortUnavailable Programmed=False/Pending")
	w.node(2, "True", "")
	w.want(w.statusOf("g"), "192.0.2.2 | web:0")
}

func TestAServiceOfAnotherNamespaceCannotPassForAGateways(t *testing.T) {
	w := newWorld(t, false)
	w.gateway("g", plain, "")
	w.put("Service", "shop/impostor", fmt.Sprintf(`spec: {type: LoadBalancer, ports: [{port: 80}]},
		metadata: {ownerReferences: [{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, name: g, uid: %s, controller: true}]}`, w.View.Lookup(g).Object.GetUID()))
	w.want(routes.GatewayAt(w.View, g).Service.Name, "wake-gateway-g")
}

func TestWithAPoolAGatewayHasItsServicesAddress(t *testing.T) {
	w := newWorld(t, true)
	w.gateway("g", plain, "addresses: [{value: 192.0.2.200}], infrastructure: {labels: {team: a}}")
	w.want(w.statusOf("g"), "Programmed=False/AddressNotUsable | web:0 Programmed=False/Pending")
	entry, _ := view.Get(w.View, core.Services, "default", "wake-gateway-g")
	service := entry.Object.DeepCopy()
	w.want(fmt.Sprint(service.Spec.Type, " ", service.Spec.LoadBalancerIP, " ", service.Labels["team"]), "LoadBalancer 192.0.2.200 a")
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.200"}}
	w.Put(service)
	w.node(2, "True", "")
	w.want(w.statusOf("g"), "192.0.2.200 | web:0")

	w.node(1, "False", "")
	slice, _ := view.Get(w.View, discovery.EndpointSlices, "default", service.Name)
	w.want(fmt.Sprint(len(slice.Object.Endpoints), slice.Object.Endpoints[0].Addresses, *slice.Object.Ports[0].Port), "1 [192.0.2.2] 30001")

	w.put("Gateway", "g", "spec: {gatewayClassName: other, listeners: ["+plain+"]}")
	for left := range w.View.Dependents(w.View.Lookup(g).Object.GetUID()) {
		t.Errorf("%s is left", left.Subject)
	}
}

func TestListenersConditions(t *testing.T) {
	secure := func(ref string) string {
		return "{name: a, port: 443, protocol: HTTPS, tls: {certificateRefs: [{" + ref + "}]}}"
	}
	const badCertificate = "192.0.2.1 Programmed=False/Invalid | a:0 ResolvedRefs=False/InvalidCertificateRef Programmed=False/Invalid"
	const conflict = ":0 Accepted=False/ProtocolConflict Conflicted=True/ProtocolConflict Programmed=False/Invalid"
	for _, c := range []struct{ listeners, more, want string }{
		{secure("name: tls"), "", "192.0.2.1 | a:0"},
		{secure("name: granted, namespace: shop"), "", "192.0.2.1 | a:0"},
		{secure("name: tls, namespace: shop"), "", strings.Replace(badCertificate, "InvalidCertificateRef", "RefNotPermitted", 1)},
		{secure("name: gone"), "", badCertificate},
		{secure("name: torn"), "", badCertificate},
		{secure("name: tls, kind: ConfigMap"), "", badCertificate},
		{secure("name: tls"), "tls: {frontend: {default: {validation: {}}}}",
			"Accepted=False/ListenersNotValid Programmed=False/Invalid | a:0 Accepted=False/UnsupportedValue Programmed=False/Invalid"},
		{secure("name: tls") + ", {name: b, port: 443, protocol: HTTP}, " + plain, "", "192.0.2.1 Accepted=True/ListenersNotValid | a" + conflict + " | b" + conflict + " | web:0"},
		{"{name: a, port: 53, protocol: UDP}, " + plain, "", "192.0.2.1 Accepted=True/ListenersNotValid | a:0 Accepted=False/UnsupportedProtocol Programmed=False/Invalid | web:0"},
		{"{name: a, port: 80, protocol: HTTP, allowedRoutes: {kinds: [{kind: GRPCRoute}]}}", "", "192.0.2.1 | a:0 ResolvedRefs=False/InvalidRouteKinds"},
		{plain, "addresses: [{type: Hostname, value: a.test}]", "Accepted=False/UnsupportedAddress Programmed=False/Invalid | web:0 Programmed=False/Pending"},
		{plain, "addresses: [{value: 192.0.2.9}]", "Programmed=False/AddressNotUsable | web:0 Programmed=False/Pending"},
	} {
		w := newWorld(t, false)
		w.malformed["secrets/default/torn"] = "it is torn"
		w.gateway("g", c.listeners, c.more)
		for _, name := range []string{"tls", "torn", "shop/tls", "shop/granted"} {
			w.put("Secret", name, "type: kubernetes.io/tls")
		}
		w.put("ReferenceGrant", "shop/a", `spec: {from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}], to: [{group: "", kind: Secret, name: granted}]}`)
		w.want(w.statusOf("g"), c.want)
	}
}

func TestARouteFollowsAllThatItDependsOn(t *testing.T) {
	w := newWorld(t, false)
	w.put("HTTPRoute", "shop/r", `spec: {parentRefs: [{name: g, namespace: default}, {name: theirs}], rules: [{backendRefs: [{name: web, namespace: default, port: 80}]}]},
		status: {parents: [{parentRef: {name: theirs}, controllerName: a.test/b}]}`)
	w.want(w.routeStatus(), "theirs:")
	w.wantLast(r, event.RouteNotAccepted,
		w.gateway("g", "{name: web, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {a: b}}}}}", ""))
	w.want(w.routeStatus(), "theirs: | g: Accepted=False/NotAllowedByListeners ResolvedRefs=False/RefNotPermitted")

	labelled := w.put("Namespace", "shop", "metadata: {labels: {a: b}}")
	w.wantLast(r, event.RouteAccepted, labelled)
	w.wantLast(g, event.GatewayProgrammed, labelled)
	w.want(w.statusOf("g"), "192.0.2.1 | web:1")
	w.wantLast(r, event.RouteAccepted,
		w.put("ReferenceGrant", "a", `spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}], to: [{group: "", kind: Service}]}`))
	w.want(w.routeStatus(), "theirs: | g:")
	w.wantLast(r, event.RouteAccepted, w.remove(core.Services.Subject("default", "web")))
	w.want(w.routeStatus(), "theirs: | g: ResolvedRefs=False/BackendNotFound")
	w.wantLast(r, event.RouteNotAccepted, w.remove(g))
	w.want(w.routeStatus(), "theirs:")
}

func TestRoutesConditions(t *testing.T) {
	const mirror = "{filters: [{type: RequestMirror}]}"
	for _, c := range []struct{ parent, spec, want, attached string }{
		{"sectionName: web, port: 80", "hostnames: [a.b.test]", "", "1"},
		{"", `hostnames: [test, "*.example"]`, " Accepted=False/NoMatchingListenerHostname", "0"},
		{"sectionName: other", "", " Accepted=False/NoMatchingParent", "0"},
		{"port: 81", "", " Accepted=False/NoMatchingParent", "0"},
		{"", "rules: [" + mirror + "]", " Accepted=False/UnsupportedValue", "0"},
		{"", `rules: [{matches: [{path: {type: RegularExpression, value: "("}}]}]`, " Accepted=False/UnsupportedValue", "0"},
		{"", "rules: [{}, " + mirror + "]", " PartiallyInvalid=True/UnsupportedValue", "1"},
		{"", "rules: [{filters: [{type: ExtensionRef}]}]", " ResolvedRefs=False/InvalidKind", "1"},
		{"", "rules: [{backendRefs: [{kind: Bucket, name: a}]}]", " ResolvedRefs=False/InvalidKind", "1"},
		{"", "rules: [{backendRefs: [{name: tls, port: 443}]}]", " ResolvedRefs=False/UnsupportedProtocol", "1"},
	} {
		w := newWorld(t, false)
		w.put("Service", "shop/tls", "spec: {ports: [{port: 443, appProtocol: https}]}")
		w.gateway("g", `{name: web, port: 80, protocol: HTTP, hostname: "*.test", allowedRoutes: {namespaces: {from: All}}}`, "")
		w.put("HTTPRoute", "shop/r", "spec: {parentRefs: [{name: g, namespace: default, "+c.parent+"}], "+c.spec+"}")
		w.want(w.routeStatus(), "g:"+c.want)
		w.want(w.statusOf("g"), "192.0.2.1 | web:"+c.attached)
	}
}

func TestAClassIsReviewedOnlyIfItIsWakes(t *testing.T) {
	w := newWorld(t, false)
	w.put("GatewayClass", "theirs", "spec: {controllerName: a.test/b}")
	w.put("GatewayClass", "tuned", `spec: {controllerName: wake/gateway, parametersRef: {group: "", kind: ConfigMap, name: a}}`)
	var got []string
	for class := range view.List(w.View, gatewayapi.GatewayClasses, "") {
		got = append(got, fmt.Sprint(class.Object.Name, len(class.Object.Status.Conditions), unusual(class.Object.Status.Conditions)))
	}
	w.want(strings.Join(got, " "), "theirs0 tuned1Accepted=False/InvalidParameters wake1")
}
