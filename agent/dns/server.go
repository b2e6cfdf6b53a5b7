// Package dns answers a node's pods: the cluster's names from the view, as the Kubernetes DNS specification
// lays them out, and all others from the host's resolvers.
package dns

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/miekg/dns"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"wake/projections/view"
	"wake/schemas/core"
)

// Port is where the server listens. A rule of podnet leads port 53 here, since a resolver of the host may hold
// that port on every address.
const Port = 10053

const (
	// maxDatagram is the largest UDP message that is read or sent. It passes any path unfragmented.
	maxDatagram    = 1232
	maxConnections = 256
)

// Serve answers on address, over UDP and TCP, until ctx ends.
func Serve(ctx context.Context, address netip.Addr, current func() *view.View) error {
	return serve(ctx, netip.AddrPortFrom(address, Port), current, newUpstream(resolvConfPath, address))
}

func serve(ctx context.Context, address netip.AddrPort, current func() *view.View, up *upstream) error {
	datagrams, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(address))
	if err != nil {
		return fmt.Errorf("cannot serve cluster DNS: %w", err)
	}
	defer func() { _ = datagrams.Close() }()
	streams, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return fmt.Errorf("cannot serve cluster DNS: %w", err)
	}
	defer func() { _ = streams.Close() }()

	group, running := errgroup.WithContext(ctx)
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		respond(running, w, query, resolver{current(), up, address.Addr()})
	})
	group.Go((&dns.Server{PacketConn: datagrams, Handler: handler, UDPSize: maxDatagram}).ActivateAndServe)
	group.Go((&dns.Server{Listener: netutil.LimitListener(streams, maxConnections), Handler: handler}).ActivateAndServe)
	<-running.Done()
	_, _ = datagrams.Close(), streams.Close()
	if err := group.Wait(); ctx.Err() == nil {
		return fmt.Errorf("cluster DNS stopped: %w", err)
	}
	return nil
}

func respond(ctx context.Context, w dns.ResponseWriter, query *dns.Msg, r resolver) {
	client, _ := netip.ParseAddrPort(w.RemoteAddr().String())
	reply := r.resolve(ctx, query, client.Addr())
	size := dns.MinMsgSize
	if offer := query.IsEdns0(); offer != nil {
		size = min(int(offer.UDPSize()), maxDatagram)
		reply.SetEdns0(maxDatagram, offer.Do())
	}
	if w.RemoteAddr().Network() == "tcp" {
		size = dns.MaxMsgSize
	}
	reply.Truncate(size)
	_ = w.WriteMsg(reply) // a client that missed its reply asks again
}

// resolver answers one query.
type resolver struct {
	view     *view.View
	upstream *upstream
	self     netip.Addr
}

func (r resolver) resolve(ctx context.Context, query *dns.Msg, client netip.Addr) *dns.Msg {
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true
	switch offer := query.IsEdns0(); {
	case query.Opcode != dns.OpcodeQuery:
		return reply.SetRcode(query, dns.RcodeNotImplemented)
	case len(query.Question) != 1:
		return reply.SetRcode(query, dns.RcodeFormatError)
	case offer != nil && offer.Version() != 0:
		return reply.SetRcode(query, dns.RcodeBadVers)
	case query.Question[0].Qclass != dns.ClassINET:
		return reply.SetRcode(query, dns.RcodeRefused)
	}
	found := zone{r.view, r.self}.answer(query.Question[0])
	reply.Rcode, reply.Answer, reply.Ns, reply.Extra = found.rcode, found.records, found.authority, found.extra
	reply.Authoritative = found.outside == "" || len(found.records) > 0
	if found.outside == "" {
		return reply
	}
	if !r.isMember(client) {
		return new(dns.Msg).SetRcode(query, dns.RcodeRefused)
	}
	rest, err := r.upstream.ask(ctx, found.outside, query)
	switch {
	case err == nil:
		reply.Rcode, reply.Answer, reply.Ns = rest.Rcode, append(reply.Answer, rest.Answer...), rest.Ns
		reply.Extra = slices.DeleteFunc(rest.Extra, func(rr dns.RR) bool { return rr.Header().Rrtype == dns.TypeOPT })
	case len(found.records) == 0: // an alias is worth having even without its target
		reply.Rcode = dns.RcodeServerFailure
	}
	return reply
}

// isMember reports whether a client is this host or a pod. For no one else are outside names looked up, even
// if the rules that keep other machines away should be missing.
func (r resolver) isMember(client netip.Addr) bool {
	if client == r.self || client.IsLoopback() {
		return true
	}
	for node := range view.List(r.view, core.Nodes, "") {
		if pods, err := netip.ParsePrefix(node.Object.Spec.PodCIDR); err == nil && pods.Contains(client) {
			return true
		}
	}
	return false
}
