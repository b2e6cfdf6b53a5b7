package dns

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/miekg/dns"

	"wake/ops/isolate"
	"wake/projections/view"
)

func TestMain(m *testing.M) { isolate.Main(m) }

var self = netip.MustParseAddrPort("127.0.0.10:10053")

func file(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "resolv.conf")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func start(t *testing.T, resolvConf string) *upstream {
	t.Helper()
	v, up, stopped := cluster(), newUpstream(file(t, resolvConf), self.Addr()), make(chan error)
	go func() { stopped <- serve(t.Context(), self, func() *view.View { return v }, up) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	isolate.Await(t, func() error {
		_, _, err := (&dns.Client{Net: "tcp"}).Exchange(new(dns.Msg).SetQuestion(origin, dns.TypeSOA), self.String())
		return err
	})
	return up
}

// startResolver is a resolver of the host, at 127.0.0.53, that knows pay.example, and big.example with its 200 addresses.
func startResolver(t *testing.T) {
	t.Helper()
	const ip = "127.0.0.53"
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply, name := new(dns.Msg).SetReply(query), query.Question[0].Name
		for i := range map[string]int{"pay.example.": 1, "big.example.": 200}[name] {
			reply.Answer = append(reply.Answer, address(name, netip.MustParseAddr(fmt.Sprint("198.51.100.", i+1))))
		}
		if len(reply.Answer) == 0 {
			reply.Rcode = dns.RcodeNameError
		}
		if w.RemoteAddr().Network() == "udp" {
			reply.Truncate(maxDatagram)
		}
		_ = w.WriteMsg(reply)
	})
	for _, protocol := range []string{"udp", "tcp"} {
		started := make(chan error, 2)
		server := &dns.Server{Addr: net.JoinHostPort(ip, "53"), Net: protocol, Handler: handler, NotifyStartedFunc: func() { started <- nil }}
		go func() { started <- server.ListenAndServe() }()
		if err := <-started; err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Shutdown() })
	}
}

func ask(t *testing.T, protocol, text string) *dns.Msg {
	t.Helper()
	q := question(text)
	reply, _, err := (&dns.Client{Net: protocol, Timeout: time.Minute}).Exchange(new(dns.Msg).SetQuestion(q.Name, q.Qtype), self.String())
	if err != nil {
		t.Fatalf("%s over %s: %v", text, protocol, err)
	}
	return reply
}

func wantAnswers(t *testing.T, answers map[string]string) {
	t.Helper()
	for text, want := range answers {
		for _, protocol := range []string{"udp", "tcp"} {
			if reply := ask(t, protocol, text); summary(reply.Rcode, reply.Answer) != want {
				t.Errorf("%s over %s: got %q, want %q", text, protocol, summary(reply.Rcode, reply.Answer), want)
			}
		}
	}
}

func TestOtherNamesGoToTheFirstResolverThatWorks(t *testing.T) {
	startResolver(t)
	start(t, "# comment\nnameserver 127.0.0.52\nnameserver 127.0.0.53\n")
	wantAnswers(t, map[string]string{
		"A web~":            "NOERROR, 10.96.0.20",
		"A pay.example.":    "NOERROR, 198.51.100.1",
		"A pay~":            "NOERROR, pay.example., 198.51.100.1",
		"A absent.example.": "NXDOMAIN",
	})
}

func TestWithNoResolverOnlyOtherNamesFail(t *testing.T) {
	start(t, "nameserver "+self.Addr().String())
	wantAnswers(t, map[string]string{"A web~": "NOERROR, 10.96.0.20", "A pay.example.": "SERVFAIL", "A pay~": "NOERROR, pay.example."})
}

func TestForwardingIsBounded(t *testing.T) {
	startResolver(t)
	up := start(t, "nameserver 127.0.0.53")
	for range maxForwarded {
		up.slots <- struct{}{}
	}
	wantAnswers(t, map[string]string{"A web~": "NOERROR, 10.96.0.20", "A pay.example.": "SERVFAIL"})
}

func TestALongAnswerIsCutOverUDPAndWholeOverTCP(t *testing.T) {
	startResolver(t)
	start(t, "nameserver 127.0.0.53")
	for text, records := range map[string]int{"A many~": 100, "A big.example.": 200} {
		if reply := ask(t, "udp", text); !reply.Truncated || len(reply.Answer) == 0 {
			t.Errorf("%s over UDP: truncated is %v, with %d records", text, reply.Truncated, len(reply.Answer))
		}
		if reply := ask(t, "tcp", text); reply.Truncated || len(reply.Answer) != records {
			t.Errorf("%s over TCP: truncated is %v, with %d records", text, reply.Truncated, len(reply.Answer))
		}
	}
}

func TestOnlyTheHostAndPodsMayAskForOtherNames(t *testing.T) {
	startResolver(t)
	r := resolver{cluster(), newUpstream(file(t, "nameserver 127.0.0.53"), self.Addr()), self.Addr()}
	for client, want := range map[string]int{"10.244.0.7": dns.RcodeSuccess, "127.0.0.1": dns.RcodeSuccess, "192.0.2.2": dns.RcodeRefused} {
		if reply := r.resolve(context.Background(), new(dns.Msg).SetQuestion("pay.example.", dns.TypeA), netip.MustParseAddr(client)); reply.Rcode != want {
			t.Errorf("%s got %s, want %s", client, dns.RcodeToString[reply.Rcode], dns.RcodeToString[want])
		}
	}
}

func TestPodsAreNotGivenAStubOnLoopback(t *testing.T) {
	const stub, direct = "nameserver 127.0.0.53\n", "nameserver 192.0.2.53\nsearch example\n"
	for _, test := range []struct{ host, published, want string }{{stub, direct, direct}, {direct, "nameserver 192.0.2.9", direct}, {stub, "", stub}} {
		if got := usableInPods(file(t, test.host), file(t, test.published)); !slices.Equal(got, []byte(test.want)) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
