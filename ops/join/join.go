// Package join is a machine's side of belonging to a cluster: its key, its request to be let in, and its connections.
// Package membership is the server's.
package join

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/keyutil"

	"wake/ops/client"
	"wake/ops/durable"
	"wake/ops/pki"
	"wake/schemas/member"
	"wake/schemas/report"
)

const (
	// askTimeout is short, since TCP alone would be slow to try again once a cable is back.
	askTimeout = 5 * time.Second
	askPause   = 500 * time.Millisecond
)

// ErrRemoved means that the cluster does not know the machine's key.
var ErrRemoved = errors.New("this machine has been removed from the cluster")

// Config says which cluster a machine is to be in, and as whom.
type Config struct {
	Server *url.URL
	CA     member.Fingerprint
	Node   string
	// KeyFile is made if it is missing.
	KeyFile string
}

// Machine speaks for one node.
type Machine struct {
	Config
	key     any
	request []byte
}

// Open has the key on disk before anyone hears of it, so whatever a server records can be claimed after a crash.
func Open(config Config) (*Machine, error) {
	encoded, err := os.ReadFile(config.KeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		if encoded, err = keyutil.MakeEllipticPrivateKeyPEM(); err == nil {
			err = durable.WriteFile(config.KeyFile, encoded)
		}
	}
	m := &Machine{Config: config}
	if err == nil {
		m.key, err = keyutil.ParsePrivateKeyPEM(encoded)
	}
	if err == nil {
		m.request, err = x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, m.key)
	}
	if err != nil {
		return nil, fmt.Errorf("the machine's key, %s: %w", config.KeyFile, err)
	}
	return m, nil
}

// Enter asks to be let in until the server says yes or no. A member passes no secret, and may get ErrRemoved.
func (m *Machine) Enter(ctx context.Context, secret string) (*report.Welcome, error) {
	for warned := (time.Time{}); ; {
		welcome, err := m.ask(ctx, secret)
		if err == nil || isFinal(err) {
			return welcome, err
		}
		if time.Since(warned) > time.Minute && ctx.Err() == nil {
			slog.Warn("waiting for the server", "server", m.Server, "error", err)
			warned = time.Now()
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(askPause):
		}
	}
}

// isFinal reports whether asking again would get the same answer.
func isFinal(err error) bool {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return refusal.ErrStatus.Code < http.StatusInternalServerError
	}
	return errors.Is(err, ErrRemoved) || errors.Is(err, pki.ErrOtherCluster)
}

func (m *Machine) ask(ctx context.Context, secret string) (*report.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	welcome, err := client.Join(ctx, m.Server, m.trust(), report.JoinRequest{Node: m.Node, CertificateRequest: m.request, Secret: secret})
	switch {
	case apierrors.IsResourceExpired(err):
		return nil, ErrRemoved
	case errors.Is(err, pki.ErrOtherCluster):
		return nil, fmt.Errorf("%s: %w", m.Server, pki.ErrOtherCluster)
	}
	return welcome, err
}

// trust accepts the cluster's servers and no others. Verification is not skipped but replaced, for want of the CA itself.
func (m *Machine) trust() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error { return pki.VerifyServer(state.PeerCertificates, m.CA) },
	}
}
