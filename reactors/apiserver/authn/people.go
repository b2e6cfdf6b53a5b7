package authn

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apiserver/pkg/apis/apiserver"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/plugin/pkg/authenticator/token/oidc"
)

// Reserved reports whether a name is of those that the cluster gives to its own parts.
// Someone who signed in with one would pass for a reactor or a node on the log.
func Reserved(name string) bool {
	return strings.HasPrefix(name, "system:") || strings.HasPrefix(name, "wake:")
}

// NewProvider accepts the ID tokens of an OpenID Connect provider. It returns at once, and looks for the provider's keys
// until it has them or ctx ends, since the provider may run on this cluster.
func NewProvider(ctx context.Context, config apiserver.JWTAuthenticator) (authenticator.Token, error) {
	options := oidc.Options{JWTAuthenticator: config, SupportedSigningAlgs: oidc.AllValidSigningAlgorithms(), DisallowedIssuers: []string{Issuer}}
	if ca := config.Issuer.CertificateAuthority; ca != "" {
		options.CAContentProvider = bundle(ca)
	}
	upstream, err := oidc.New(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("preparing sign-in with %s: %w", config.Issuer.URL, err)
	}
	return authenticator.WrapAudienceAgnosticToken(authenticator.Audiences{Issuer}, people{upstream}), nil
}

type bundle string

func (b bundle) CurrentCABundleContent() []byte { return []byte(b) }

// people refuses reserved names, or whoever may name a group at the provider could make one called system:masters.
type people struct{ authenticator.Token }

func (p people) AuthenticateToken(ctx context.Context, token string) (*authenticator.Response, bool, error) {
	response, ok, err := p.Token.AuthenticateToken(ctx, token)
	if !ok || err != nil {
		return nil, false, err
	}
	for _, name := range append([]string{response.User.GetName()}, response.User.GetGroups()...) {
		if Reserved(name) {
			return nil, false, fmt.Errorf("the provider's token has the name %q, which is reserved for the cluster's own use", name)
		}
	}
	return response, true, nil
}
