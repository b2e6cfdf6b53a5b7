package isolation

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
)

const (
	// maxMembers is far above any cluster's pods. A set takes memory only for those that it has.
	maxMembers = 1 << 22
	// draft is where a set's next members are gathered.
	draft = prefix + "DRAFT"
	// namesOnly is IPSET_FLAG_LIST_SETNAME.
	namesOnly = 1 << 1
)

var protocolNumbers = map[corev1.Protocol]uint8{
	corev1.ProtocolTCP: unix.IPPROTO_TCP, corev1.ProtocolUDP: unix.IPPROTO_UDP, corev1.ProtocolSCTP: unix.IPPROTO_SCTP,
}

// ipsets writes the kernel's sets through netlink, so that a node needs no ipset program. It connects at first use.
type ipsets struct{ handle *netlink.Handle }

func (s *ipsets) do(what, name string, f func(*netlink.Handle) error) (err error) {
	if s.handle == nil {
		s.handle, err = netlink.NewHandle(unix.NETLINK_NETFILTER)
	}
	if err == nil {
		err = f(s.handle)
	}
	if err != nil {
		return fmt.Errorf("cannot %s the ipset %s: %w", what, name, err)
	}
	return nil
}

func (s *ipsets) close() {
	if s.handle != nil {
		s.handle.Close()
	}
}

// replace gives a set these members in one step, whether or not it exists.
func (s *ipsets) replace(name string, withPorts bool, members []member) error {
	form, options := "hash:net", netlink.IpsetCreateOptions{Replace: true, MaxElements: maxMembers}
	if withPorts {
		form += ",port"
	}
	err := s.do("make", name, func(h *netlink.Handle) error {
		_ = h.IpsetDestroy(draft) // one that a crash left; if it stays, the next call says so
		return errors.Join(h.IpsetCreate(name, form, options), h.IpsetCreate(draft, form, netlink.IpsetCreateOptions{MaxElements: maxMembers}))
	})
	if err != nil {
		return fmt.Errorf("%w; NetworkPolicy needs the kernel's modules ip_set, ip_set_hash_net, ip_set_hash_netport and xt_set", err)
	}
	if err := s.edit(draft, members, nil); err != nil {
		return err
	}
	return s.do("fill", name, func(h *netlink.Handle) error { return errors.Join(h.IpsetSwap(draft, name), h.IpsetDestroy(draft)) })
}

func (s *ipsets) edit(name string, add, remove []member) error {
	if len(add)+len(remove) == 0 {
		return nil
	}
	return s.do("change", name, func(h *netlink.Handle) error {
		for _, m := range remove {
			if err := h.IpsetDel(name, m.entry()); err != nil {
				return err
			}
		}
		for _, m := range add {
			if err := h.IpsetAdd(name, m.entry()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m member) entry() *netlink.IPSetEntry {
	entry := &netlink.IPSetEntry{IP: m.addresses.Addr().AsSlice(), CIDR: uint8(m.addresses.Bits()), Replace: true}
	if m.port.Protocol != "" {
		entry.Protocol, entry.Port = new(protocolNumbers[m.port.Protocol]), new(uint16(m.port.Number))
	}
	return entry
}

// destroy waits for the kernel, which lets go of a set some time after the last rule that named it is gone.
func (s *ipsets) destroy(ctx context.Context, name string) error {
	const pause, patience = 5 * time.Millisecond, 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := s.do("destroy", name, func(h *netlink.Handle) error { return h.IpsetDestroy(name) })
		if errors.Is(err, unix.ENOENT) {
			return nil
		} else if !errors.Is(err, nl.IPSetError(nl.IPSET_ERR_BUSY)) || ctx.Err() != nil {
			return err
		}
		time.Sleep(pause)
	}
}

// setHolds reports whether a set exists, and has that many members.
func setHolds(name string, members int) bool {
	set, err := netlink.IpsetList(name)
	return err == nil && len(set.Entries) == members
}

// listSets names Wake's own. It asks for names alone, since a blocklist of the host's may have millions of members.
func listSets() (names []string, err error) {
	request := nl.NewNetlinkRequest(nl.IPSET_CMD_LIST|unix.NFNL_SUBSYS_IPSET<<8, nl.GetIpsetFlags(nl.IPSET_CMD_LIST))
	header := &nl.Nfgenmsg{NfgenFamily: unix.AF_INET, Version: nl.NFNETLINK_V0}
	request.AddData(header)
	request.AddData(nl.NewRtAttr(nl.IPSET_ATTR_PROTOCOL, nl.Uint8Attr(nl.IPSET_PROTOCOL)))
	request.AddData(&nl.Uint32Attribute{Type: nl.IPSET_ATTR_FLAGS | nl.NLA_F_NET_BYTEORDER, Value: namesOnly})
	replies, err := request.Execute(unix.NETLINK_NETFILTER, 0)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPROTONOSUPPORT) {
		return nil, nil // the kernel has no ipsets at all
	} else if err != nil {
		return nil, fmt.Errorf("cannot list ipsets: %w", err)
	}
	for _, reply := range replies {
		for attribute := range nl.ParseAttributes(reply[header.Len():]) {
			if name := unix.ByteSliceToString(attribute.Value); attribute.Type == nl.IPSET_ATTR_SETNAME && strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}
