package authn

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	tokenjwt "k8s.io/apiserver/pkg/authentication/token/jwt"
	"k8s.io/utils/lru"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// Issuer names the cluster in its tokens, and is the audience of those that are meant for its API.
const Issuer = "https://kubernetes.default.svc.cluster.local"

// leeway allows for clocks that differ, and for a pod's last requests after its grace period.
const leeway = time.Minute

// Tokens issues and checks service accounts' tokens. A token is good only while all that it is bound to exists.
type Tokens struct {
	signer   jose.Signer
	key      *ecdsa.PublicKey
	view     func() *view.View
	now      func() time.Time
	verified *lru.Cache
}

// NewTokens signs with a P-256 key.
func NewTokens(key *ecdsa.PrivateKey, current func() *view.View) (*Tokens, error) {
	if key == nil {
		return nil, errors.New("there is no key to sign service account tokens with")
	}
	jwk := jose.JSONWebKey{Key: key}
	thumbprint, err := jwk.Thumbprint(crypto.SHA256)
	if err != nil {
		return nil, fmt.Errorf("naming the token key: %w", err)
	}
	jwk.KeyID = base64.RawURLEncoding.EncodeToString(thumbprint)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: jwk}, nil)
	if err != nil {
		return nil, fmt.Errorf("preparing the token key: %w", err)
	}
	return &Tokens{signer: signer, key: &key.PublicKey, view: current, now: time.Now, verified: lru.New(remembered)}, nil
}

// claims has the layout of Kubernetes' tokens, which other systems read.
type claims struct {
	jwt.Claims
	Bound bindings `json:"kubernetes.io"`
}

type bindings struct {
	Namespace string `json:"namespace"`
	Account   ref    `json:"serviceaccount"`
	Pod       ref    `json:"pod,omitzero"`
	Secret    ref    `json:"secret,omitzero"`
	// Node is a binding if it is alone. Beside Pod, it only says where the pod ran.
	Node ref `json:"node,omitzero"`
}

type ref struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid,omitempty"`
}

// AuthenticateToken implements authenticator.Token. The token must be for one of the context's audiences or, if that
// has none, for the API.
func (t *Tokens) AuthenticateToken(ctx context.Context, token string) (*authenticator.Response, bool, error) {
	c, err := t.verify(token)
	if err != nil {
		return nil, false, err
	}
	wanted, _ := authenticator.AudiencesFrom(ctx)
	if len(wanted) == 0 {
		wanted = authenticator.Audiences{Issuer}
	}
	audiences := wanted.Intersect(authenticator.Audiences(c.Audience))
	if len(audiences) == 0 {
		return nil, false, fmt.Errorf("the token of %s is for %q, not for %q", c.Subject, c.Audience, wanted)
	}
	now := t.now()
	err = errors.Join(c.ValidateWithLeeway(jwt.Expected{Issuer: Issuer, Time: now}, leeway), c.Bound.check(t.view(), now))
	if err != nil {
		return nil, false, fmt.Errorf("the token of %s: %w", c.Subject, err)
	}
	b := c.Bound
	info := serviceaccount.ServiceAccountInfo{
		Namespace: b.Namespace, Name: b.Account.Name, UID: string(b.Account.UID),
		PodName: b.Pod.Name, PodUID: string(b.Pod.UID), NodeName: b.Node.Name, NodeUID: string(b.Node.UID),
		CredentialID: tokenjwt.CredentialIDForJTI(c.ID),
	}
	return &authenticator.Response{User: info.UserInfo(), Audiences: audiences}, true, nil
}

// verify checks only the signature. The claims that it returns are shared.
func (t *Tokens) verify(token string) (*claims, error) {
	key := sha256.Sum256([]byte(token))
	if known, ok := t.verified.Get(key); ok {
		return known.(*claims), nil
	}
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.ES256})
	if err != nil {
		return nil, errors.New("the bearer token is not a service account's")
	}
	c := &claims{}
	if err := parsed.Claims(t.key, c); err != nil {
		return nil, fmt.Errorf("the bearer token was not signed by this cluster: %w", err)
	}
	t.verified.Add(key, c)
	return c, nil
}

func (b bindings) check(v *view.View, now time.Time) error {
	alive := func(k *kind.Kind, r ref) error {
		if r.Name == "" {
			return nil
		}
		entry := v.Lookup(k.Subject(b.Namespace, r.Name))
		if entry == nil || entry.Object.GetUID() != r.UID {
			return fmt.Errorf("its %s %s has been deleted", k.GVK.Kind, r.Name)
		}
		if deadline := entry.Object.GetDeletionTimestamp(); deadline != nil && now.After(deadline.Add(leeway)) {
			return fmt.Errorf("its %s %s is being deleted", k.GVK.Kind, r.Name)
		}
		return nil
	}
	if b.Pod.Name != "" {
		b.Node = ref{}
	}
	return errors.Join(alive(core.ServiceAccounts.Kind, b.Account), alive(core.Pods.Kind, b.Pod),
		alive(core.Secrets.Kind, b.Secret), alive(core.Nodes.Kind, b.Node))
}
