// Package pki keeps a cluster's keys, and issues certificates from its own CA.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"

	"wake/events/durable"
	"wake/events/seal"
)

// The files of a key folder.
const (
	caCertFile  = "ca.crt"
	caKeyFile   = "ca.key"
	tokenFile   = "token.key"
	sealingFile = "sealing.key"
)

// skew is how far back a certificate's validity starts, for clients whose clocks are behind.
const skew = 24 * time.Hour

// Keys are a cluster's secrets.
type Keys struct {
	// CAPEM is the CA's certificate.
	CAPEM []byte
	// Token signs service-account tokens.
	Token *ecdsa.PrivateKey
	// Sealing wraps the keys of Secrets. Without it, none can be read.
	Sealing []byte

	ca  tls.Certificate
	now func() time.Time
}

// Create makes a new cluster's keys in dir, which appears whole or not at all.
func Create(dir string) error {
	now := time.Now()
	caCert, caKey, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "wake-ca"}, NotBefore: now.Add(-skew), NotAfter: now.AddDate(20, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}, nil)
	if err != nil {
		return err
	}
	token, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	sealing := make([]byte, seal.KeySize)
	rand.Read(sealing)
	return durable.WriteDir(dir, map[string][]byte{caCertFile: caCert, caKeyFile: caKey, tokenFile: token, sealingFile: sealing})
}

// Load reads the keys in dir.
func Load(dir string) (*Keys, error) {
	var problems []error
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(dir, name))
		problems = append(problems, err)
		return content
	}
	keys := &Keys{CAPEM: read(caCertFile), Sealing: read(sealingFile), now: time.Now}
	caKey, tokenKey := read(caKeyFile), read(tokenFile)
	err := errors.Join(problems...)
	if err != nil {
		return nil, fmt.Errorf("the cluster's keys are incomplete; restore %s from a backup: %w", dir, err)
	}
	if keys.ca, err = tls.X509KeyPair(keys.CAPEM, caKey); err != nil {
		return nil, fmt.Errorf("reading the CA in %s: %w", dir, err)
	}
	token, _ := keyutil.ParsePrivateKeyPEM(tokenKey) // the assertion reports a failure
	var ok bool
	if keys.Token, ok = token.(*ecdsa.PrivateKey); !ok {
		return nil, fmt.Errorf("%s is not an ECDSA private key in PEM", filepath.Join(dir, tokenFile))
	}
	return keys, nil
}

// Pool holds the CA, for verifying clients.
func (k *Keys) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(k.ca.Leaf)
	return pool
}

// Client issues a user's certificate and key, in PEM.
func (k *Keys) Client(user string, groups ...string) (cert, key []byte, err error) {
	return issue(k.leaf(pkix.Name{CommonName: user, Organization: groups}, x509.ExtKeyUsageClientAuth), &k.ca)
}

// leaf lasts as long as the CA, so that a cluster which is never restarted does not lock its owner out.
func (k *Keys) leaf(subject pkix.Name, usage x509.ExtKeyUsage) *x509.Certificate {
	return &x509.Certificate{
		Subject: subject, NotBefore: k.now().Add(-skew), NotAfter: k.ca.Leaf.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{usage},
	}
}

// issue makes a key and its certificate, which ca signs, or the key itself if ca is nil.
func issue(template *x509.Certificate, ca *tls.Certificate) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return nil, nil, fmt.Errorf("issuing a certificate for %s: %w", template.Subject.CommonName, err)
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyPEM, err
}
