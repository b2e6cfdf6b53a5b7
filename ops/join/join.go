// Package join is a machine's side of belonging to a cluster: its key, its request to be let in, and its connections.
// Package membership is the server's.
package join

import (
	"cmp"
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
	"path/filepath"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/keyutil"

	"wake/events/durable"
	"wake/ops/client"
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
	// Server is asked besides those of the roster. It is nil for the machine that founded the cluster.
	Server *url.URL
	CA     member.Fingerprint
	Node   string
	// Dir gets KeyFile and RosterFile.
	Dir string
	// Endpoints are a server's.
	Endpoints member.Endpoints
}

// The files of a machine's folder.
const (
	KeyFile    = "node.key"
	RosterFile = "servers.json"
)

// Machine speaks for one node.
type Machine struct {
	Config
	Roster *Roster
	// Key is the fingerprint by which the cluster knows it.
	Key member.Fingerprint

	key     any
	request []byte
}

// Open has the key on disk before anyone hears of it, so whatever a server records can be claimed after a crash.
func Open(config Config) (*Machine, error) {
	path := filepath.Join(config.Dir, KeyFile)
	encoded, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if encoded, err = keyutil.MakeEllipticPrivateKeyPEM(); err == nil {
			err = durable.WriteFile(path, encoded)
		}
	}
	m := &Machine{Config: config}
	if err == nil {
		m.key, err = keyutil.ParsePrivateKeyPEM(encoded)
	}
	if err == nil {
		m.request, err = x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, m.key)
	}
	var request *x509.CertificateRequest
	if err == nil {
		request, err = x509.ParseCertificateRequest(m.request)
	}
	if err != nil {
		return nil, fmt.Errorf("the machine's key, %s: %w", path, err)
	}
	m.Key = member.FingerprintOf(request.RawSubjectPublicKeyInfo)
	m.Roster, err = openRoster(filepath.Join(config.Dir, RosterFile))
	return m, err
}

// Enter asks to be let in until the server says yes or no. A member passes no secret, and may get ErrRemoved.
func (m *Machine) Enter(ctx context.Context, secret string) (*report.Welcome, error) {
	for warned := (time.Time{}); ; {
		welcome, err := m.Ask(ctx, secret)
		if err == nil || isFinal(err) {
			return welcome, err
		}
		if time.Since(warned) > time.Minute && ctx.Err() == nil {
			slog.Warn("waiting for a server; its API is on port 6443 unless it was given --port", "error", err)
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

// Ask tries every server at once, since one that has lost power says nothing. Each passes the request to the leader.
func (m *Machine) Ask(ctx context.Context, secret string) (*report.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	type answer struct {
		welcome *report.Welcome
		err     error
	}
	roster, changed := m.Roster.Get()
	servers := m.servers(roster)
	answers := make(chan answer, len(servers))
	for _, server := range servers {
		go func() {
			welcome, err := m.askOne(ctx, server, secret)
			answers <- answer{welcome, err}
		}()
	}
	var failure error
	for range servers {
		switch a := <-answers; {
		case a.err == nil:
			if err := m.Roster.setUnless(changed, a.welcome.Roster); err != nil {
				slog.Warn("the next boot may not find every server", "error", err)
			}
			return a.welcome, nil
		case errors.Is(a.err, ErrRemoved):
			return nil, a.err
		case failure == nil || isFinal(failure):
			failure = a.err
		}
	}
	return nil, cmp.Or(failure, errors.New("this machine knows of no server"))
}

func (m *Machine) servers(roster report.Roster) (urls []*url.URL) {
	if m.Server != nil {
		urls = append(urls, m.Server)
	}
	for _, server := range roster.Servers {
		if u, err := url.Parse(server.API); err == nil && (m.Server == nil || u.Host != m.Server.Host) {
			urls = append(urls, u)
		}
	}
	return urls
}

func (m *Machine) askOne(ctx context.Context, server *url.URL, secret string) (*report.Welcome, error) {
	request := report.JoinRequest{Node: m.Node, CertificateRequest: m.request, Secret: secret, Server: m.Endpoints}
	welcome, err := client.Join(ctx, server, m.trust(), request)
	switch {
	case apierrors.IsResourceExpired(err):
		return nil, ErrRemoved
	case errors.Is(err, pki.ErrOtherCluster):
		return nil, fmt.Errorf("%s: %w", server, pki.ErrOtherCluster)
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
