package edge_test

import (
	"fmt"
	"strings"
	"testing"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/networking"
)

var shop = networking.Ingresses.Subject("default", "shop")

const toWeb = "defaultBackend: {service: {name: web, port: {number: 80}}}"

func (w *world) ingressAddresses() string {
	in, _ := view.Get(w.View, networking.Ingresses, "default", "shop")
	var all []string
	for _, point := range in.Object.Status.LoadBalancer.Ingress {
		all = append(all, point.IP)
	}
	return strings.Join(all, " ")
}

func (w *world) notes() string {
	var all []string
	for _, note := range w.View.Lookup(shop).Notes {
		all = append(all, note.Reason)
	}
	return strings.Join(all, "\n")
}

func TestAnIngressHasTheAddressesOfTheNodesThatServeIt(t *testing.T) {
	w := newWorld(t, false)
	w.wantLast(shop, event.IngressAddressed, w.put("Ingress", "shop", "spec: {"+toWeb+"}"))
	w.wantLast(shop, event.IngressAddressed, w.node(2, "True", ""))
	w.want(w.ingressAddresses(), "192.0.2.1 192.0.2.2")
	w.wantLast(shop, event.IngressAddressed, w.node(1, "Unknown", ""))
	w.wantLast(shop, event.IngressUnserved, w.node(2, "True", port80Taken))
	w.want(w.notes(), "node n02 cannot listen on port 80: address already in use")

	for n := range routes.MaxFronts {
		w.node(n+1, "True", "")
	}
	last := w.node(99, "True", "")
	w.want(fmt.Sprint(len(w.Since(last)), " events, ", len(strings.Fields(w.ingressAddresses())), " addresses"), "0 events, 16 addresses")
}

func TestAnIngressOfAnotherClassIsLeftAlone(t *testing.T) {
	w := newWorld(t, false)
	w.put("Ingress", "shop", "spec: {"+toWeb+"}")
	const foreign = "spec: {ingressClassName: other, defaultBackend: {service: {name: missing, port: {number: 80}}}}"
	w.wantLast(shop, event.IngressUnserved, w.put("Ingress", "shop", foreign))
	w.put("Ingress", "shop", foreign+", status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}")
	w.node(2, "True", "")
	w.want(w.ingressAddresses()+w.notes(), "192.0.2.1")

	w.wantLast(shop, event.IngressAddressed, w.put("IngressClass", "other", "spec: {controller: wake/ingress}"))
	w.wantLast(shop, event.IngressUnserved, w.remove(networking.IngressClasses.Subject("", "other")))
}

func TestWhatIsWrongWithAnIngressIsNoted(t *testing.T) {
	const withTLS = "spec: {tls: [{secretName: %s}], " + toWeb + "}"
	for fields, want := range map[string]string{
		"spec: {defaultBackend: {service: {name: gone, port: {number: 80}}}}":                               "there is no Service gone in the namespace default",
		"spec: {defaultBackend: {service: {name: web, port: {name: admin}}}}":                               "the Service web has no TCP port admin",
		"spec: {defaultBackend: {service: {name: alias, port: {number: 80}}}}":                              "the Service alias is an ExternalName, and Wake sends only to endpoints",
		"spec: {defaultBackend: {resource: {kind: Bucket, name: a}}}":                                       "a back end is a resource, and Wake serves only Services",
		fmt.Sprintf(withTLS, "gone"):                                                                        "there is no Secret gone in the namespace default",
		fmt.Sprintf(withTLS, "password"):                                                                    "the Secret password is of type Opaque, not kubernetes.io/tls",
		fmt.Sprintf(withTLS, "torn"):                                                                        "it is torn",
		"metadata: {annotations: {a/b: c, nginx.ingress.kubernetes.io/auth-url: d}}, spec: {" + toWeb + "}": "Wake's proxy does not act on nginx.ingress.kubernetes.io/auth-url",
	} {
		w := newWorld(t, false)
		w.malformed["secrets/default/torn"] = "it is torn"
		w.put("Secret", "torn", "type: kubernetes.io/tls")
		w.put("Secret", "password", "")
		w.put("Service", "alias", "spec: {type: ExternalName, externalName: a.test}")
		w.put("Ingress", "shop", fields)
		w.want(w.notes(), want)
	}
}

func TestTheClassComesBackButYieldsToAnotherDefault(t *testing.T) {
	w := newWorld(t, false)
	own := networking.IngressClasses.Subject("", "wake")
	w.wantLast(own, "IngressClassCreated", w.remove(own))
	w.want(routes.DefaultIngressClass(w.View).Name, "wake")
	w.put("IngressClass", "other", `metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}, spec: {controller: a.test/b}`)
	w.want(routes.DefaultIngressClass(w.View).Name, "other")
	w.remove(own)
	w.want(routes.DefaultIngressClass(w.View).Name, "other")
}
