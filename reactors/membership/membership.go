// Package membership decides which machines belong to the cluster.
//
// A machine is its key, which never leaves it. Spending a token records that key under a node's name, as a Member.
// From then on the key alone gets the machine a certificate, whenever it asks, so neither a lost answer nor a year
// without power locks it out. A link is let in only while the log has that Member, so removal needs no list of
// revoked certificates.
package membership

import (
	"context"
	"crypto"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"

	"k8s.io/apiserver/pkg/authorization/authorizer"

	"wake/events"
	"wake/projections"
	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/reactors/commit"
	"wake/schemas/kind"
	"wake/schemas/member"
	"wake/schemas/report"
)

// Authority is the cluster's CA.
type Authority interface {
	CA() member.Fingerprint
	CertifyNode(name string, key crypto.PublicKey) (der []byte, err error)
	NodeOf(*x509.Certificate) (name string, err error)
}

// Config is what a Service draws on.
type Config struct {
	Store      *store.Store
	Registry   commit.Registry
	Authorizer authorizer.Authorizer
	Authority  Authority
	Broker     *events.Broker
	// Server is this server's name, and Self what it is. It leads.
	Server string
	Self   member.Spec
	// Voters lists the replicas that JetStream counts, if the log is replicated.
	Voters func() ([]string, error)
	// Keys reads the files that a new server is given.
	Keys func() (map[string][]byte, error)
	// Record is given the roster at the start, and whenever it changes.
	Record func(report.Roster) error
	// Dir is the folder that the store is in.
	Dir string
	// Standing tells of a node's link.
	Standing func(node string) (connected bool, lag *uint64)
	// ListenNATS makes the broker reachable unless it is.
	ListenNATS           func() error
	PodCIDR, ServiceCIDR netip.Prefix
}

// Service serves the routes by which machines come and go.
type Service struct {
	config Config
	// changing makes counting the servers and changing them a single step.
	changing sync.Mutex
	roster   atomic.Pointer[report.Roster]
}

// New makes a service, and has the broker let its members in.
func New(ctx context.Context, config Config) (*Service, error) {
	s := &Service{config: config}
	if err := s.takeOffice(ctx); err != nil {
		return nil, err
	}
	config.Broker.AdmitNodes(func(cert *x509.Certificate) (string, error) { return s.identify(ctx, cert) })
	return s, nil
}

// Routes gives a handler for each path.
func (s *Service) Routes() map[string]http.Handler {
	rbac := s.config.Authorizer
	return map[string]http.Handler{
		report.TokensRoute:  caller.JSON(rbac, http.MethodPost, s.createToken),
		report.JoinRoute:    caller.JSON(rbac, http.MethodPost, s.join),
		report.MembersRoute: caller.JSON(rbac, http.MethodDelete, s.remove),
		report.StatusRoute:  caller.JSON(rbac, http.MethodGet, s.status),
	}
}

func (s *Service) identify(ctx context.Context, cert *x509.Certificate) (string, error) {
	name, err := s.config.Authority.NodeOf(cert)
	if err != nil {
		return "", err
	}
	known, err := s.known(ctx, name, member.FingerprintOf(cert.RawSubjectPublicKeyInfo))
	if err == nil && known == nil {
		err = fmt.Errorf("the machine that was %s has been removed", name)
	}
	return name, err
}

// known gives the member with a name if it has that key, and otherwise nil.
func (s *Service) known(ctx context.Context, name string, key member.Fingerprint) (*member.Member, error) {
	m, err := get(ctx, s.config.Store, member.Members, name)
	if m == nil || m.Spec.Key != key {
		return nil, err
	}
	return m, nil
}

// members reads them all, by name.
func members(st *store.Store) (all []*member.Member, err error) {
	now := st.Projection().At(0)
	defer now.Close()
	for record, err := range now.Records(projections.Span{Prefix: member.Members.Resource() + "/"}) {
		var obj kind.Object
		if err == nil {
			obj, err = member.Members.Decode(record.Object)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, obj.(*member.Member))
	}
	return all, nil
}

// get reads an object, or gives nil. Inside a transaction, that then depends on what was read.
func get[T kind.Object](ctx context.Context, st *store.Store, k kind.Of[T], name string) (T, error) {
	obj, err := st.Get(ctx, k.Kind, k.Subject("", name))
	found, _ := obj.(T)
	return found, err
}

// keyOf is where the store has an object.
func keyOf(k *kind.Kind, name string) string { return "/" + k.Subject("", name).String() }
