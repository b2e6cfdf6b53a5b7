package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"wake/ops/isolate"
	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/networking"
)

func TestIngressesRouteByHostAndPath(t *testing.T) {
	n := start(t)
	n.services("root", "new", "exact", "wild", "any", "default", "late")
	n.service("empty")
	n.put("Ingress", "shop", "spec: {rules: ["+strings.Join([]string{
		rule("shop.test", "Prefix", "/", "root"), rule("shop.test", "Prefix", "/new/", "new"), rule("shop.test", "Exact", "/new", "exact"),
		rule("shop.test", "ImplementationSpecific", "/a b", "new"), rule("*.shop.test", "Prefix", "/", "wild"), rule("", "Prefix", "/any", "any"),
		rule("shop.test", "Prefix", "/missing", "missing"), rule("shop.test", "Prefix", "/empty", "empty"),
	}, ",")+"]}")
	n.put("Ingress", "a-later-one", "spec: {rules: ["+rule("shop.test", "Prefix", "/", "late")+","+rule("shop.test", "Prefix", "/late", "late")+"]}")
	n.put("Ingress", "foreign", "spec: {ingressClassName: other, rules: ["+rule("foreign.test", "Prefix", "/", "root")+"]}")
	n.await(
		"GET http://shop.test/late", "late /late",
		"GET http://SHOP.test.:80/?a=b;c", "root /?a=b;c",
		"GET http://shop.test/new", "exact /new",
		"GET http://shop.test/new/", "new /new/",
		"GET http://shop.test/newer", "root /newer",
		"GET http://shop.test/a%20b/c", "new /a%20b/c",
		"GET http://shop.test/x/%2e%2e//%6eew/./page", "new /%6eew/page",
		"GET http://shop.test/new%2Fpage", "root /new%2Fpage",
		"GET http://shop.test/x/..%2Fnew", "400",
		"GET http://a.shop.test/", "wild /",
		"GET http://a.b.shop.test/", "404",
		"GET http://other.test/any", "any /any",
		"GET http://foreign.test/", "404",
		"GET http://shop.test/missing", "503",
		"GET http://shop.test/empty", "503",
	)
	n.put("Ingress", "fallback", "spec: {defaultBackend: {service: {name: default, port: {name: web}}}}")
	n.await("GET http://other.test/", "default /", "GET http://other.test/any", "any /any")
}

func TestAPortIsOpenOnlyWhileItIsNeededAndSaysIfItIsTaken(t *testing.T) {
	squatter, err := new(net.ListenConfig).Listen(t.Context(), "tcp4", ":80")
	n := start(t)
	n.must(err)
	n.services("web")
	n.ingress("a.test", "web")
	n.awaitUnbound(map[int32]string{80: "address already in use"})
	n.must(squatter.Close())
	n.awaitUnbound(nil)
	n.await("GET http://a.test/", "web /", "GET https://a.test/", refused(443))
	n.remove(networking.Ingresses.Subject("default", "a.test"))
	n.await("GET http://a.test/", refused(80))
}

func TestAPortIsCededToAHostPortAndSaysSo(t *testing.T) {
	n := start(t)
	n.services("web")
	n.ingress("a.test", "web")
	n.await("GET http://a.test/", "web /")
	const pod = "spec: {nodeName: n1, containers: [{name: c, image: i, ports: [{containerPort: 80, hostPort: 80, protocol: TCP}]}]}"
	n.put("Pod", "nginx", pod)
	n.awaitUnbound(map[int32]string{80: "it is a host port of pods/default/nginx"})
	n.await("GET http://a.test/", refused(80))
	n.put("Pod", "nginx", pod+", status: {phase: Succeeded}")
	n.awaitUnbound(nil)
	n.await("GET http://a.test/", "web /")
}

func (n *node) awaitUnbound(want map[int32]string) {
	n.t.Helper()
	isolate.Await(n.t, func() error {
		if self, _ := view.Get(n.View(), core.Nodes, "", "n1"); !maps.Equal(routes.Unbound(self.Object), want) {
			return fmt.Errorf("the Node has %v, want %v", self.Object.Annotations, want)
		}
		return nil
	})
}

func (n *node) awaitCertificate(url string, want []byte) {
	n.t.Helper()
	isolate.Await(n.t, func() error {
		response, _, err := send("GET "+url, nil)
		if err == nil && (response.ProtoMajor != 2 || !bytes.Equal(response.TLS.PeerCertificates[0].Raw, want)) {
			err = errors.New(url + " speaks " + response.Proto + " as " + response.TLS.PeerCertificates[0].Subject.String())
		}
		return err
	})
}

func TestCertificatesGoByNameAndChangeWhileServing(t *testing.T) {
	n := start(t)
	n.services("web")
	a, wild := n.secret("a", "a.test"), n.secret("wild", "*.test")
	n.put("Ingress", "tls", `metadata: {annotations: {wake/redirect-to-https: "true"}},
		spec: {tls: [{hosts: ["*.test"], secretName: wild}, {secretName: a}], rules: [`+rule("a.test", "Prefix", "/", "web")+"]}")
	n.awaitCertificate("https://a.test/", a)
	n.awaitCertificate("https://b.test/", wild)
	n.await("GET https://a.test/", "web /", "GET http://a.test/x?y", "308 https://a.test/x?y")
	n.awaitCertificate("https://a.test/", n.secret("a", "a.test"))

	nameless, err := placeholder()
	n.must(err)
	n.awaitCertificate("https://a.example/", nameless.Certificate[0])
	n.remove(core.Secrets.Subject("default", "a"))
	n.awaitCertificate("https://a.test/", wild)
}

func TestOnlyATrustedProxyIsBelieved(t *testing.T) {
	const claims = "GET http://a.test/ X-Forwarded-For:9.9.9.9,203.0.113.7,10.0.0.1 X-Forwarded-Proto:https X-Forwarded-Host:b.test " +
		"X-Real-IP:9.9.9.9 X_Forwarded_For:x Forwarded:for=x CF-Connecting-IP:x"
	for trusted, want := range map[string]string{
		"192.0.2.0/24": "127.0.0.1|http|a.test|80|127.0.0.1|||",
		"127.0.0.0/8":  "9.9.9.9,203.0.113.7,10.0.0.1, 127.0.0.1|https|b.test|443|203.0.113.7|x|for=x|x",
	} {
		t.Run(trusted, func(t *testing.T) {
			n := start(t, func(p *proxy) {
				p.Trusted = Ranges{netip.MustParsePrefix(trusted), netip.MustParsePrefix("10.0.0.0/8")}
			})
			n.service("web", n.serve(headers("X-Forwarded-For X-Forwarded-Proto X-Forwarded-Host X-Forwarded-Port X-Real-IP X_Forwarded_For Forwarded CF-Connecting-IP")))
			n.ingress("a.test", "web")
			n.await(claims, want)
		})
	}
}

// headers answers with the values of those of the request.
func headers(names string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Host", r.Host)
		var values []string
		for name := range strings.FieldsSeq(names) {
			values = append(values, strings.Join(r.Header.Values(name), ","))
		}
		fmt.Fprint(w, strings.Join(values, "|"))
	}
}
