package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"strings"

	"k8s.io/apiserver/pkg/apis/apiserver"
	"k8s.io/client-go/util/cert"

	"wake/reactors/apiserver/authn"
)

// OIDCOptions are the flags that let people sign in through a provider. They mean what they do in Kubernetes.
type OIDCOptions struct {
	IssuerURL, ClientID, CAFile   string
	UsernameClaim, UsernamePrefix string
	GroupsClaim, GroupsPrefix     string
	RequiredClaims                []string
}

// noPrefix asks for names as they are, where an empty flag would mean the default.
const noPrefix = "-"

// resolve gives nil if there is no provider.
func (o OIDCOptions) resolve(check func(flag string, err error)) *apiserver.JWTAuthenticator {
	if reflect.ValueOf(o).IsZero() {
		return nil
	}
	check("oidc-issuer-url", checkIssuer(o.IssuerURL))
	if o.ClientID == "" {
		check("oidc-client-id", errors.New("it is needed with the other --oidc flags"))
	}
	ca, err := readCertificates(o.CAFile)
	check("oidc-ca-file", err)
	provider := &apiserver.JWTAuthenticator{
		Issuer:        apiserver.Issuer{URL: o.IssuerURL, Audiences: []string{o.ClientID}, CertificateAuthority: ca},
		ClaimMappings: apiserver.ClaimMappings{Username: o.username()},
	}
	if o.GroupsClaim != "" {
		provider.ClaimMappings.Groups = apiserver.PrefixedClaimOrExpression{Claim: o.GroupsClaim, Prefix: &o.GroupsPrefix}
	} else if o.GroupsPrefix != "" {
		check("oidc-groups-prefix", errors.New("there are no groups without --oidc-groups-claim"))
	}
	for flag, prefix := range map[string]string{"oidc-username-prefix": o.UsernamePrefix, "oidc-groups-prefix": o.GroupsPrefix} {
		if authn.Reserved(prefix) {
			check(flag, fmt.Errorf("%q is reserved for the cluster's own names", prefix))
		}
	}
	for _, text := range o.RequiredClaims {
		claim, value, ok := strings.Cut(text, "=")
		if !ok || claim == "" {
			check("oidc-required-claim", fmt.Errorf("%q is not CLAIM=VALUE", text))
		}
		provider.ClaimValidationRules = append(provider.ClaimValidationRules, apiserver.ClaimValidationRule{Claim: claim, RequiredValue: value})
	}
	return provider
}

// username is prefixed with the issuer by default, unless it is an address, since it might otherwise be "admin".
func (o OIDCOptions) username() apiserver.PrefixedClaimOrExpression {
	claim, prefix := cmp.Or(o.UsernameClaim, "sub"), o.UsernamePrefix
	if prefix == noPrefix {
		prefix = ""
	} else if prefix == "" && claim != "email" {
		prefix = o.IssuerURL + "#"
	}
	return apiserver.PrefixedClaimOrExpression{Claim: claim, Prefix: &prefix}
}

func checkIssuer(text string) error {
	if u, err := url.Parse(text); err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return fmt.Errorf("%q is not a provider's URL, such as https://login.example.com", text)
	}
	return nil
}

// readCertificates gives a file's PEM, or nothing for no file.
func readCertificates(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text := strings.TrimPrefix(string(content), "\ufeff")
	if _, err := cert.ParseCertsPEM([]byte(text)); err != nil {
		return "", fmt.Errorf("%s has no certificate in PEM", path)
	}
	return text, nil
}
