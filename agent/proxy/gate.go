package proxy

import (
	"net"
	"net/netip"
	"sync"

	"golang.org/x/sys/unix"
)

// maxAdmitted bounds what a gate lets in, whatever the limit on open files.
const maxAdmitted = 32768

// gate keeps clients from using up the agent's files and memory, and one client from using up the others' share.
// It counts one sort of thing that takes a file: their connections, or their requests at back ends.
type gate struct {
	// trusted proxies speak for many clients, and so have no share of their own.
	trusted         Ranges
	most, mostOfOne int

	mu       sync.Mutex
	open     int
	byClient map[netip.Addr]int
}

func newGate(trusted Ranges) *gate {
	most := uint64(maxAdmitted)
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) == nil {
		most = min(most, files.Cur/3) // a third for each gate, and one for the agent's other work
	}
	return &gate{trusted: trusted, most: int(most), mostOfOne: int(most / 4), byClient: map[netip.Addr]int{}}
}

func (g *gate) enter(client netip.Addr) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open >= g.most || g.byClient[client] >= g.mostOfOne && !g.trusted.contain(client) {
		return false
	}
	g.open++
	g.byClient[client]++
	return true
}

func (g *gate) leave(client netip.Addr) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open--
	if g.byClient[client]--; g.byClient[client] == 0 {
		delete(g.byClient, client)
	}
}

// guard makes a TCP listener close the connections for which there is no room.
func (g *gate) guard(l net.Listener) net.Listener { return guarded{l, g} }

type guarded struct {
	net.Listener
	gate *gate
}

func (l guarded) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		client := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
		if l.gate.enter(client) {
			return &admitted{conn.(*net.TCPConn), sync.OnceFunc(func() { l.gate.leave(client) })}, nil
		}
		_ = conn.Close()
	}
}

type admitted struct {
	*net.TCPConn
	leave func()
}

func (c *admitted) Close() error {
	c.leave()
	return c.TCPConn.Close()
}
