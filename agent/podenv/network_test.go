package podenv_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"wake/agent/podenv"
)

func networked(t *testing.T, name, spec string) *corev1.Pod {
	t.Helper()
	return parse[corev1.Pod](t, `{metadata: {namespace: shop, name: `+name+`}, spec: {`+spec+`}, status: {podIPs: [{ip: 10.244.0.2}]}}`)
}

func TestHostname(t *testing.T) {
	long := strings.Repeat("a", 61)
	for _, c := range []struct{ name, spec, want string }{
		{"app", "", "app"},
		{"app", "hostname: db, subdomain: set", "db"},
		{"app", "setHostnameAsFQDN: true", "app"},
		{"app", "subdomain: set, setHostnameAsFQDN: true", "app.set.shop.svc.cluster.local"},
		{"app", "hostname: db, hostnameOverride: mail.example.com", "mail.example.com"},
		{long + "--tail", "", long},
		{long, "subdomain: set, setHostnameAsFQDN: true", ""},
	} {
		if got, err := podenv.Hostname(networked(t, c.name, c.spec)); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s {%s} is %q, %v; want %q", c.name, c.spec, got, err, c.want)
		}
	}
}

func TestHosts(t *testing.T) {
	const aliases = `hostAliases: [{ip: 192.0.2.9, hostnames: [a, b]}]`
	for spec, ending := range map[string]string{
		"":                              "ip6-allrouters\n10.244.0.2\tapp\n",
		"hostname: db, subdomain: set":  "ip6-allrouters\n10.244.0.2\tdb.set.shop.svc.cluster.local\tdb\n",
		aliases:                         "10.244.0.2\tapp\n\n# Entries added by HostAliases.\n192.0.2.9\ta\tb\n",
		"hostNetwork: true, " + aliases: "(host network).\n192.0.2.1 node\n# Entries added by HostAliases.\n192.0.2.9\ta\tb\n",
	} {
		if got := string(podenv.Hosts(networked(t, "app", spec), []byte("192.0.2.1 node"))); !strings.HasSuffix(got, ending) {
			t.Errorf("{%s} gave\n%s\nwant it to end\n%s", spec, got, ending)
		}
	}
}

var clusterDNS = netip.MustParseAddr("10.96.0.10")

func TestResolvConf(t *testing.T) {
	const (
		host      = "# comment\nsearch old\nsearch corp. . cluster.local\nnameserver 192.0.2.53 # near\noptions edns0 timeout:1\n"
		inherited = "search corp cluster.local\nnameserver 192.0.2.53\noptions edns0 timeout:1\n"
		searches  = "search shop.svc.cluster.local svc.cluster.local cluster.local corp"
		inCluster = searches + "\nnameserver 10.96.0.10\noptions ndots:5\n"
	)
	for _, c := range []struct{ spec, want string }{
		{"dnsPolicy: ClusterFirst", inCluster},
		{"dnsPolicy: ClusterFirst, hostNetwork: true", inherited},
		{"dnsPolicy: ClusterFirstWithHostNet, hostNetwork: true", inCluster},
		{"dnsPolicy: Default", inherited},
		{"dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1]}", "nameserver 192.0.2.1\n"},
		{`dnsConfig: {nameservers: [10.96.0.10, 192.0.2.1, 192.0.2.2, 192.0.2.3], searches: [corp, more], options: [{name: ndots, value: "2"}, {name: rotate}]}`,
			searches + " more\nnameserver 10.96.0.10\nnameserver 192.0.2.1\nnameserver 192.0.2.2\noptions ndots:2 rotate\n"},
	} {
		if got := string(podenv.ResolvConf(networked(t, "app", c.spec), clusterDNS, []byte(host))); got != c.want {
			t.Errorf("{%s} gave\n%s\nwant\n%s", c.spec, got, c.want)
		}
	}
}

func TestResolvConfKeepsToTheResolversLimits(t *testing.T) {
	for _, width := range []int{2, 200} {
		host := []byte("search")
		for i := range 40 {
			host = fmt.Appendf(host, " %0*d", width, i)
		}
		line, _, _ := strings.Cut(string(podenv.ResolvConf(networked(t, "app", ""), clusterDNS, host)), "\n")
		list := strings.TrimPrefix(line, "search ")
		if !strings.HasPrefix(list, "shop.svc.") || len(strings.Fields(list)) > 32 || len(list) > 2048 {
			t.Errorf("searches %s", list)
		}
	}
}
