package cluster_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"

	"wake/ops/client"
	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
)

// provider is an OpenID Connect provider with one key.
type provider struct {
	*httptest.Server
	key *ecdsa.PrivateKey
}

func newProvider(t *testing.T) *provider {
	mux := http.NewServeMux()
	p := &provider{httptest.NewTLSServer(mux), get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	t.Cleanup(p.Close)
	for path, document := range map[string]any{
		"/.well-known/openid-configuration": map[string]string{"issuer": p.URL, "jwks_uri": p.URL + "/keys"},
		"/keys":                             jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: p.key.Public()}}},
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(document)
		})
	}
	return p
}

// token is alice's, but for the claims that are given.
func (p *provider) token(key *ecdsa.PrivateKey, other map[string]any) string {
	claims := map[string]any{
		"iss": p.URL, "aud": "wake", "exp": time.Now().Add(time.Hour).Unix(), "sub": "1",
		"email": "alice@example.com", "groups": []string{"shop"}, "hd": "example.com",
	}
	maps.Copy(claims, other)
	return get(jwt.Signed(get(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil))).Claims(claims).Serialize())
}

// writesAs checks that a member of the group shop can write once that is granted, and under which name the log has it.
func writesAs(t *testing.T, s *server, config *rest.Config, name string) {
	t.Helper()
	ctx, theirs := t.Context(), get(kubernetes.NewForConfig(config)).CoreV1().ConfigMaps("default")
	create := func() error {
		return errorOf(theirs.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("theirs")}, metav1.CreateOptions{}))
	}
	s.Until("a refusal by name", func() bool { return apierrors.IsForbidden(create()) })
	get(s.RbacV1().RoleBindings("default").Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named("shop"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "edit"}, Subjects: []rbacv1.Subject{{Kind: "Group", Name: "shop"}},
	}, metav1.CreateOptions{}))
	s.Until("the write", func() bool { return create() == nil })
	mentions(t, s.rawLog(client.LogQuery{Target: "cm/theirs"}), `"actor":"`+name+`"`)
}

func (s *server) rawLog(q client.LogQuery) (lines string) {
	q.Tail = -1
	get(0, s.Client("", "").Log(s.t.Context(), q, func(line []byte) error {
		lines += string(line)
		return nil
	}))
	return lines
}

func TestPeopleSignInThroughAProvider(t *testing.T) {
	p, ca := newProvider(t), filepath.Join(t.TempDir(), "ca.pem")
	saved := "\ufeff" + strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw})), "\n", "\r\n")
	get(0, os.WriteFile(ca, []byte(saved), 0o600))
	s := &server{Server: clustertest.Up(t, func(o *cluster.Options) {
		o.OIDC = cluster.OIDCOptions{
			IssuerURL: p.URL, ClientID: "wake", CAFile: ca, UsernameClaim: "email", GroupsClaim: "groups", RequiredClaims: []string{"hd=example.com"},
		}
	}), t: t}
	with := func(token string) *rest.Config {
		config := rest.AnonymousClientConfig(get(s.Flags("", "").ToRESTConfig()))
		config.BearerToken, config.QPS = token, -1
		return config
	}
	review := func(token string, audiences ...string) authenticationv1.TokenReviewStatus {
		asked := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: audiences}}
		return get(s.AuthenticationV1().TokenReviews().Create(t.Context(), asked, metav1.CreateOptions{})).Status
	}
	good := p.token(p.key, nil)
	writesAs(t, s, with(good), "alice@example.com")
	if got := review(good); got.User.Username != "alice@example.com" || !slices.Equal(got.User.Groups, []string{"shop", "system:authenticated"}) {
		t.Errorf("a review says %+v", got)
	}
	if got := review(good, "vault"); got.Authenticated {
		t.Errorf("the token is good for another audience: %+v", got)
	}

	for want, token := range map[string]string{
		"expired":           p.token(p.key, map[string]any{"exp": 1}),
		"audience":          p.token(p.key, map[string]any{"aud": "other"}),
		"required claim hd": p.token(p.key, map[string]any{"hd": "example.org"}),
		"not verified":      p.token(p.key, map[string]any{"email_verified": false}),
		"verify signature":  p.token(get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), nil),
		`"system:masters"`:  p.token(p.key, map[string]any{"groups": []string{"system:masters"}}),
		`"wake:scheduler"`:  p.token(p.key, map[string]any{"email": "wake:scheduler"}),
	} {
		_, err := get(kubernetes.NewForConfig(with(token))).CoreV1().ConfigMaps("default").List(t.Context(), metav1.ListOptions{})
		if got := review(token); !apierrors.IsUnauthorized(err) || got.Authenticated || !strings.Contains(got.Error, want) {
			t.Errorf("%s: a request gives %v, and a review %+v", want, err, got)
		}
	}
}

func TestAKubeconfigSignsInUnderAPersonsName(t *testing.T) {
	s, ctx := up(t), t.Context()
	content, expires, err := s.Client("", "kube-public").KubeconfigFor(ctx, "Zoë Li", []string{"shop"}, time.Hour)
	get(0, err)
	file := get(clientcmd.NewClientConfigFromBytes(content))
	config := get(file.ClientConfig())
	config.QPS = -1
	if namespace, _, _ := file.Namespace(); namespace != "kube-public" || !get(cert.ParseCertsPEM(config.CertData))[0].NotAfter.Equal(expires) {
		t.Errorf("it is for %s, or does not end at %s", namespace, expires)
	}
	writesAs(t, s, config, "Zoë Li")
	mentions(t, s.rawLog(client.LogQuery{AllNamespaces: true, Types: []string{"CredentialCreated"}}), `"actor":"admin"`, "lets Zoë Li (shop) sign in until")

	for want, ask := range map[string]struct {
		as, user, group string
		ttl             time.Duration
	}{
		"every verb on every resource": {"mallory", "mallory", "system:masters", time.Hour},
		"is reserved":                  {"", "system:node:n1", "a", time.Hour},
		"user: a name has":             {"", "a\nb", "a", time.Hour},
		"groups: a name has":           {"", "a", "", time.Hour},
		"ttl: 9600h0m0s is not":        {"", "a", "a", 400 * 24 * time.Hour},
	} {
		if _, _, err := s.Client(ask.as, "").KubeconfigFor(ctx, ask.user, []string{ask.group}, ask.ttl); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %s", ask, err, want)
		}
	}
}
