package dns

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
)

const (
	resolvConfPath = "/etc/resolv.conf"
	// upstreamTimeout lets a second resolver answer within the five seconds that a pod waits.
	upstreamTimeout = 2 * time.Second
	maxForwarded    = 512
	rereadAfter     = 2 * time.Second
)

var (
	errNoResolver = errors.New("the host has no resolver")
	errBusy       = errors.New("too many queries await the host's resolvers")
)

// HostResolvConf is the host's resolver configuration, in a form that works inside a pod, where loopback is
// the pod's own. If the host asks a local stub, it is that stub's list of real servers, where one is published.
func HostResolvConf() []byte {
	return usableInPods(resolvConfPath, "/run/systemd/resolve/resolv.conf", "/run/NetworkManager/no-stub-resolv.conf")
}

func usableInPods(paths ...string) []byte {
	for _, path := range paths {
		conf, _ := os.ReadFile(path)
		if slices.ContainsFunc(nameservers(conf), func(server netip.Addr) bool { return !server.IsLoopback() }) {
			return conf
		}
	}
	conf, _ := os.ReadFile(paths[0])
	return conf
}

func nameservers(conf []byte) []netip.Addr {
	var all []netip.Addr
	for line := range strings.Lines(string(conf)) {
		if words := strings.Fields(line); len(words) >= 2 && words[0] == "nameserver" {
			if server, err := netip.ParseAddr(words[1]); err == nil {
				all = append(all, server)
			}
		}
	}
	return all
}

// upstream is the host's resolvers. It runs on the host's network, so a stub on loopback serves it well.
type upstream struct {
	path  string
	self  netip.Addr
	slots chan struct{}
	// favourite is the index of the resolver that answered last, so that a dead one delays only one query.
	favourite atomic.Int64

	mu      sync.Mutex
	servers []netip.Addr
	read    time.Time
}

func newUpstream(path string, self netip.Addr) *upstream {
	return &upstream{path: path, self: self, slots: make(chan struct{}, maxForwarded)}
}

// current follows the file, which changes when a laptop moves. It leaves out this server, or queries would loop.
func (u *upstream) current() []netip.Addr {
	u.mu.Lock()
	defer u.mu.Unlock()
	if time.Since(u.read) > rereadAfter {
		conf, _ := os.ReadFile(u.path)
		u.servers = slices.DeleteFunc(nameservers(conf), func(server netip.Addr) bool { return server == u.self })
		u.read = time.Now()
	}
	return u.servers
}

// ask puts the question of a client's query, about name, to each resolver until one has an answer.
func (u *upstream) ask(ctx context.Context, name string, original *dns.Msg) (*dns.Msg, error) {
	select {
	case u.slots <- struct{}{}:
		defer func() { <-u.slots }()
	default:
		return nil, errBusy
	}
	query := new(dns.Msg).SetQuestion(name, original.Question[0].Qtype)
	query.CheckingDisabled = original.CheckingDisabled
	query.SetEdns0(maxDatagram, original.IsEdns0() != nil && original.IsEdns0().Do())

	servers, first, err := u.current(), int(u.favourite.Load()), errNoResolver
	for i := range servers {
		index := (first + i) % len(servers)
		var reply *dns.Msg
		if reply, err = exchange(ctx, query, servers[index]); err == nil {
			u.favourite.Store(int64(index))
			return reply, nil
		}
	}
	return nil, err
}

func exchange(ctx context.Context, query *dns.Msg, server netip.Addr) (*dns.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, upstreamTimeout)
	defer cancel()
	address := netip.AddrPortFrom(server, 53).String()
	reply, _, err := (&dns.Client{Net: "udp"}).ExchangeContext(ctx, query, address)
	if reply != nil && reply.Truncated {
		reply, _, err = (&dns.Client{Net: "tcp"}).ExchangeContext(ctx, query, address)
	}
	if err == nil && reply.Rcode != dns.RcodeSuccess && reply.Rcode != dns.RcodeNameError {
		err = errors.New(address + " answered " + dns.RcodeToString[reply.Rcode])
	}
	return reply, err
}
