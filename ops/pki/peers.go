package pki

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net/url"
	"slices"
)

// peerURI marks the certificate that one server shows to another. It has no common name, so to the API it is nobody.
var peerURI = url.URL{Scheme: nodeScheme, Opaque: "server"}

// Peer issues a server's certificate for its links to other servers. Its key is never stored.
func (k *Keys) Peer() (tls.Certificate, error) {
	template := k.leaf(pkix.Name{Organization: []string{"wake:servers"}}, x509.ExtKeyUsageClientAuth)
	template.URIs = []*url.URL{&peerURI}
	cert, key, err := issue(template, &k.ca)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

// VerifyPeer checks that a chain starts with a certificate from Peer.
func (k *Keys) VerifyPeer(chain []*x509.Certificate) error {
	if len(chain) == 0 || !slices.ContainsFunc(chain[0].URIs, func(uri *url.URL) bool { return *uri == peerURI }) {
		return errors.New("the certificate is not a server's")
	}
	return k.verifyClient(chain[0])
}

// AmongPeers serves and dials the links between replicas, on which each end must be a server.
// The check of the host's name is not skipped but replaced, since any server will do.
func (k *Keys) AmongPeers(own tls.Certificate) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{own}, ClientAuth: tls.RequireAnyClientCert, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error { return k.VerifyPeer(state.PeerCertificates) },
	}
}
