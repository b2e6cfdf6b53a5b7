package pki

import (
	"crypto/x509"
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newKeys makes a cluster's keys, with a clock that the test sets.
func newKeys(t *testing.T) (*Keys, *time.Time) {
	dir, now := filepath.Join(t.TempDir(), "pki"), time.Now()
	keys := must(Load(must(dir, Create(dir))))
	keys.now = func() time.Time { return now }
	return keys, &now
}

func chainOf(s *Serving) (chain []*x509.Certificate) {
	for _, der := range must(s.Certificate(nil)).Certificate {
		chain = append(chain, must(x509.ParseCertificate(der)))
	}
	return chain
}

func TestAServersCertificateIsAlwaysGoodAndSeldomReplaced(t *testing.T) {
	keys, now := newKeys(t)
	serving, serials := keys.Serving([]string{"n1"}, nil), map[string]bool{}
	const month = 30 * 24 * time.Hour
	check := func() {
		leaf := chainOf(serving)[0]
		serials[leaf.SerialNumber.String()] = true
		for _, at := range []time.Time{*now, now.Add(5 * month)} {
			if _, err := leaf.Verify(x509.VerifyOptions{Roots: keys.Pool(), DNSName: "n1", CurrentTime: at}); err != nil {
				t.Fatal(err)
			}
		}
	}
	start := *now
	for ; now.Sub(start) < 35*month; *now = now.Add(month) {
		check()
	}
	if len(serials) != 5 {
		t.Errorf("35 months took %d certificates, want 5", len(serials))
	}
	*now = start // the clock is put right
	check()
}

func TestOnlyAServerOfThePinnedCAIsTrusted(t *testing.T) {
	keys, _ := newKeys(t)
	other, _ := newKeys(t)
	ours, theirs := chainOf(keys.Serving(nil, nil)), chainOf(other.Serving(nil, nil))
	if err := VerifyServer(ours, keys.CA()); err != nil {
		t.Error(err)
	}
	if err := VerifyServer(theirs, keys.CA()); !errors.Is(err, ErrOtherCluster) {
		t.Errorf("another cluster's server: %v", err)
	}
	node := must(x509.ParseCertificate(must(keys.CertifyNode("n2", ours[0].PublicKey))))
	for who, leaf := range map[string]*x509.Certificate{"another cluster's server": theirs[0], "a node": node} {
		if VerifyServer([]*x509.Certificate{leaf, ours[1]}, keys.CA()) == nil {
			t.Errorf("%s passed for a server by showing the CA's certificate", who)
		}
	}
}

func TestANodesCertificateNamesItForAnHourInItsOwnCluster(t *testing.T) {
	keys, now := newKeys(t)
	other, _ := newKeys(t)
	cert := must(x509.ParseCertificate(must(keys.CertifyNode("n2.example", keys.Token.Public()))))
	if name, err := keys.NodeOf(cert); name != "n2.example" {
		t.Errorf("it names %q: %v", name, err)
	}
	if _, err := other.NodeOf(cert); err == nil {
		t.Error("another cluster took it")
	}
	*now = now.Add(nodeLife + time.Second)
	if _, err := keys.NodeOf(cert); err == nil {
		t.Error("it has not expired")
	}
}
