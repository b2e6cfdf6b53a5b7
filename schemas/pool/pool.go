// Package pool is the addresses that LoadBalancer Services may be given.
package pool

import (
	"fmt"
	"iter"
	"net/netip"
	"slices"
	"strings"
)

// Pool is ranges that do not overlap, in the order in which they are used.
type Pool []Range

// Range is the IPv4 addresses from First to Last, both included.
type Range struct {
	First netip.Addr `json:"first"`
	Last  netip.Addr `json:"last"`
}

// unusable are the addresses that no machine on a link can have.
var unusable = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("224.0.0.0/3"),
}

// Parse reads texts of which each is an address, a CIDR or FIRST-LAST.
func Parse(texts ...string) (Pool, error) {
	var p Pool
	for _, text := range texts {
		r, err := parseRange(strings.TrimSpace(text))
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(p, r.overlaps); i >= 0 {
			return nil, fmt.Errorf("%s overlaps %s", text, texts[i])
		}
		if i := slices.IndexFunc(unusable, Pool{r}.Overlaps); i >= 0 {
			return nil, fmt.Errorf("%s overlaps %s, whose addresses cannot be announced", text, unusable[i])
		}
		p = append(p, r)
	}
	return p, nil
}

func parseRange(text string) (r Range, err error) {
	if prefix, err := netip.ParsePrefix(text); err == nil && prefix.Addr().Is4() {
		if prefix != prefix.Masked() {
			return r, fmt.Errorf("%s does not start its range; did you mean %s?", text, prefix.Masked())
		}
		return Of(prefix), nil
	}
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	// What does not parse is the zero address, which is not IPv4.
	r.First, _ = netip.ParseAddr(first)
	r.Last, _ = netip.ParseAddr(last)
	switch {
	case !r.First.Is4() || !r.Last.Is4():
		return r, fmt.Errorf("%q is not an IPv4 address, or a range such as 192.168.1.240/28 or 192.168.1.240-192.168.1.250", text)
	case r.Last.Less(r.First):
		return r, fmt.Errorf("%s ends before it starts", text)
	}
	return r, nil
}

// Of is all the addresses of an IPv4 prefix.
func Of(prefix netip.Prefix) Range {
	last := prefix.Addr().As4()
	for bit := prefix.Bits(); bit < 32; bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	return Range{prefix.Masked().Addr(), netip.AddrFrom4(last)}
}

func (r Range) overlaps(other Range) bool {
	return !r.Last.Less(other.First) && !other.Last.Less(r.First)
}

// Contains reports whether an address is the pool's.
func (p Pool) Contains(ip netip.Addr) bool { return slices.ContainsFunc(p, Range{ip, ip}.overlaps) }

// Overlaps reports whether any address of a prefix is the pool's.
func (p Pool) Overlaps(prefix netip.Prefix) bool {
	return prefix.Addr().Is4() && slices.ContainsFunc(p, Of(prefix).overlaps)
}

// All yields every address.
func (p Pool) All() iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		for _, r := range p {
			for ip := r.First; !r.Last.Less(ip); ip = ip.Next() {
				if !yield(ip) {
					return
				}
			}
		}
	}
}

// String is the pool as the flag takes it.
func (p Pool) String() string {
	texts := make([]string, len(p))
	for i, r := range p {
		if texts[i] = r.First.String(); r.Last != r.First {
			texts[i] += "-" + r.Last.String()
		}
	}
	return strings.Join(texts, ",")
}
