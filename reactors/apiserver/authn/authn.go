// Package authn finds out who made a request, from a client certificate, a provider's ID token or a service account's
// token, and issues the last of these.
package authn

import (
	"crypto/sha256"
	"crypto/x509"
	"net/http"
	"time"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/anonymous"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/request/union"
	"k8s.io/apiserver/pkg/authentication/request/websocket"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/utils/lru"
)

// remembered bounds each cache of verified credentials. Checking a signature costs more than the rest of a small
// request, and its outcome changes only with time.
const remembered = 1024

// New authenticates requests. One with no credentials is anonymous; one with bad credentials is an error.
func New(clientCAs *x509.CertPool, tokens authenticator.Token) authenticator.Request {
	options := x509request.DefaultVerifyOptions()
	if options.Roots = clientCAs; clientCAs == nil {
		options.Roots = x509.NewCertPool() // nil would mean the host's roots
	}
	known := union.New(
		certificates{x509request.New(options, x509request.CommonNameUserConversion), lru.New(remembered)},
		bearertoken.New(tokens),
		websocket.NewProtocolAuthenticator(tokens),
	)
	return union.NewFailOnError(group.NewAuthenticatedGroupAdder(known), anonymous.NewAuthenticator(nil))
}

// certificates remembers whose each client certificate is. The TLS handshake has proved that the client has its key.
type certificates struct {
	verifier authenticator.Request
	verified *lru.Cache
}

type verifiedCertificate struct {
	response *authenticator.Response
	expires  time.Time
}

func (c certificates) AuthenticateRequest(r *http.Request) (*authenticator.Response, bool, error) {
	if r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		return nil, false, nil
	}
	key := sha256.Sum256(r.TLS.PeerCertificates[0].Raw)
	if known, ok := c.verified.Get(key); ok && time.Now().Before(known.(verifiedCertificate).expires) {
		response := *known.(verifiedCertificate).response
		return &response, true, nil
	}
	response, ok, err := c.verifier.AuthenticateRequest(r)
	if !ok || err != nil {
		return nil, false, err
	}
	// An issuer may expire before what it signed, so the whole chain is checked again every minute.
	expires := time.Now().Add(time.Minute)
	if notAfter := r.TLS.PeerCertificates[0].NotAfter; notAfter.Before(expires) {
		expires = notAfter
	}
	c.verified.Add(key, verifiedCertificate{new(*response), expires})
	return response, true, nil
}
