package diagnosis_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/diagnosis"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
	"wake/schemas/networking"
)

// apply stores an object with the given fields, under a name in the namespace shop.
func (w *world) apply(obj kind.Object, name, fields string) {
	w.t.Helper()
	namespace := "shop"
	switch obj.(type) {
	case *networkingv1.IngressClass, *gatewayv1.GatewayClass:
		namespace = ""
	}
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), obj); err != nil {
		w.t.Fatal(err)
	}
	obj.SetNamespace(namespace)
	obj.SetName(name)
	w.Put(obj)
}

// serving has the Service web, whose two pods are ready.
func serving(t *testing.T) (*world, event.Subject) {
	w := newWorld(t)
	w.deploy(container(func(c *corev1.Container) { c.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}} }))
	w.show(running(true))
	w.apply(&networkingv1.IngressClass{}, "wake", `spec: {controller: wake/ingress}`)
	w.apply(&gatewayv1.GatewayClass{}, "wake", `spec: {controllerName: wake/gateway}`)
	return w, w.expose("shop", labels, "http")
}

func (w *world) wantPath(subject event.Subject, want string) {
	w.t.Helper()
	w.input.View = w.View
	_, path := diagnosis.Trace(w.input, subject)
	got := ""
	for _, hop := range path {
		words := strings.Fields(fmt.Sprint(hop.Subject.Name, " ", hop.Says, " ", strings.ToUpper(string(hop.Severity))))
		got += "\n" + strings.Repeat("  ", hop.Depth) + strings.Join(words, " ")
	}
	if got != want {
		w.t.Errorf("the path from %s is%s\nwant%s", subject, got, want)
	}
}

func TestAServiceIsNotStuckWhileAnyPodServes(t *testing.T) {
	w, service := serving(t)
	w.deploy(container(func(c *corev1.Container) { c.Image = "web:broken" }))
	for _, pod := range w.Pods() {
		if pod.Spec.NodeName == "" {
			status := w.after(waiting("CrashLoopBackOff", ""), "Error", 1)
			status.Name, pod.Spec.NodeName = "main", "n1"
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{status}
			w.Put(pod)
		}
	}
	w.want(service, `warning CrashLoopBackOff x1: .*`)
	w.want(web, `stuck CrashLoopBackOff x1: .*`)
}

func TestAnIngressIsFollowedToTheHopThatBreaks(t *testing.T) {
	w, _ := serving(t)
	shop := networking.Ingresses.Subject("shop", "shop")
	w.apply(&networkingv1.IngressClass{}, "nginx", `spec: {controller: k8s.io/ingress-nginx}`)
	const toWeb = `defaultBackend: {service: {name: web, port: {number: 80}}}`
	for spec, want := range map[string]string{
		`ingressClassName: wake, ` + toWeb:  ``,
		toWeb:                               `stuck Class x1: it names no class, and no IngressClass is the default => .*`,
		`ingressClassName: ngnix, ` + toWeb: `stuck Class x1: there is no IngressClass ngnix => .*`,
		`ingressClassName: nginx, ` + toWeb: `stuck Class x1: its class nginx is another controller's.*`,
		`ingressClassName: wake, tls: [{secretName: tls}], ` + toWeb:                         `stuck Certificate x1: there is no Secret tls .* => .*create secret tls.*`,
		`ingressClassName: wake, defaultBackend: {service: {name: wbe, port: {number: 80}}}`: `stuck Backend x1: there is no Service wbe .*`,
		`ingressClassName: wake, defaultBackend: {service: {name: web, port: {number: 81}}}`: `stuck Backend x1: .* no TCP port 81; it has 80/TCP => .*`,
	} {
		w.apply(&networkingv1.Ingress{}, "shop", `spec: {`+spec+`}`)
		w.want(shop, want)
	}

	w.apply(&networkingv1.NetworkPolicy{}, "closed", `spec: {podSelector: {}}`)
	w.apply(&networkingv1.Ingress{}, "shop", `spec: {ingressClassName: wake, `+toWeb+`, rules: [{host: shop.example, http: {paths: [
		{path: /api, backend: {service: {name: api, port: {number: 80}}}}, {path: /, backend: {service: {name: web, port: {number: 80}}}}]}}]}`)
	w.wantPath(shop, `
shop has no address
  wake Wake's proxy serves it
  shop.example/api goes to port 80 of service/api STUCK
  shop.example/ goes to port 80 of service/web
    web headless, with 80/TCP
      2 of its 2 pods are ready
      closed isolates the pods, but Wake's proxy is let in
  what no rule matches goes to port 80 of service/web
    web as above`)

	w.input.MayRead = func(s event.Subject) bool { return s == shop }
	w.want(shop, `hint Hidden x1: you may not read the services .*`)
	w.input.Features, _ = feature.Without("ingress")
	w.want(shop, `stuck Class x1: .*--disable ingress.*\nhint Hidden.*`)
}

func TestACertificateIsLookedInto(t *testing.T) {
	w, _ := serving(t)
	w.apply(&corev1.Secret{}, "tls", `type: kubernetes.io/tls`)
	w.apply(&networkingv1.Ingress{}, "shop", `spec: {ingressClassName: wake, tls: [{secretName: tls, hosts: [shop.example]}]}`)
	issue := func(host string, life time.Duration) map[string][]byte {
		public, private, _ := ed25519.GenerateKey(nil)
		template := &x509.Certificate{DNSNames: []string{host}, NotBefore: w.Now.Add(-2 * time.Hour), NotAfter: w.Now.Add(life)}
		certificate, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
		key, _ := x509.MarshalPKCS8PrivateKey(private)
		return map[string][]byte{
			corev1.TLSCertKey:       pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
			corev1.TLSPrivateKeyKey: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		}
	}
	for want, data := range map[string]map[string][]byte{
		``:                                       issue("*.example", time.Hour),
		`stuck Certificate x1: .* expired at .*`: issue("shop.example", -time.Hour),
		`stuck Certificate x1: .* is not for shop.example; its names are .old.example.*`: issue("old.example", time.Hour),
		`stuck Certificate x1: .* holds no usable certificate.*`:                         nil,
	} {
		w.input.Unseal = func(*view.Facts) *corev1.Secret { return &corev1.Secret{Data: data} }
		w.want(networking.Ingresses.Subject("shop", "shop"), want)
	}
}

func TestARouteIsFollowedThroughItsGateway(t *testing.T) {
	w, _ := serving(t)
	door, route := gatewayapi.Gateways.Subject("shop", "door"), gatewayapi.HTTPRoutes.Subject("shop", "shop")
	const listeners = `listeners: [{name: http, protocol: HTTP, port: 80, hostname: "*.example"}]`
	w.apply(&gatewayv1.Gateway{}, "door", `spec: {gatewayClassName: wake, `+listeners+`}`)
	w.want(door, `warning Backend x1: no HTTPRoute names it.*`)

	const toWeb, viaDoor = `rules: [{backendRefs: [{name: web, port: 80}]}]`, `parentRefs: [{name: door}], `
	for spec, want := range map[string]string{
		viaDoor + toWeb:                        ``,
		toWeb:                                  `stuck NotAccepted x1: it names no Gateway.*`,
		`parentRefs: [{name: dor}], ` + toWeb:  `stuck NotAccepted x1: there is no Gateway dor .*`,
		viaDoor + `hostnames: [a.b], ` + toWeb: `stuck NotAccepted x1: httproute/shop is not accepted: .* hostname in common .* => correct its hostnames.*`,
		viaDoor + `rules: [{}]`:                `stuck Backend x1: a rule has no back end.*`,
		viaDoor + `rules: [{backendRefs: [{name: web, namespace: bank, port: 80}]}]`: `stuck Backend x1: no ReferenceGrant in bank .* => create a ReferenceGrant.*`,
	} {
		w.apply(&gatewayv1.HTTPRoute{}, "shop", `spec: {`+spec+`}`)
		w.want(route, want)
	}

	w.apply(&gatewayv1.HTTPRoute{}, "shop", `spec: {`+viaDoor+toWeb+`}`)
	for spec, want := range map[string]string{
		`gatewayClassName: other, ` + listeners: `stuck Class x1: there is no GatewayClass other.*`,
		`gatewayClassName: wake, listeners: [{name: a, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: tls}]}}]`: `stuck Certificate x1: there is no Secret.*`,
		`gatewayClassName: wake, listeners: [{name: a, protocol: HTTP, port: 80}, {name: b, protocol: HTTP, port: 80}]`:     `stuck Listener x1: .*\nstuck Listener x1: .*`,
	} {
		w.apply(&gatewayv1.Gateway{}, "door", `spec: {`+spec+`}`)
		w.want(door, want)
		w.want(route, want)
	}

	w.apply(&gatewayv1.Gateway{}, "door", `spec: {gatewayClassName: wake, `+listeners+`}`)
	w.deploy(container(func(c *corev1.Container) { c.Ports = nil }))
	w.wantPath(door, `
door has no address
  the listener http takes HTTP on port 80 for *.example
  shop for any host
    / goes to port 80 of service/web
      web headless, with 80/TCP
        2 of its 3 pods are ready WAITING`)
}

func TestAPolicyThatShutsCallersOutIsNamed(t *testing.T) {
	w, service := serving(t)
	w.apply(&corev1.Pod{}, "client", `metadata: {labels: {role: client}}, spec: {nodeName: n1}`)
	policy := func(name, spec string) { w.apply(&networkingv1.NetworkPolicy{}, name, `spec: {`+spec+`}`) }
	const guarded, clients = `podSelector: {matchLabels: {app: webapi}}, `, `from: [{podSelector: {matchLabels: {role: client}}}]`
	for ingress, want := range map[string]string{
		`{}`:                    ``,
		`{ports: [{port: 80}]}`: `stuck NetworkPolicy x1: under networkpolicy/guard, no caller is let in on port 8080/TCP => .*add an ingress rule.*`,
		`{from: [{podSelector: {matchLabels: {role: admin}}}]}`: `stuck NetworkPolicy x1: .* only to pods with role=admin in this namespace, and no such pod .*`,
		`{` + clients + `, ports: [{port: http}]}`:              `hint NetworkPolicy x1: .* only to pods with role=client .*--from.*`,
	} {
		policy("guard", guarded+`ingress: [`+ingress+`]`)
		w.want(service, want)
	}

	policy("guard", guarded+`ingress: [{`+clients+`}]`)
	policy("mute", `podSelector: {matchLabels: {role: client}}, policyTypes: [Egress]`)
	w.want(service, `stuck NetworkPolicy x1: under networkpolicy/mute, pod/client may not call port 8080/TCP, though it would be let in => .*an egress rule.*`)

	policy("mute", `podSelector: {matchLabels: {role: client}}, policyTypes: [Egress], egress: [{ports: [{port: http}]}]`)
	w.input.From = core.Pods.Subject("shop", "client")
	w.want(service, `stuck NetworkPolicy x1: under networkpolicy/mute, pod/client may not ask cluster DNS => .*`)
	w.wantPath(service, `
web headless, with 80/TCP
  2 of its 2 pods are ready
  mute STUCK
  mute pod/client may call port 8080/TCP of the pods
  guard the pods do let pod/client in on port 8080/TCP`)

	policy("idle", `podSelector: {matchLabels: {app: wbe}}`)
	w.want(networking.NetworkPolicies.Subject("shop", "idle"), `warning NetworkPolicy x1: it selects no pod.*`)
	w.input.Features, _ = feature.Without("network-policy")
	w.want(service, ``)
	w.want(networking.NetworkPolicies.Subject("shop", "guard"), `warning NetworkPolicy x1: Wake does not enforce it.*`)
}
