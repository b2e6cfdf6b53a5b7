package membership

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/member"
	"wake/schemas/report"
)

// join welcomes a member, or a machine whose token makes it one. Asking again changes nothing.
func (s *Service) join(r *http.Request, _ *caller.Caller) (*report.Welcome, error) {
	request, err := caller.Body[report.JoinRequest](r, "a request to join", maxRequest)
	if err != nil {
		return nil, err
	}
	if problems := member.NameProblems(request.Node); len(problems) > 0 {
		return nil, apierrors.NewBadRequest("node: " + problems[0])
	}
	csr, err := x509.ParseCertificateRequest(request.CertificateRequest)
	if err == nil {
		err = csr.CheckSignature()
	}
	if err != nil {
		return nil, apierrors.NewBadRequest("certificateRequest: " + err.Error())
	}

	// Before any commit, so that no token is spent on a welcome that cannot be given.
	if err := s.listen(); err != nil {
		return nil, err
	}
	welcome := &report.Welcome{PodCIDR: s.config.PodCIDR, ServiceCIDR: s.config.ServiceCIDR}
	if welcome.Certificate, err = s.config.Authority.CertifyNode(request.Node, csr.PublicKey); err != nil {
		return nil, apierrors.NewBadRequest("certificateRequest: " + err.Error())
	}

	a := &applicant{Service: s, JoinRequest: request, key: member.FingerprintOf(csr.RawSubjectPublicKeyInfo), address: r.RemoteAddr}
	m, err := s.known(r.Context(), a.Node, a.key)
	if m == nil && err == nil {
		m, err = a.admit(r.Context())
	}
	switch {
	case err != nil, m.Spec.Role != member.Server:
	case a.Server != (member.Endpoints{}) && a.Server != m.Spec.Server:
		err = a.announce(r.Context())
	case m.Spec.Server == (member.Endpoints{}):
		welcome.Keys, err = s.config.Keys()
	}
	if err != nil {
		return nil, err
	}
	welcome.Roster = *s.roster.Load()
	return welcome, nil
}

// applicant is a machine that asks to be let in.
type applicant struct {
	*Service
	report.JoinRequest
	key     member.Fingerprint
	address string
}

// writing attributes a write to the machine.
func (a *applicant) writing(ctx context.Context, eventType, reason string) context.Context {
	return store.WithOrigin(ctx, &store.Origin{
		Actor: event.NodeActorPrefix + a.Node, Request: &event.Request{Verb: "join", Address: a.address}, Type: eventType, Reason: reason,
	})
}

func (a *applicant) removed() error {
	return apierrors.NewResourceExpired(fmt.Sprintf("this machine is not the cluster's member %s", a.Node))
}

// admit spends a token and records the member. The token comes first, so that a stranger learns nothing of which names are in use.
func (a *applicant) admit(ctx context.Context) (m *member.Member, err error) {
	if a.Secret == "" {
		return nil, a.removed()
	}
	a.changing.Lock()
	defer a.changing.Unlock()
	err = a.config.Store.Atomically(ctx, func(ctx context.Context) error {
		if m, err = a.known(ctx, a.Node, a.key); m != nil || err != nil { // an earlier request of its own got here first
			return err
		}
		token, err := a.spend(a.writing(ctx, event.JoinTokenSpent, a.Node+" joined with it"), a.Secret, a.Node)
		if err != nil {
			return err
		}
		if err := cmp.Or(a.requireFree(ctx, a.Node), a.requireRoom(token.Spec.Role)); err != nil {
			return err
		}
		m = &member.Member{ObjectMeta: store.NewMeta(a.Node), Spec: member.Spec{Role: token.Spec.Role, Key: a.key}}
		ctx = a.writing(ctx, event.MemberJoined, fmt.Sprintf("joined in the role %s, with the token %s", token.Spec.Role, token.Name))
		return a.config.Store.For(member.Members.Kind).Create(ctx, keyOf(member.Members.Kind, a.Node), m.DeepCopyObject(), nil, 0)
	})
	return m, err
}

// requireFree refuses the name of a Node too, whoever made it, since the name would bring its pods and their Secrets.
func (s *Service) requireFree(ctx context.Context, name string) error {
	m, memberErr := get(ctx, s.config.Store, member.Members, name)
	node, nodeErr := get(ctx, s.config.Store, core.Nodes, name)
	if err := errors.Join(memberErr, nodeErr); err != nil || (m == nil && node == nil && name != s.config.Server) {
		return err
	}
	taken := apierrors.NewAlreadyExists(member.Members.GVR().GroupResource(), name)
	taken.ErrStatus.Message = fmt.Sprintf("the name %s is in use; pass another --node-name", name)
	if name != s.config.Server {
		taken.ErrStatus.Message += fmt.Sprintf(", or free it with `wake node remove %s`", name)
	}
	return taken
}

// listen makes sure that links are taken.
func (s *Service) listen() error {
	if err := s.config.ListenNATS(); err != nil {
		return apierrors.NewServiceUnavailable("no other machine can connect: " + err.Error())
	}
	return nil
}
