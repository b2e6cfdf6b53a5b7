package pki

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/netip"
	"sync"
	"time"
)

// servingLife is how long a server's certificate lasts. It is replaced halfway.
const servingLife = 365 * 24 * time.Hour

// Serving is a server's certificate, which renews itself.
type Serving struct {
	keys      *Keys
	names     []string
	addresses []netip.Addr

	mu      sync.Mutex
	current *tls.Certificate
}

// Serving vouches for a server by these names and addresses.
func (k *Keys) Serving(names []string, addresses []netip.Addr) *Serving {
	return &Serving{keys: k, names: names, addresses: addresses}
}

// Certificate is a tls.Config's GetCertificate. The chain ends with the CA, of which a new machine has only the fingerprint.
func (s *Serving) Certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.keys.now()
	if c := s.current; c != nil && now.After(c.Leaf.NotBefore) && c.Leaf.NotAfter.Sub(now) > servingLife/2 {
		return c, nil
	}
	template := s.keys.leaf(pkix.Name{CommonName: "wake"}, x509.ExtKeyUsageServerAuth)
	template.DNSNames, template.NotAfter = s.names, now.Add(servingLife)
	for _, address := range s.addresses {
		template.IPAddresses = append(template.IPAddresses, address.AsSlice())
	}
	cert, key, err := issue(template, &s.keys.ca)
	if err != nil {
		return nil, err
	}
	renewed, err := tls.X509KeyPair(append(cert, s.keys.CAPEM...), key)
	if err != nil {
		return nil, err
	}
	s.current = &renewed
	return s.current, nil
}
