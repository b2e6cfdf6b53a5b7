package dns

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

func FuzzEveryNameGetsAnAnswerThatCanBeSent(f *testing.F) {
	for _, text := range []string{
		"A web~", "SRV _http._tcp.web~", "SRV db~", "ANY db-0.db~", "A 10-244-0-3.db~", "A alias~", "A pay~", "A loop~", "SRV _._.many~",
		"PTR 20.0.96.10.in-addr.arpa.", "PTR 2.0.244.10.in-addr.arpa.", "A 10-244-0-9.shop.pod.cluster.local.", "AAAA --ffff-1-2.shop.pod.cluster.local.",
		"TXT dns-version.cluster.local.", "NS cluster.local.", `A web\.shop.svc.cluster.local.`, `A a\.cluster.local.`, `A \000.\255~`, "A .",
	} {
		f.Add(question(text).Name, question(text).Qtype)
	}
	z := zone{cluster(), netip.MustParseAddr("10.96.0.10")}
	f.Fuzz(func(t *testing.T, name string, recordType uint16) {
		// The zone sees a name only as it is spelt once it has come off the wire.
		var query dns.Msg
		if packed, err := new(dns.Msg).SetQuestion(name, recordType).Pack(); err != nil || query.Unpack(packed) != nil || len(query.Question) != 1 {
			return
		}
		q := query.Question[0]
		a := z.answer(q)
		reply := new(dns.Msg).SetRcode(&query, a.rcode)
		reply.Answer, reply.Ns, reply.Extra = a.records, a.authority, a.extra
		if _, err := reply.Pack(); err != nil {
			t.Errorf("the answer for %s cannot be sent: %v", q.Name, err)
		}
		if strings.HasSuffix(strings.ToLower(a.outside), "."+origin) && !strings.Contains(a.outside, `\`) {
			t.Errorf("%s would leave the cluster as %s", q.Name, a.outside)
		}
		if q.Name = strings.ToUpper(q.Name); z.answer(q).rcode != a.rcode {
			t.Errorf("the case of %s matters", q.Name)
		}
	})
}
