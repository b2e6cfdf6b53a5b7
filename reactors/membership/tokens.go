package membership

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"

	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/schemas/member"
	"wake/schemas/report"
)

const (
	minTTL, maxTTL = time.Second, 7 * 24 * time.Hour
	maxRequest     = 8 << 10
)

func (s *Service) createToken(r *http.Request, c *caller.Caller) (*report.Token, error) {
	ctx := r.Context()
	if err := c.Require(ctx, caller.Right{Verb: "create", Subject: member.JoinTokens.Subject("", "")}); err != nil {
		return nil, err
	}
	request, err := caller.Body[report.TokenRequest](r, "a request for a token", maxRequest)
	switch {
	case err != nil:
		return nil, err
	case request.Role != member.Agent && request.Role != member.Server:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("role: there is no role %q; use %s or %s", request.Role, member.Agent, member.Server))
	case request.Role == member.Server && !c.May(ctx, caller.Anything):
		return nil, apierrors.NewForbidden(member.JoinTokens.GVR().GroupResource(), "",
			fmt.Errorf("a server is given the cluster's keys, so its token takes every verb on every resource, which user %q lacks", c.User.GetName()))
	case request.TTL.Duration < minTTL || request.TTL.Duration > maxTTL:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("ttl: %s is not from %s to %s", request.TTL.Duration, minTTL, maxTTL))
	}
	// A port that cannot be opened is better heard of here than on the other machine.
	if err := s.listen(); err != nil {
		return nil, err
	}
	token := member.Token{CA: s.config.Authority.CA(), Secret: rand.Text()}
	expires := time.Now().Add(request.TTL.Duration).UTC().Truncate(time.Second)
	record := &member.JoinToken{
		ObjectMeta: store.NewMeta(member.TokenName(token.Secret)), Spec: member.TokenSpec{Role: request.Role, Expires: metav1.NewTime(expires)},
	}
	ctx = store.Doing(ctx, "create", fmt.Sprintf("lets one %s join until %s", request.Role, expires.Format(time.RFC3339)))
	err = s.config.Store.For(member.JoinTokens.Kind).Create(ctx, keyOf(member.JoinTokens.Kind, record.Name), record, nil, 0)
	return &report.Token{Token: token.Text(), Name: record.Name, Role: request.Role, Expires: expires}, err
}

// spend uses up the token with a secret, and gives its record.
func (s *Service) spend(ctx context.Context, secret, node string) (*member.JoinToken, error) {
	spent, kind := &member.JoinToken{}, member.JoinTokens.Kind
	err := s.config.Store.For(kind).GuaranteedUpdate(ctx, keyOf(kind, member.TokenName(secret)), spent, true, nil,
		func(stored runtime.Object, _ storage.ResponseMeta) (runtime.Object, *uint64, error) {
			token := stored.(*member.JoinToken)
			if err := usable(token, time.Now()); err != nil {
				return nil, nil, apierrors.NewUnauthorized(err.Error() + "; make another with `wake token create`")
			}
			token.Status.SpentBy = node
			return token, nil, nil
		}, nil)
	return spent, err
}

func usable(token *member.JoinToken, now time.Time) error {
	switch {
	case token.Name == "":
		return errors.New("this cluster made no such token")
	case token.Status.SpentBy != "":
		return fmt.Errorf("the token was spent when %s joined", token.Status.SpentBy)
	case now.After(token.Spec.Expires.Time):
		return fmt.Errorf("the token expired at %s", token.Spec.Expires.UTC().Format(time.RFC3339))
	}
	return nil
}
