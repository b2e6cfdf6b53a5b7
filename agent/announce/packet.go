package announce

import (
	"bytes"
	"net/netip"
	"slices"
)

type hardwareAddress [6]byte

var broadcast = hardwareAddress{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}

// packet is one of ARP for IPv4 on Ethernet (RFC 826).
type packet struct {
	link           int
	reply          bool
	sender, target party
}

type party struct {
	mac hardwareAddress
	ip  netip.Addr
}

// header gives the kinds and lengths of the addresses, and the high byte of the operation.
var header = []byte{0, 1, 8, 0, 6, 4, 0}

const (
	opRequest, opReply = 1, 2
	partySize          = 10
)

// recipient is the address on the frame.
func (p packet) recipient() hardwareAddress {
	if p.reply {
		return p.target.mac
	}
	return broadcast
}

func (p packet) encode() []byte {
	op := []byte{opRequest}
	if p.reply {
		op[0] = opReply
	}
	return slices.Concat(header, op, p.sender.mac[:], p.sender.ip.AsSlice(), p.target.mac[:], p.target.ip.AsSlice())
}

func decode(link int, data []byte) (packet, bool) {
	body, ok := bytes.CutPrefix(data, header)
	if !ok || len(body) < 1+2*partySize || body[0] != opRequest && body[0] != opReply {
		return packet{}, false
	}
	read := func(b []byte) party { return party{hardwareAddress(b), netip.AddrFrom4([4]byte(b[6:]))} }
	return packet{link: link, reply: body[0] == opReply, sender: read(body[1:]), target: read(body[1+partySize:])}, true
}
