package host

import (
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Attachment is one of the machine's IPv4 addresses.
type Attachment struct {
	// Address has the length of its subnet.
	Address netip.Prefix
	// Link is the index of the link that has it.
	Link int
}

// Attachments lists the addresses at which other machines can reach this one.
func Attachments() (all []Attachment, err error) {
	// A dump that was interrupted may lack some, so that is an error too.
	found, err := netlink.AddrList(nil, netlink.FAMILY_V4)
	if err != nil {
		return nil, fmt.Errorf("cannot list the machine's addresses: %w", err)
	}
	for _, a := range found {
		ip, _ := netip.AddrFromSlice(a.IP.To4())
		if bits, _ := a.Mask.Size(); a.Scope == unix.RT_SCOPE_UNIVERSE && !isWakes(a.Label) {
			all = append(all, Attachment{netip.PrefixFrom(ip, bits), a.LinkIndex})
		}
	}
	return all, nil
}
