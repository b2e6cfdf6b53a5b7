package membership

import (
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

	welcome, key := &report.Welcome{PodCIDR: s.config.PodCIDR, ServiceCIDR: s.config.ServiceCIDR}, member.FingerprintOf(csr.RawSubjectPublicKeyInfo)
	err = s.config.Store.Atomically(r.Context(), func(ctx context.Context) error {
		known, err := s.knows(ctx, request.Node, key)
		if err == nil && !known {
			err = s.admit(ctx, request, key, r.RemoteAddr)
		}
		if err != nil {
			return err
		}
		// Before the commit, so that no token is spent on a welcome that cannot be given.
		if welcome.Servers, err = s.servers(); err != nil {
			return err
		}
		welcome.Certificate, err = s.config.Authority.CertifyNode(request.Node, csr.PublicKey)
		return err
	})
	return welcome, err
}

// admit spends a token and records the member, in the transaction of ctx.
// The token comes first, so that a stranger learns nothing of which names are in use.
func (s *Service) admit(ctx context.Context, request report.JoinRequest, key member.Fingerprint, from string) error {
	name := request.Node
	if request.Secret == "" {
		return apierrors.NewResourceExpired(fmt.Sprintf("this machine is not the cluster's member %s", name))
	}
	as := func(eventType, reason string) context.Context {
		return store.WithOrigin(ctx, &store.Origin{
			Actor: event.NodeActorPrefix + name, Request: &event.Request{Verb: "join", Address: from}, Type: eventType, Reason: reason,
		})
	}
	token, err := s.spend(as(event.JoinTokenSpent, name+" joined with it"), request.Secret, name)
	if err != nil {
		return err
	}
	if err := s.requireFree(ctx, name); err != nil {
		return err
	}
	joined := &member.Member{ObjectMeta: newMeta(name), Spec: member.Spec{Role: token.Spec.Role, Key: key}}
	reason := fmt.Sprintf("joined as an %s with the token %s", token.Spec.Role, token.Name)
	return s.config.Store.For(member.Members.Kind).Create(as(event.MemberJoined, reason), keyOf(member.Members.Kind, name), joined, nil, 0)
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

// servers says where links are taken, once they are.
func (s *Service) servers() ([]report.Server, error) {
	url, err := s.config.ListenNATS()
	if err != nil {
		return nil, apierrors.NewServiceUnavailable("no other machine can connect: " + err.Error())
	}
	return []report.Server{{Name: s.config.Server, API: s.config.API, NATS: url}}, nil
}
