package proxy

import (
	"cmp"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Ranges are sets of addresses.
type Ranges []netip.Prefix

func (all Ranges) contain(address netip.Addr) bool {
	return slices.ContainsFunc(all, func(r netip.Prefix) bool { return r.Contains(address) })
}

// origin is where a request came from, as far as that can be believed.
type origin struct {
	// peer is the other end of the connection, and client the nearest address before it that is not a trusted proxy's.
	peer, client netip.Addr
	trusted      bool
	// scheme and port are those that the client used.
	scheme string
	port   int32
}

func (all Ranges) originOf(r *http.Request, port int32) origin {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr) // a TCP listener's always parses
	o := origin{peer: remote.Addr().Unmap(), scheme: schemeHTTP, port: port}
	if r.TLS != nil {
		o.scheme = schemeHTTPS
	}
	if o.client, o.trusted = o.peer, all.contain(o.peer); !o.trusted {
		return o
	}
	if said := strings.ToLower(r.Header.Get("X-Forwarded-Proto")); said != o.scheme && usualPorts[said] != 0 {
		o.scheme, o.port = said, usualPorts[said]
	}
	// Each proxy appends its own peer, so all before the last stranger is that stranger's word.
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header["X-Forwarded-For"], ","), ",")) {
		address, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil {
			break
		} else if o.client = address.Unmap(); !all.contain(o.client) {
			break
		}
	}
	return o
}

// tellsOrigin reports whether a back end might take a header for a proxy's word. Some read an underscore as a hyphen.
func tellsOrigin(name string, _ []string) bool {
	switch name = http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-")); name {
	case "Forwarded", "X-Real-Ip", "True-Client-Ip", "Cf-Connecting-Ip":
		return true
	}
	return strings.HasPrefix(name, "X-Forwarded-")
}

// forward tells the back end of a request's origin.
func (r *request) forward(out http.Header) {
	var said http.Header
	if r.trusted {
		said = r.Header
	} else {
		maps.DeleteFunc(out, tellsOrigin)
	}
	if standard := said["Forwarded"]; standard != nil {
		out["Forwarded"] = standard
	}
	out["X-Forwarded-For"] = []string{strings.Join(append(slices.Clip(said["X-Forwarded-For"]), r.peer.String()), ", ")}
	out["X-Forwarded-Host"] = []string{cmp.Or(said.Get("X-Forwarded-Host"), r.Host)}
	out["X-Forwarded-Port"] = []string{cmp.Or(said.Get("X-Forwarded-Port"), strconv.Itoa(int(r.port)))}
	out["X-Forwarded-Proto"] = []string{r.scheme}
	out["X-Real-Ip"] = []string{r.client.String()}
}
