package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"time"
)

// CertifyUser issues a person's certificate, in PEM, for a key that stays with them.
func (k *Keys) CertifyUser(user string, groups []string, key crypto.PublicKey, expires time.Time) ([]byte, error) {
	template := k.leaf(pkix.Name{CommonName: user, Organization: groups}, x509.ExtKeyUsageClientAuth)
	template.NotAfter = expires
	der, err := x509.CreateCertificate(rand.Reader, template, k.ca.Leaf, key, k.ca.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("issuing a certificate for %s: %w", user, err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil
}
