package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"iter"
	"net/http"
	"strings"
	"sync"
	"time"
)

// site is all that is served on one port. It never changes.
type site struct {
	// port is the one that clients call, which a Service may have translated.
	port   int32
	secure bool
	// listeners are Gateways', by their hostnames.
	listeners map[string]*listener
	ingresses *ingresses // nil if they are not served here
}

type listener struct {
	named        bool
	certificates []*tls.Certificate
	hosts        hosts
}

type ingresses struct {
	certificates map[string]*tls.Certificate
	hosts        hosts
}

// A wildcard stands for one label in an Ingress, and for any number in the Gateway API.
const oneLabel, anyLabels = false, true

// patterns yields those that fit a host, from the most specific to "", which fits any.
func patterns(host string, deep bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		if host != "" && !yield(host) {
			return
		}
		for i := 1; i < len(host); i++ {
			if host[i] != '.' {
				continue
			}
			if !yield("*" + host[i:]) {
				return
			}
			if !deep {
				break
			}
		}
		yield("")
	}
}

// listener finds the one that a host belongs to, or nil. No other gets its requests, even if it has no route for them.
func (s *site) listener(host string) *listener {
	if len(s.listeners) == 0 {
		return nil
	}
	for pattern := range patterns(host, anyLabels) {
		if l := s.listeners[pattern]; l != nil {
			return l
		}
	}
	return nil
}

// route finds a request's match, or else the status with which to refuse it.
// Where Ingresses and a Gateway share the port, whichever names the host is first, and otherwise the Gateway.
func (s *site) route(r *request) (found *match, refusal int) {
	named := false
	if l := s.listener(r.host); l != nil {
		// A browser reuses a connection for any host that its certificate covers.
		if r.TLS != nil && l != s.listener(strings.ToLower(r.TLS.ServerName)) {
			return nil, http.StatusMisdirectedRequest
		}
		if found, named = l.hosts.find(r, anyLabels); found != nil && (named || l.named) {
			return found, 0
		}
	}
	if s.ingresses != nil {
		if other, named := s.ingresses.hosts.find(r, oneLabel); named || found == nil {
			found = other
		}
	}
	return found, http.StatusNotFound
}

// certificate chooses in the same order as route. Giving none fails the handshake with "unrecognized name".
func (s *site) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	name := strings.ToLower(hello.ServerName)
	l := s.listener(name)
	if s.ingresses == nil || l != nil && l.named {
		return l.certificate(hello), nil
	}
	for pattern := range patterns(name, oneLabel) {
		if pair := l.certificate(hello); pair != nil && pattern == "" {
			return pair, nil
		} else if pair = s.ingresses.certificates[pattern]; pair != nil {
			return pair, nil
		}
	}
	return placeholder()
}

// certificate gives the first that suits the client, or else the first. It gives nil if there is no listener.
func (l *listener) certificate(hello *tls.ClientHelloInfo) *tls.Certificate {
	if l == nil || len(l.certificates) == 0 {
		return nil
	}
	for _, pair := range l.certificates {
		if len(l.certificates) == 1 || hello.SupportsCertificate(pair) == nil {
			return pair
		}
	}
	return l.certificates[0]
}

// placeholder is for the hosts that no Ingress has a certificate for. It is valid for none, and gives away no other's name.
var placeholder = sync.OnceValues(func() (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	self := &x509.Certificate{Subject: pkix.Name{CommonName: "Wake has no certificate for this host"}, NotBefore: now, NotAfter: now.AddDate(10, 0, 0)}
	signed, err := x509.CreateCertificate(rand.Reader, self, self, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
})
