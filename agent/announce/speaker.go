package announce

import (
	"maps"
	"net/netip"
	"time"

	"wake/schemas/nodelink"
)

const (
	// beat is how often the leader is asked whether it is there, and the least time between two announcements of an address.
	beat = time.Second
	// lease is how long its answer holds. No node is given up so soon, so its addresses cannot have been moved for its silence.
	lease = nodelink.MinGrace - beat
	// repeats is how often a new holder announces an address, since a broadcast may be lost.
	repeats = 3
	// A probe that has had no answer shows the address to be free from probeWait after it until probeLife.
	probeWait, probeLife = 200 * time.Millisecond, 3 * time.Second
)

// place is where an address is announced.
type place struct {
	link int
	mac  hardwareAddress
}

// speaker decides what to say on the wire. It has no clock or I/O.
//
// In touch with the leader, it knows its addresses to be its own: it proclaims them, answers for them, and contradicts
// whoever else claims them. Out of touch, it cannot tell whether the servers are down and it is still needed, or it has been
// cut off and replaced. It then only answers, and only after it has asked for the address itself and nobody has replied.
type speaker struct {
	held      map[netip.Addr]*holding
	sureUntil time.Time
}

type holding struct {
	place
	// owed counts the announcements still to be made, and proclaimed is the time of the last.
	owed       int
	proclaimed time.Time
	// probed is when it last asked for the address, and contested says that another machine has claimed it since.
	probed    time.Time
	contested bool
}

// hold replaces the addresses.
func (s *speaker) hold(places map[netip.Addr]place) {
	held := map[netip.Addr]*holding{}
	for ip, at := range places {
		if held[ip] = s.held[ip]; held[ip] == nil || held[ip].place != at {
			held[ip] = &holding{place: at, owed: repeats}
		}
	}
	s.held = held
}

// placesOf gives the places of those among some addresses that it holds.
func (s *speaker) placesOf(ips []netip.Addr) map[netip.Addr]place {
	places := map[netip.Addr]place{}
	for _, ip := range ips {
		if h := s.held[ip]; h != nil {
			places[ip] = h.place
		}
	}
	return places
}

// confirm says that the leader has answered a question that was asked at some time.
func (s *speaker) confirm(asked time.Time) {
	if asked.After(s.sureUntil) { // meanwhile, the neighbours may have been told otherwise
		for h := range maps.Values(s.held) {
			h.owed = repeats
		}
	}
	s.sureUntil = asked.Add(lease)
}

func (s *speaker) sure(now time.Time) bool { return now.Before(s.sureUntil) }

// proclaim gives the gratuitous packets that are due. Some neighbours heed only a request, and some only a reply.
func (s *speaker) proclaim(now time.Time) (packets []packet) {
	for ip, h := range s.held {
		if h.owed > 0 && s.sure(now) && now.Sub(h.proclaimed) >= beat {
			h.owed, h.proclaimed = h.owed-1, now
			from := party{h.mac, ip}
			packets = append(packets,
				packet{link: h.link, sender: from, target: party{ip: ip}},
				packet{link: h.link, reply: true, sender: from, target: party{broadcast, ip}})
		}
	}
	return packets
}

// hear gives the answer to a packet, if it has one.
func (s *speaker) hear(p packet, now time.Time) []packet {
	if h := s.held[p.sender.ip]; h != nil && p.link == h.link && p.sender.mac != h.mac {
		h.contested, h.owed = true, max(h.owed, 1)
		return s.proclaim(now)
	}
	h := s.held[p.target.ip]
	if h == nil || p.reply || p.link != h.link || p.sender.mac == h.mac {
		return nil
	}
	answer := []packet{{link: h.link, reply: true, sender: party{h.mac, p.target.ip}, target: p.sender}}
	switch age := now.Sub(h.probed); {
	case s.sure(now):
		return answer
	case p.sender.ip.IsUnspecified(): // another's probe is not for a doubter to answer
	case age >= probeLife:
		// With no sender's address, it changes no neighbour's table. Whoever asked will ask again.
		h.probed, h.contested = now, false
		return []packet{{link: h.link, sender: party{h.mac, netip.IPv4Unspecified()}, target: party{ip: p.target.ip}}}
	case age >= probeWait && !h.contested:
		return answer
	}
	return nil
}
