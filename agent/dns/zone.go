package dns

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"wake/projections/view"
)

const (
	origin = "cluster.local."
	// serverName is the name of this server's own address.
	serverName = "ns.dns." + origin
	// specification is the version of the Kubernetes DNS specification that the zone follows.
	specification = "1.1.0"
	ttlSeconds    = 5
	maxAliases    = 8
)

// zone is the cluster's names in one view. Its answers depend on nothing else.
type zone struct {
	view *view.View
	self netip.Addr
}

// answer is what the cluster knows about a question.
type answer struct {
	rcode                     int
	records, authority, extra []dns.RR
	// outside is the name, if any, that the host's resolvers must be asked for to complete the answer.
	outside string
}

// answer follows aliases for as long as they stay inside the cluster.
func (z zone) answer(q dns.Question) answer {
	var a answer
	name := q.Name
	for range maxAliases {
		records, exists := z.lookup(name)
		if !exists && !dns.IsSubDomain(origin, name) {
			a.outside = name
			return a
		}
		if alias := aliasIn(records); alias != nil && q.Qtype != dns.TypeCNAME && q.Qtype != dns.TypeANY {
			a.records, name = append(a.records, alias), alias.Target
			continue
		}
		records = slices.DeleteFunc(records, func(rr dns.RR) bool { return q.Qtype != dns.TypeANY && q.Qtype != rr.Header().Rrtype })
		a.records, a.extra = append(a.records, records...), z.glue(records)
		if len(records) == 0 && dns.IsSubDomain(origin, name) {
			a.authority = []dns.RR{z.start(origin)}
		}
		if !exists {
			a.rcode = dns.RcodeNameError
		}
		return a
	}
	return answer{rcode: dns.RcodeServerFailure}
}

// lookup finds a name's records of every type, spelt as the name is. A name may exist and have none.
func (z zone) lookup(name string) (records []dns.RR, exists bool) {
	labels := dns.SplitDomainName(strings.ToLower(name))
	slices.Reverse(labels)
	switch {
	case len(labels) == 6 && labels[0] == "arpa" && labels[1] == "in-addr":
		records = z.pointers(name, strings.Join(labels[2:], "."))
		return records, len(records) > 0
	case !dns.IsSubDomain(origin, name):
		return nil, false
	}
	switch labels = labels[dns.CountLabel(origin):]; {
	case len(labels) == 0:
		return []dns.RR{z.start(name), &dns.NS{Hdr: header(name, dns.TypeNS), Ns: serverName}}, true
	case labels[0] == "svc":
		return z.services(name, labels[1:])
	case labels[0] == "pod":
		return pods(name, labels[1:])
	case slices.Equal(labels, []string{"dns-version"}):
		return []dns.RR{&dns.TXT{Hdr: header(name, dns.TypeTXT), Txt: []string{specification}}}, true
	case slices.Equal(labels, []string{"dns", "ns"}):
		return []dns.RR{address(name, z.self)}, true
	}
	return nil, slices.Equal(labels, []string{"dns"})
}

// pods answers ADDRESS.NAMESPACE.pod with the address that the name spells. As in Kubernetes, there need be no
// such pod: a node knows only its own.
func pods(name string, labels []string) ([]dns.RR, bool) {
	if len(labels) != 2 {
		return nil, len(labels) < 2
	}
	for _, separator := range []string{".", ":"} {
		if ip, err := netip.ParseAddr(strings.ReplaceAll(labels[1], "-", separator)); err == nil {
			return []dns.RR{address(name, ip)}, true
		}
	}
	return nil, false
}

// glue is the addresses of the targets of SRV records, which saves the client a query for each.
func (z zone) glue(records []dns.RR) []dns.RR {
	const most = 16 // each costs a walk over the Service's endpoints
	var extra []dns.RR
	seen := map[string]bool{}
	for _, rr := range records {
		if srv, ok := rr.(*dns.SRV); ok && !seen[srv.Target] && len(seen) < most {
			seen[srv.Target] = true
			found, _ := z.lookup(srv.Target)
			extra = append(extra, slices.DeleteFunc(found, func(rr dns.RR) bool { return rr.Header().Rrtype == dns.TypeSRV })...)
		}
	}
	return extra
}

func (z zone) start(name string) dns.RR {
	return &dns.SOA{
		Hdr: header(name, dns.TypeSOA), Ns: serverName, Mbox: "hostmaster." + origin,
		Serial: uint32(z.view.Seq()), Refresh: 7200, Retry: 1800, Expire: 86400, Minttl: ttlSeconds,
	}
}

func aliasIn(records []dns.RR) *dns.CNAME {
	if len(records) != 1 {
		return nil
	}
	alias, _ := records[0].(*dns.CNAME)
	return alias
}

func address(name string, ip netip.Addr) dns.RR {
	if ip.Is4() {
		return &dns.A{Hdr: header(name, dns.TypeA), A: ip.AsSlice()}
	}
	return &dns.AAAA{Hdr: header(name, dns.TypeAAAA), AAAA: ip.AsSlice()}
}

func header(name string, recordType uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: recordType, Class: dns.ClassINET, Ttl: ttlSeconds}
}
