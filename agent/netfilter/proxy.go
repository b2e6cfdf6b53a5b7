package netfilter

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// ProxyMark is the bit of a packet's mark that tells the proxy's calls from the rest of the node's.
const ProxyMark = 0x1000

// MarkAsProxy is a net.Dialer's Control for the proxy's calls to pods, which NetworkPolicies let in.
// A process that may not set the mark cannot be a node's agent, and so calls without it.
func MarkAsProxy(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_MARK, ProxyMark) })
}
