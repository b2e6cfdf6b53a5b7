// Package credentials gives people client certificates, and records on the log who was given which by whom.
package credentials

import (
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/storage"

	"wake/reactors/apiserver/authn"
	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/schemas/member"
	"wake/schemas/report"
)

const (
	minTTL, maxTTL = time.Minute, 366 * 24 * time.Hour
	maxName        = 253
	maxRequest     = 16 << 10
)

// Service serves report.CredentialsRoute.
type Service struct {
	Store      *store.Store
	Authorizer authorizer.Authorizer
	// CA is in PEM, and so is what Certify gives.
	CA      []byte
	Certify func(user string, groups []string, key crypto.PublicKey, expires time.Time) ([]byte, error)
}

// Routes gives a handler for each path.
func (s *Service) Routes() map[string]http.Handler {
	return map[string]http.Handler{report.CredentialsRoute: caller.JSON(s.Authorizer, http.MethodPost, s.issue)}
}

func (s *Service) issue(r *http.Request, c *caller.Caller) (*report.Credential, error) {
	ctx, credentials := r.Context(), member.Credentials
	// The right to impersonate would not do: it can be taken away, and a certificate cannot.
	if !c.May(ctx, caller.Anything) {
		return nil, apierrors.NewForbidden(credentials.GVR().GroupResource(), "",
			fmt.Errorf("a certificate may name anyone, so it takes every verb on every resource, which user %q lacks", c.User.GetName()))
	}
	request, err := caller.Body[report.CredentialRequest](r, "a request for a certificate", maxRequest)
	if err != nil {
		return nil, err
	}
	key, err := x509.ParsePKIXPublicKey(request.PublicKey)
	if err != nil {
		err = fmt.Errorf("publicKey: %w", err)
	}
	if err := errors.Join(check(request), err); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	expires := time.Now().Add(request.TTL.Duration).UTC().Truncate(time.Second)
	certificate, err := s.Certify(request.User, request.Groups, key, expires)
	if err != nil {
		return nil, err
	}
	record := &member.Credential{
		ObjectMeta: store.NewMeta(string(member.FingerprintOf(request.PublicKey))),
		Spec:       member.CredentialSpec{User: request.User, Groups: request.Groups, Expires: metav1.NewTime(expires)},
	}
	ctx = store.Doing(ctx, "create", describe(record.Spec))
	err = s.Store.For(credentials.Kind).Create(ctx, "/"+credentials.SubjectOf(record).String(), record, nil, 0)
	if storage.IsExist(err) {
		return nil, apierrors.NewBadRequest("publicKey: it has a certificate already; make a new key")
	}
	return &report.Credential{Certificate: certificate, CA: s.CA, Expires: expires}, err
}

func check(request report.CredentialRequest) error {
	unfit := func(name string) bool {
		return name == "" || len(name) > maxName || name != strings.TrimSpace(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
	}
	const rule = "a name has 1 to %d bytes of printable text, with no space at either end"
	switch ttl := request.TTL.Duration; {
	case unfit(request.User):
		return fmt.Errorf("user: "+rule, maxName)
	case slices.ContainsFunc(request.Groups, unfit):
		return fmt.Errorf("groups: "+rule, maxName)
	case authn.Reserved(request.User):
		return fmt.Errorf("user: %q is reserved for the cluster's own parts", request.User)
	case ttl < minTTL || ttl > maxTTL:
		return fmt.Errorf("ttl: %s is not from a minute to 366 days", ttl)
	}
	return nil
}

func describe(spec member.CredentialSpec) string {
	who := spec.User
	if len(spec.Groups) > 0 {
		who += " (" + strings.Join(spec.Groups, ", ") + ")"
	}
	return fmt.Sprintf("lets %s sign in until %s", who, spec.Expires.UTC().Format(time.RFC3339))
}
