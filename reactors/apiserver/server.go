// Package apiserver serves Kubernetes' API from the log and its projections.
//
// The router, discovery and the filters' order are here. Decoding, patching, field management and watches are
// Kubernetes' own request handlers, over the registry. A request is authenticated, perhaps impersonates, and is
// authorized; a write then passes mutating admission, validation and validating admission, and becomes one commit.
// Reactors' changes join that path at Writer.
package apiserver

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/token/union"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"wake/reactors/apiserver/authn"
	"wake/reactors/apiserver/rbac"
	"wake/reactors/apiserver/scheme"
	"wake/reactors/apiserver/store"
	"wake/reactors/apiserver/usage"
	"wake/schemas/kind"
)

// Config is what a Server is made from.
type Config struct {
	Store   *store.Store
	Catalog *kind.Catalog
	// Address is the host and port that clients use, for discovery.
	Address   string
	ClientCAs *x509.CertPool
	// TokenKey signs service accounts' tokens. It is a P-256 key.
	TokenKey *ecdsa.PrivateKey
	// Provider, if set, knows further bearer tokens.
	Provider    authenticator.Token
	ServiceCIDR netip.Prefix
	// Version is Wake's own, such as 0.1.0.
	Version string
	// DialNode opens a connection on which a node's agent speaks plain HTTP.
	DialNode func(ctx context.Context, node string) (net.Conn, error)
	// Meters, if set, stands behind metrics.k8s.io.
	Meters usage.Meters
	// NoAgent says that this machine runs no pods, and so reaches them only through DialNode.
	NoAgent bool
	// Ready says why the cluster cannot take requests yet, or returns nil.
	Ready func() error
	// Metrics, if set, answers /metrics for those who may get that path.
	Metrics http.Handler
}

// Server is the API as an http.Handler. It expects TLS that asks for, but does not verify, a client certificate.
// It starts no goroutine; watches end with their requests' contexts.
type Server struct {
	*Writer
	config Config
	policy *rbac.Policy
	tokens *authn.Tokens
	// bearers knows those tokens, and the provider's.
	bearers authenticator.Token
	scheme  *scheme.Scheme

	api     *api
	own     *http.ServeMux
	handler http.Handler
}

// New makes a server.
func New(config Config) (*Server, error) {
	current := config.Store.View
	s := &Server{config: config, policy: rbac.New(current), own: http.NewServeMux()}
	var err error
	if s.tokens, err = authn.NewTokens(config.TokenKey, current); err != nil {
		return nil, err
	}
	if s.bearers = s.tokens; config.Provider != nil {
		s.bearers = union.NewFailOnError(config.Provider, s.tokens) // a provider passes over the tokens of other issuers
	}
	if s.scheme, err = scheme.New(config.Catalog); err != nil {
		return nil, err
	}
	if s.Writer, err = s.WriterOn(config.Store); err != nil {
		return nil, err
	}
	if s.api, err = s.newAPI(); err != nil {
		return nil, fmt.Errorf("preparing the API: %w", err)
	}
	s.handler = s.filtered()
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Handle mounts one of Wake's own routes, whose pattern is a path under /wake/. The handler finds the user, after any
// impersonation, with request.UserFrom; that user may be anonymous. It does its own authorization, and sets its own
// limits on size and time.
func (s *Server) Handle(pattern string, h http.Handler) { s.own.Handle(pattern, h) }

// Mount is Handle for several routes.
func (s *Server) Mount(routes map[string]http.Handler) {
	for pattern, h := range routes {
		s.Handle(pattern, h)
	}
}

// Authorizer decides by the current roles and bindings.
func (s *Server) Authorizer() authorizer.Authorizer {
	return authorizer.AuthorizerFunc(s.policy.Authorize)
}

// PodToken issues a token for a pod's service account, which ends with the pod.
func (s *Server) PodToken(_ context.Context, pod *corev1.Pod, spec authenticationv1.TokenRequestSpec) (authenticationv1.TokenRequestStatus, error) {
	spec.BoundObjectRef = &authenticationv1.BoundObjectReference{Kind: "Pod", Name: pod.Name, UID: pod.UID}
	req := &authenticationv1.TokenRequest{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName}, Spec: spec,
	}
	err := s.tokens.Issue(req)
	return req.Status, err
}
