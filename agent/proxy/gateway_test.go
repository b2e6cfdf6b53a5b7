package proxy

import (
	"net/http"
	"testing"
)

func to(service string) string { return "backendRefs: [{name: " + service + ", port: 80}]" }

func (n *node) route(name, parent, hostnames, rules string) {
	n.put("HTTPRoute", name, "spec: {parentRefs: [{"+parent+"}], hostnames: ["+hostnames+"], rules: ["+rules+"]}")
}

func startGateway(t *testing.T) *node {
	n := start(t)
	n.gateway("g", "NodePort", 8080, 30080, "{name: web, port: 8080, protocol: HTTP}")
	return n
}

func TestMatchesTakePrecedenceAsSpecified(t *testing.T) {
	n := startGateway(t)
	n.services("any", "long", "exact", "regexp", "method", "one", "two", "query", "host", "wild", "late")
	n.route("r", "name: g", "", `{`+to("any")+`},
		{matches: [{queryParams: [{name: q, value: "1"}]}], `+to("query")+`},
		{matches: [{headers: [{name: a, value: "1"}, {name: A, value: ignored}]}], `+to("one")+`},
		{matches: [{headers: [{name: a, value: "1"}, {name: b, type: RegularExpression, value: "x|xy"}]}], `+to("two")+`},
		{matches: [{method: POST}], `+to("method")+`},
		{matches: [{path: {value: /a}}, {path: {value: /b}}], `+to("long")+`},
		{matches: [{path: {type: RegularExpression, value: "/a/[0-9]+"}}], `+to("regexp")+`},
		{matches: [{path: {type: Exact, value: /a/1}}], `+to("exact")+`}`)
	n.route("wild", "name: g", `"*.test"`, "{matches: [{path: {value: /w}}], "+to("wild")+"}")
	n.route("host", "name: g", "h.test", "{"+to("host")+"}")
	n.route("a-later-one", "name: g", "", "{"+to("late")+"}, {matches: [{path: {value: /late}}], "+to("late")+"}")
	n.await(
		"GET http://a.test:8080/late", "late /late",
		"GET http://a.test:30080/", "any /",
		"GET http://a.test:8080/?q=1&q=2", "query /?q=1&q=2",
		"GET http://a.test:8080/?q=1 a:1", "one /?q=1",
		"GET http://a.test:8080/ a:1 b:xy", "two /",
		"GET http://a.test:8080/ a:1 b:xyz", "one /",
		"POST http://a.test:8080/ a:1 b:x", "method /",
		"POST http://a.test:8080/b", "long /b",
		"GET http://a.test:8080/a/2", "regexp /a/2",
		"GET http://a.test:8080/a/2x", "long /a/2x",
		"GET http://a.test:8080/a/1", "exact /a/1",
		"GET http://x.y.test:8080/w", "wild /w",
		"GET http://h.test:8080/w", "host /w",
	)
}

func TestFilters(t *testing.T) {
	n := startGateway(t)
	n.services("web")
	n.service("headers", n.serve(headers("Host A B C D")))
	n.service("slow", n.serve(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	n.route("r", "name: g", "", `
		{matches: [{path: {value: /away}}], filters: [{type: RequestRedirect, requestRedirect: {hostname: b.test}}]},
		{matches: [{path: {value: /tls}}], filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 301, path: {replacePrefixMatch: /new/}}}]},
		{matches: [{path: {value: /port}}], filters: [{type: RequestRedirect, requestRedirect: {port: 80, path: {replaceFullPath: /}}}]},
		{matches: [{path: {value: /api/v1}}], filters: [{type: URLRewrite, urlRewrite: {path: {replacePrefixMatch: /}}}], `+to("web")+`},
		{matches: [{path: {value: /headers}}], filters: [{type: URLRewrite, urlRewrite: {hostname: inner.test}},
			{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: a, value: set}], add: [{name: b, value: added}], remove: [c]}},
			{type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: e, value: answered}], remove: [content-type]}}],
			backendRefs: [{name: headers, port: 80, filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: d, value: own}]}}]}]},
		{matches: [{path: {value: /slow}}], timeouts: {request: 10ms}, `+to("slow")+`},
		{matches: [{path: {value: /cors}}], filters: [{type: CORS, cors: {}}], `+to("web")+`},
		{matches: [{path: {value: /nowhere}}]}, {matches: [{path: {value: /missing}}], `+to("missing")+`}`)
	n.await(
		"GET http://a.test:30080/away/x?y", "302 http://b.test:8080/away/x?y",
		"GET http://a.test:8080/tls/a%2Fb", "301 https://a.test/new/a%2Fb",
		"GET http://a.test:8080/port/x", "302 http://a.test/",
		"GET http://a.test:8080/api/v1", "web /",
		"GET http://a.test:8080/api/%761/x/?y", "web /x/?y",
		"GET http://a.test:8080/headers a:1 b:2 c:3", "inner.test|set|2,added||own",
		"GET http://a.test:8080/slow", "504",
		"GET http://a.test:8080/cors", "500",
		"GET http://a.test:8080/nowhere", "500",
		"GET http://a.test:8080/missing", "500",
	)
	response, _, err := send("GET http://a.test:8080/headers", nil)
	if n.must(err); response.Header.Get("E") != "answered" || response.Header["Content-Type"] != nil {
		t.Errorf("the answer's headers are %v", response.Header)
	}
}

func TestBackEndsGetTheirWeights(t *testing.T) {
	n := startGateway(t)
	n.services("a", "b", "never")
	n.route("r", "name: g", "", `{matches: [{path: {value: /ready}}], `+to("a")+`}, {backendRefs: [
		{name: a, port: 80, weight: 7}, {name: never, port: 80, weight: 0}, {name: b, port: 80, weight: 2}, {name: b, namespace: other, port: 80}]}`)
	n.await("GET http://a.test:8080/ready", "a /ready")
	got := map[string]int{}
	for range 100 {
		got[outcome("GET http://a.test:8080/")]++
	}
	for answer, want := range map[string]int{"a /": 70, "b /": 20, "500": 10} {
		if got[answer] < want-2 || got[answer] > want+2 || len(got) != 3 {
			t.Fatalf("the answers were %v", got)
		}
	}
}

func TestAListenerKeepsItsHosts(t *testing.T) {
	n := start(t)
	n.services("wild", "named")
	wild, named := n.secret("wild", "*.test"), n.secret("named", "a.test")
	n.gateway("g", "NodePort", 443, 30443, `{name: wild, port: 443, protocol: HTTPS, hostname: "*.test", tls: {certificateRefs: [{name: wild}]}},
		{name: named, port: 443, protocol: HTTPS, hostname: a.test, tls: {certificateRefs: [{name: wild}, {name: named}]}},
		{name: two, port: 443, protocol: HTTPS, hostname: a.b.test, tls: {certificateRefs: [{name: named}]}},
		{name: broken, port: 443, protocol: HTTPS, hostname: broken.test, tls: {certificateRefs: [{name: missing}]}}`)
	n.route("wild", "name: g, sectionName: wild", "", "{"+to("wild")+"}")
	n.route("named", "name: g, sectionName: named", "", "{matches: [{path: {value: /only}}], "+to("named")+"}")
	const unrecognized = "remote error: tls: unrecognized name"
	n.await(
		"GET https://a.test/only", "named /only",
		"GET https://a.test/", "404",
		"GET https://b.test/ Host:c.test", "wild /",
		"GET https://b.test/ Host:a.test", "421",
		"GET https://b.test/ Host:b.example", "404",
		"GET https://b.example/", unrecognized,
		"GET https://broken.test/", unrecognized,
	)
	n.awaitCertificate("https://b.test/", wild)
	n.awaitCertificate("https://a.b.test/", named)
}

func TestWhoSharesTheNodesPort(t *testing.T) {
	n := start(t)
	n.services("pooled", "first", "second", "named", "ingress")
	const open = "{name: web, port: 80, protocol: HTTP}"
	n.gateway("pooled", "LoadBalancer", 80, 30000, open)
	n.gateway("first", "NodePort", 80, 30001, open)
	n.gateway("second", "NodePort", 80, 30002, open)
	n.gateway("named", "NodePort", 80, 30003, "{name: web, port: 80, protocol: HTTP, hostname: named.test}")
	for _, name := range []string{"pooled", "first", "second", "named"} {
		n.route(name, "name: "+name, "", "{"+to(name)+"}")
	}
	n.ingress("ingress.test", "ingress")
	n.await(
		"GET http://ingress.test/", "ingress /",
		"GET http://named.test/", "named /",
		"GET http://any.test/", "first /",
		"GET http://any.test:30000/", "pooled /",
		"GET http://any.test:30002/", "second /",
		"GET http://ingress.test:30003/", "404",
	)
}
