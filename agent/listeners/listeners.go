// Package listeners finds the ports that the machine's own programs have.
package listeners

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/schemas/core"
)

// The states, in the kernel's tables, of sockets that take what anyone sends.
const tcpListening, udpUnconnected = "0A", "07"

// At lists the TCP and UDP ports on which the machine's programs take what is sent to an address.
func At(ip netip.Addr) (sets.Set[core.Port], error) {
	ports := sets.New[core.Port]()
	for table, protocol := range map[string]corev1.Protocol{
		"tcp": corev1.ProtocolTCP, "tcp6": corev1.ProtocolTCP, "udp": corev1.ProtocolUDP, "udp6": corev1.ProtocolUDP,
	} {
		bound, err := readSockets("/proc/net/"+table, protocol)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // IPv6 may be off
			return nil, fmt.Errorf("cannot list the machine's sockets: %w", err)
		}
		for _, at := range bound {
			if at.Addr().IsUnspecified() || at.Addr() == ip {
				ports.Insert(core.PortOf(int32(at.Port()), protocol))
			}
		}
	}
	return ports, nil
}

func readSockets(path string, protocol corev1.Protocol) (bound []netip.AddrPort, err error) {
	table, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	lines := bufio.NewScanner(table)
	for lines.Scan(); lines.Scan(); { // after the heading
		switch fields := strings.Fields(lines.Text()); {
		case len(fields) < 4:
		case protocol == corev1.ProtocolTCP && fields[3] != tcpListening:
			return bound, nil // listeners come first, and there may be very many connections
		case protocol == corev1.ProtocolTCP, fields[3] == udpUnconnected:
			bound = append(bound, parseSocket(fields[1]))
		}
	}
	return bound, lines.Err()
}

// parseSocket reads ADDRESS:PORT in hexadecimal, where the address is words of 32 bits in the machine's own byte order.
func parseSocket(text string) netip.AddrPort {
	words, number, _ := strings.Cut(text, ":")
	var address []byte
	for ; len(words) >= 8; words = words[8:] {
		word, _ := strconv.ParseUint(words[:8], 16, 32) // the kernel wrote it
		address = binary.NativeEndian.AppendUint32(address, uint32(word))
	}
	ip, _ := netip.AddrFromSlice(address)
	port, _ := strconv.ParseUint(number, 16, 16)
	return netip.AddrPortFrom(ip.Unmap(), uint16(port))
}
