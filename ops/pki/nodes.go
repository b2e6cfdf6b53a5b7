package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"wake/schemas/member"
)

const (
	// nodeLife is short, since a machine gets a new certificate for each connection.
	nodeLife = time.Hour
	// A node is named by the URI wake:node:NAME. Its certificate has no common name, so to the API it is nobody.
	nodeScheme, nodePrefix = "wake", "node:"
)

// CA is the fingerprint that tokens pin.
func (k *Keys) CA() member.Fingerprint {
	return member.FingerprintOf(k.ca.Leaf.RawSubjectPublicKeyInfo)
}

// CertifyNode issues a node's certificate, in DER, for a key that stays on its machine.
func (k *Keys) CertifyNode(name string, key crypto.PublicKey) ([]byte, error) {
	template := k.leaf(pkix.Name{Organization: []string{"wake:nodes"}}, x509.ExtKeyUsageClientAuth)
	template.URIs, template.NotAfter = []*url.URL{{Scheme: nodeScheme, Opaque: nodePrefix + name}}, k.now().Add(nodeLife)
	return x509.CreateCertificate(rand.Reader, template, k.ca.Leaf, key, k.ca.PrivateKey)
}

// NodeOf gives the name in a certificate that CertifyNode issued and that has not expired.
func (k *Keys) NodeOf(cert *x509.Certificate) (string, error) {
	if err := k.verifyClient(cert); err != nil {
		return "", err
	}
	for _, uri := range cert.URIs {
		if name, ok := strings.CutPrefix(uri.Opaque, nodePrefix); ok && uri.Scheme == nodeScheme {
			return name, nil
		}
	}
	return "", errors.New("the certificate is not a node's")
}

func (k *Keys) verifyClient(cert *x509.Certificate) error {
	_, err := cert.Verify(x509.VerifyOptions{Roots: k.Pool(), CurrentTime: k.now(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	return err
}

// ErrOtherCluster means that a server's certificate does not come from the expected CA.
var ErrOtherCluster = errors.New("the server there is of another cluster")

// VerifyServer checks that a chain is a server's, from the CA with a fingerprint.
// That CA certifies no servers but its cluster's, so the name by which this one was reached does not matter.
func VerifyServer(chain []*x509.Certificate, ca member.Fingerprint) error {
	i := slices.IndexFunc(chain, func(c *x509.Certificate) bool { return member.FingerprintOf(c.RawSubjectPublicKeyInfo) == ca })
	if i < 1 {
		return ErrOtherCluster
	}
	roots := x509.NewCertPool()
	roots.AddCert(chain[i])
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots})
	return err
}
