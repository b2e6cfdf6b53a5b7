package dns

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/kind"
)

// cluster has, in the namespace shop, a Service of every sort.
func cluster() *view.View {
	editor := view.Empty().Edit()
	put := func(k *kind.Kind, obj kind.Object) {
		facts := &view.Facts{Kind: k, Subject: k.Subject(obj.GetNamespace(), obj.GetName()), Claims: k.Claims(obj)}
		editor.Set(&view.Any{Object: obj, Facts: facts})
	}
	service := func(name string, spec corev1.ServiceSpec, endpoints ...discoveryv1.Endpoint) {
		meta := metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: map[string]string{discoveryv1.LabelServiceName: name}}
		put(core.Services.Kind, &corev1.Service{ObjectMeta: meta, Spec: spec})
		put(discovery.EndpointSlices.Kind, &discoveryv1.EndpointSlice{ObjectMeta: meta, Endpoints: endpoints, Ports: []discoveryv1.EndpointPort{
			{Name: ptr.To("sql"), Protocol: ptr.To(corev1.ProtocolTCP), Port: ptr.To[int32](5432)},
		}})
	}
	service("web", corev1.ServiceSpec{ClusterIP: "10.96.0.20", ClusterIPs: []string{"10.96.0.20"}, Ports: []corev1.ServicePort{
		{Name: "http", Protocol: "TCP", Port: 80}, {Name: "stats", Protocol: "UDP", Port: 8125},
	}}, discoveryv1.Endpoint{Addresses: []string{"10.244.0.9"}})
	headless := corev1.ServiceSpec{ClusterIP: "None"}
	service("db", headless,
		discoveryv1.Endpoint{Addresses: []string{"10.244.0.2"}, Hostname: ptr.To("db-0")},
		discoveryv1.Endpoint{Addresses: []string{"10.244.0.3"}},
		discoveryv1.Endpoint{Addresses: []string{"10.244.0.4"}, Hostname: ptr.To("db-2"), Conditions: discoveryv1.EndpointConditions{Ready: ptr.To(false)}})
	service("empty", headless)
	var many []discoveryv1.Endpoint
	for i := range 100 {
		many = append(many, discoveryv1.Endpoint{Addresses: []string{fmt.Sprint("10.244.1.", i)}})
	}
	service("many", headless, many...)
	for name, target := range map[string]string{"alias": "web.shop.svc.cluster.local", "pay": "pay.example.", "loop": "loop.shop.svc.cluster.local"} {
		service(name, corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: target})
	}
	put(core.Nodes.Kind, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}, Spec: corev1.NodeSpec{PodCIDR: "10.244.0.0/24"}})
	return editor.Done(7)
}

// summary is the response code and the data of each record, with "~" for the namespace's domain.
func summary(rcode int, sections ...[]dns.RR) string {
	parts := []string{dns.RcodeToString[rcode]}
	for _, section := range sections {
		for _, rr := range section {
			data := strings.TrimPrefix(rr.String(), rr.Header().String())
			if rr.Header().Rrtype == dns.TypeSOA {
				data = "SOA"
			}
			parts = append(parts, strings.ReplaceAll(data, ".shop.svc.cluster.local.", "~"))
		}
	}
	return strings.Join(parts, ", ")
}

func question(text string) dns.Question {
	recordType, name, _ := strings.Cut(strings.ReplaceAll(text, "~", ".shop.svc.cluster.local."), " ")
	return dns.Question{Name: name, Qtype: dns.StringToType[recordType], Qclass: dns.ClassINET}
}

func TestTheZone(t *testing.T) {
	const absent, noData = "NXDOMAIN, SOA", "NOERROR, SOA"
	z := zone{cluster(), netip.MustParseAddr("10.96.0.10")}
	for text, want := range map[string]string{
		"A web~":                         "NOERROR, 10.96.0.20",
		"A WeB.sHop.SVC.Cluster.Local.":  "NOERROR, 10.96.0.20",
		"AAAA web~":                      noData,
		"A absent~":                      absent,
		"A web.other.svc.cluster.local.": absent,
		"A web.svc.cluster.local.":       absent,
		"A web.cluster.local.":           absent,
		"A example.com.web~":             absent,
		"A shop.svc.cluster.local.":      noData,
		"A svc.cluster.local.":           noData,
		"SRV _http._tcp.web~":            "NOERROR, 0 100 80 web~, 10.96.0.20",
		"SRV web~":                       "NOERROR, 0 100 80 web~, 0 100 8125 web~, 10.96.0.20",
		"SRV _http._udp.web~":            absent,
		"SRV _x._http._tcp.web~":         absent,
		"SRV _tcp.web~":                  noData,
		"A _http._tcp.web~":              noData,
		"A 10-244-0-9.web~":              "NOERROR, 10.244.0.9",

		"A db~":             "NOERROR, 10.244.0.2, 10.244.0.3",
		"A db-0.db~":        "NOERROR, 10.244.0.2",
		"A 10-244-0-3.db~":  "NOERROR, 10.244.0.3",
		"A db-2.db~":        absent,
		"A empty~":          absent,
		"SRV _sql._tcp.db~": "NOERROR, 0 50 5432 db-0.db~, 0 50 5432 10-244-0-3.db~, 10.244.0.2, 10.244.0.3",

		"A alias~":    "NOERROR, web~, 10.96.0.20",
		"AAAA alias~": "NOERROR, web~, SOA",
		"CNAME pay~":  "NOERROR, pay.example.",
		"A pay~":      "NOERROR, pay.example., ask for pay.example.",
		"A loop~":     "SERVFAIL",

		"PTR 20.0.96.10.in-addr.arpa.": "NOERROR, web~",
		"PTR 2.0.244.10.in-addr.arpa.": "NOERROR, db-0.db~",
		"PTR 10.0.96.10.in-addr.arpa.": "NOERROR, ns.dns.cluster.local.",
		"PTR 4.0.244.10.in-addr.arpa.": "NOERROR, ask for 4.0.244.10.in-addr.arpa.",

		"A 10-244-0-77.shop.pod.cluster.local.": "NOERROR, 10.244.0.77",
		"A web.shop.pod.cluster.local.":         absent,
		"TXT dns-version.cluster.local.":        `NOERROR, "1.1.0"`,
		"SOA cluster.local.":                    "NOERROR, SOA",
		"NS cluster.local.":                     "NOERROR, ns.dns.cluster.local.",
		"A ns.dns.cluster.local.":               "NOERROR, 10.96.0.10",
		"A notcluster.local.":                   "NOERROR, ask for notcluster.local.",
		"NS .":                                  "NOERROR, ask for .",
	} {
		q := question(text)
		a := z.answer(q)
		got := summary(a.rcode, a.records, a.authority, a.extra)
		if a.outside != "" {
			got += ", ask for " + a.outside
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
		if len(a.records) > 0 && a.records[0].Header().Name != q.Name {
			t.Errorf("%s: the answer is about %s", text, a.records[0].Header().Name)
		}
	}
}
