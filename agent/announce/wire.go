package announce

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"slices"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"wake/agent/host"
)

// etherTypeARP is in the network's byte order.
var etherTypeARP = binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ARP))

// wire is a socket for ARP on all of the machine's links.
type wire struct {
	file *os.File
	conn syscall.RawConn
}

func openWire() (w wire, err error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, int(etherTypeARP))
	if err != nil {
		return w, fmt.Errorf("cannot open a socket for ARP: %w", err)
	}
	w.file = os.NewFile(uintptr(fd), "arp")
	w.conn, err = w.file.SyscallConn()
	return w, err
}

func (w wire) close() { _ = w.file.Close() }

// listen passes on the packets that are sent to this machine or to all, until the wire is closed.
func (w wire) listen(ctx context.Context, heard chan<- packet) error {
	buffer := make([]byte, 64)
	for {
		var size int
		var from unix.Sockaddr
		var failure error
		err := w.conn.Read(func(fd uintptr) bool {
			size, from, failure = unix.Recvfrom(int(fd), buffer, 0)
			return failure != unix.EAGAIN
		})
		switch {
		case err != nil:
			return nil //nolint:nilerr // only closing ends the wait
		case failure != nil:
			return fmt.Errorf("cannot receive ARP: %w", failure)
		}
		origin := from.(*unix.SockaddrLinklayer)
		if p, ok := decode(origin.Ifindex, buffer[:size]); ok && origin.Pkttype != unix.PACKET_OTHERHOST {
			select {
			case heard <- p:
			case <-ctx.Done():
				return nil
			}
		}
	}
}

// send does not wait for room, since ARP expects losses.
func (w wire) send(packets []packet) {
	for _, p := range packets {
		recipient := p.recipient()
		to := &unix.SockaddrLinklayer{Protocol: etherTypeARP, Ifindex: p.link, Halen: uint8(len(recipient))}
		copy(to.Addr[:], recipient[:])
		_ = w.conn.Control(func(fd uintptr) { // it fails only once the wire is closed
			if err := unix.Sendto(int(fd), p.encode(), 0, to); err != nil {
				slog.Debug("cannot send ARP", "address", p.target.ip, "error", err)
			}
		})
	}
}

// locate puts each address on the link to its subnet or, failing that, on the node's own. It leaves out those for which
// that is not Ethernet.
func locate(ips []netip.Addr, nodeIP netip.Addr) (map[netip.Addr]place, error) {
	attachments, err := host.Attachments()
	if err != nil {
		return nil, err
	}
	places, links := map[netip.Addr]place{}, map[int]netlink.Link{}
	own := slices.IndexFunc(attachments, func(a host.Attachment) bool { return a.Address.Addr() == nodeIP })
	for _, ip := range ips {
		i := slices.IndexFunc(attachments, func(a host.Attachment) bool { return a.Address.Contains(ip) })
		if i < 0 {
			if i = own; i < 0 {
				continue
			}
		}
		index := attachments[i].Link
		if links[index] == nil {
			if links[index], err = netlink.LinkByIndex(index); err != nil {
				return nil, err
			}
		}
		if mac := links[index].Attrs().HardwareAddr; len(mac) == len(hardwareAddress{}) {
			places[ip] = place{index, hardwareAddress(mac)}
		}
	}
	return places, nil
}
