package reach_test

import (
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/reach"
	"wake/projections/reach/reachtest"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/networking"
)

// cast makes the parties that the cases name. The pod web is in namespace a, on node n0.
func cast(w *reachtest.World) map[string]reach.Party {
	parties := map[string]reach.Party{"8.8.8.8": reach.At(netip.MustParseAddr("8.8.8.8")), "8.8.4.4": reach.At(netip.MustParseAddr("8.8.4.4"))}
	for name, manifest := range map[string]string{
		"web": `{metadata: {namespace: a, name: web, labels: {app: web}}, status: {podIP: 10.244.0.2},
			spec: {nodeName: n0, containers: [{ports: [{name: http, containerPort: 80}]}]}}`,
		"db": `{metadata: {namespace: a, name: db, labels: {app: db}}, status: {podIP: 10.244.1.2},
			spec: {nodeName: n1, initContainers: [{restartPolicy: Always, ports: [{name: http, containerPort: 81}]}]}}`,
		"b/db": `{metadata: {namespace: b, name: db, labels: {app: db}}, spec: {nodeName: n1}, status: {podIP: 10.244.1.3}}`,
		"host": `{metadata: {namespace: a, name: host, labels: {app: db}}, spec: {nodeName: n1, hostNetwork: true}, status: {podIP: 192.0.2.2}}`,
	} {
		pod := w.Apply(core.Pods.Kind, manifest).(*corev1.Pod)
		parties[name] = reach.OfPod(w.View, pod)
	}
	for node := range view.List(w.View, core.Nodes, "") {
		parties[node.Subject.Name], parties["proxy"] = reach.OfNode(node.Object), reach.ProxyOn(node.Object)
	}
	parties["dns"] = reach.OfDNS(reach.DNSPeer(w.View), netip.MustParseAddr("10.96.0.10"), parties["n0"])
	return parties
}

type call struct {
	from, to string
	protocol corev1.Protocol
	port     int32
}

func tcp(from, to string, port int32) call { return call{from, to, corev1.ProtocolTCP, port} }
func udp(from, to string, port int32) call { return call{from, to, corev1.ProtocolUDP, port} }

func TestWhatAPolicyMeans(t *testing.T) {
	const web = `podSelector: {matchLabels: {app: web}}, `
	for name, c := range map[string]struct {
		spec            string
		allowed, denied []call
	}{
		"denying all ingress leaves the pod itself, its node, the proxy and egress": {
			`podSelector: {}`,
			[]call{tcp("web", "web", 80), tcp("n0", "web", 80), tcp("proxy", "web", 80), tcp("web", "b/db", 80), tcp("web", "host", 80)},
			[]call{tcp("db", "web", 80), tcp("n1", "web", 80), tcp("host", "web", 80), tcp("8.8.8.8", "web", 80)},
		},
		"denying all egress denies DNS and the node too": {
			`podSelector: {}, policyTypes: [Egress]`,
			[]call{tcp("b/db", "web", 80), tcp("host", "web", 80)},
			[]call{udp("web", "dns", 53), tcp("web", "n0", 6443), tcp("web", "db", 80)},
		},
		"egress rules isolate for ingress as well": {web + `egress: [{}]`, []call{tcp("web", "db", 1)}, []call{tcp("db", "web", 80)}},
		"a pod selector stays in its namespace": {
			web + `ingress: [{from: [{podSelector: {matchLabels: {app: db}}}]}]`,
			[]call{tcp("db", "web", 80), {from: "db", to: "web"}, tcp("b/db", "db", 80)},
			[]call{tcp("b/db", "web", 80), tcp("host", "web", 80)},
		},
		"both selectors of a peer must hold": {
			web + `ingress: [{from: [{namespaceSelector: {matchLabels: {name: b}}, podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}}]}]`,
			[]call{tcp("b/db", "web", 80)},
			[]call{tcp("db", "web", 80)},
		},
		"all namespaces are not all the world": {
			web + `ingress: [{from: [{namespaceSelector: {}}]}]`, []call{tcp("b/db", "web", 80)}, []call{tcp("8.8.8.8", "web", 80), tcp("n1", "web", 80)},
		},
		"an exception holds for its own block": {
			web + `ingress: [{from: [{ipBlock: {cidr: 0.0.0.0/0, except: [8.8.0.0/16]}}, {ipBlock: {cidr: 8.8.4.0/24}}]}]`,
			[]call{tcp("8.8.4.4", "web", 80), tcp("db", "web", 80)},
			[]call{tcp("8.8.8.8", "web", 80)},
		},
		"a node's own address stands for it": {
			web + `ingress: [{from: [{ipBlock: {cidr: 192.0.2.0/24}}]}]`, []call{tcp("n1", "web", 80), tcp("host", "web", 80)}, []call{tcp("db", "web", 80)},
		},
		"ports have protocols and ranges": {
			web + `ingress: [{ports: [{port: 80, endPort: 82}, {protocol: SCTP}]}]`,
			[]call{tcp("db", "web", 80), tcp("8.8.8.8", "web", 82), {"db", "web", corev1.ProtocolSCTP, 9}},
			[]call{tcp("db", "web", 79), tcp("db", "web", 83), udp("db", "web", 80), {from: "db", to: "web"}},
		},
		"a name is the called pod's": {
			web + `ingress: [{ports: [{port: http}]}], egress: [{ports: [{port: http}]}]`,
			[]call{tcp("db", "web", 80), tcp("web", "db", 81)},
			[]call{tcp("db", "web", 81), udp("db", "web", 80), tcp("web", "db", 80), tcp("web", "8.8.8.8", 80)},
		},
		"DNS passes for kube-dns": {
			web + `egress: [{to: [{namespaceSelector: {matchLabels: {name: kube-system}}, podSelector: {matchLabels: {k8s-app: kube-dns}}}],
				ports: [{port: 53, protocol: UDP}]}]`,
			[]call{udp("web", "dns", 53)},
			[]call{tcp("web", "dns", 53), udp("web", "8.8.8.8", 53)},
		},
		"DNS is in the pod range": {web + `egress: [{to: [{ipBlock: {cidr: 10.244.0.0/16}}]}]`, []call{udp("web", "dns", 53)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := reachtest.New(t, 0)
			parties := cast(w)
			w.Apply(networking.NetworkPolicies.Kind, `{metadata: {namespace: a, name: p}, spec: {`+c.spec+`}}`)
			for want, calls := range map[bool][]call{true: c.allowed, false: c.denied} {
				for _, c := range calls {
					if reach.Check(w.View, parties[c.from], parties[c.to], reach.Port{Protocol: c.protocol, Number: c.port}).Allowed() != want {
						t.Errorf("%v: want allowed to be %v", c, want)
					}
				}
			}
		})
	}
}

func TestPoliciesAddUpAndBothEndsHaveASay(t *testing.T) {
	w := reachtest.New(t, 0)
	parties := cast(w)
	w.Apply(networking.NetworkPolicies.Kind, `{metadata: {namespace: a, name: closed}, spec: {podSelector: {}}}`)
	w.Apply(networking.NetworkPolicies.Kind, `{metadata: {namespace: a, name: open}, spec: {podSelector: {}, ingress: [{}]}}`)
	w.Apply(networking.NetworkPolicies.Kind, `{metadata: {namespace: b, name: mute}, spec: {podSelector: {}, policyTypes: [Egress]}}`)
	v := reach.Check(w.View, parties["b/db"], parties["web"], reach.Port{})
	if v.Allowed() || len(v.Ingress.Isolating) != 2 || v.Ingress.By.Subject.Name != "open" || v.Egress.Isolating[0].Subject.Name != "mute" {
		t.Errorf("the verdict is %+v", v)
	}
}
