package announce

import (
	"net/netip"
	"slices"
	"testing"
	"time"
)

var (
	address = netip.MustParseAddr("192.0.2.240")
	here    = place{link: 2, mac: hardwareAddress{2, 0, 0, 0, 0, 1}}
	rival   = party{hardwareAddress{2, 0, 0, 0, 0, 2}, address}
	client  = party{hardwareAddress{2, 0, 0, 0, 0, 9}, netip.MustParseAddr("192.0.2.100")}

	question = packet{link: here.link, sender: client, target: party{ip: address}}
	answer   = packet{link: here.link, reply: true, sender: party{here.mac, address}, target: client}
	probe    = packet{link: here.link, sender: party{here.mac, netip.IPv4Unspecified()}, target: party{ip: address}}
)

// holder has been in touch for long enough to have made its announcements.
func holder(t *testing.T) (*speaker, time.Time) {
	s, now := &speaker{}, time.Unix(1000, 0)
	s.hold(map[netip.Addr]place{address: here})
	wantSaid(t, "before the leader has answered", s.proclaim(now))
	var said int
	for range 2 * repeats {
		now = now.Add(beat)
		s.confirm(now)
		s.hold(map[netip.Addr]place{address: here})
		said += len(s.proclaim(now)) + len(s.proclaim(now))
	}
	if said != 2*repeats {
		t.Fatalf("a new holder sent %d packets, want %d", said, 2*repeats)
	}
	return s, now
}

func wantSaid(t *testing.T, when string, got []packet, want ...packet) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s it says %v, want %v", when, got, want)
	}
}

func TestAHolderAnswersOnlyForItsAddressOnItsLink(t *testing.T) {
	s, now := holder(t)
	wantSaid(t, "asked,", s.hear(question, now), answer)
	elsewhere, another := question, question
	elsewhere.link, another.target.ip = 3, address.Next()
	wantSaid(t, "on another link", s.hear(elsewhere, now))
	wantSaid(t, "of another address", s.hear(another, now))
	s.hold(nil)
	wantSaid(t, "once the address has moved", s.hear(question, now))
}

func TestAHolderContradictsARivalOnceABeat(t *testing.T) {
	s, now := holder(t)
	claim := packet{link: here.link, sender: rival, target: party{ip: address}}
	if len(s.hear(claim, now)) == 0 {
		t.Error("it lets the claim stand")
	}
	wantSaid(t, "at the next claim", s.hear(claim, now))
	if len(s.proclaim(now.Add(beat))) == 0 {
		t.Error("it has forgotten the second claim")
	}
}

func TestOutOfTouchItAnswersOnlyIfNobodyElseDoes(t *testing.T) {
	s, now := holder(t)
	now = now.Add(lease)
	wantSaid(t, "first asked,", s.hear(question, now), probe)
	wantSaid(t, "too soon after", s.hear(question, now))
	wantSaid(t, "with no rival", s.hear(question, now.Add(time.Second)), answer)
	foreign := probe
	foreign.sender.mac = rival.mac
	wantSaid(t, "to another's probe", s.hear(foreign, now.Add(time.Second)))

	now = now.Add(probeLife)
	wantSaid(t, "later", s.hear(question, now), probe)
	wantSaid(t, "to the new holder", s.hear(packet{link: here.link, reply: true, sender: rival, target: probe.sender}, now))
	wantSaid(t, "after that", s.hear(question, now.Add(time.Second)))
	wantSaid(t, "unasked", s.proclaim(now.Add(time.Second)))

	if s.confirm(now); len(s.proclaim(now)) == 0 {
		t.Error("back in touch and still the holder, it announces nothing")
	}
}

func TestOnlyWholePacketsOfIPv4AreRead(t *testing.T) {
	data := answer.encode()
	if got, ok := decode(here.link, append(data, 0, 0)); !ok || got != answer {
		t.Errorf("a padded packet is read as %v", got)
	}
	for size := range data {
		if _, ok := decode(here.link, data[:size]); ok {
			t.Errorf("its first %d bytes pass", size)
		}
	}
	data[2] = 0x86
	if _, ok := decode(here.link, data); ok {
		t.Error("one of another protocol passes")
	}
}
