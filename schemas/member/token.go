package member

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/schemas/kind"
)

// Fingerprint stands for a public key: the SHA-256 of its SubjectPublicKeyInfo, in hexadecimal.
type Fingerprint string

// FingerprintOf takes a SubjectPublicKeyInfo in DER.
func FingerprintOf(publicKey []byte) Fingerprint {
	sum := sha256.Sum256(publicKey)
	return Fingerprint(hex.EncodeToString(sum[:]))
}

// Token is what an administrator carries to a new machine. With it, each side can tell that the other is the right one.
type Token struct {
	// CA is the key of the cluster's CA.
	CA Fingerprint
	// Secret is 26 characters of base32.
	Secret string
}

const tokenPrefix = "wake1."

var tokenPattern = regexp.MustCompile(`^` + regexp.QuoteMeta(tokenPrefix) + `([0-9a-f]{64})\.([A-Z2-7]{26,})$`)

// ParseToken is the inverse of Text. Its error does not repeat the text.
func ParseToken(text string) (Token, error) {
	parts := tokenPattern.FindStringSubmatch(text)
	if parts == nil {
		return Token{}, errors.New("it is not the whole of what `wake token create` prints")
	}
	return Token{Fingerprint(parts[1]), parts[2]}, nil
}

// Text is the token as people pass it on, secret included.
func (t Token) Text() string { return tokenPrefix + string(t.CA) + "." + t.Secret }

// JoinTokens is the JoinToken kind. RBAC knows it as the resource jointokens in the group wake.
var JoinTokens = kind.Define[metav1.List](kind.Definition[*JoinToken]{
	Names:  kind.Names{GVK: schema.GroupVersionKind{Group: "wake", Version: "v1", Kind: "JoinToken"}, Plural: "jointokens"},
	Traits: kind.Traits{Unviewed: true},
})

// JoinToken is what the log keeps of a Token. Its name is TokenName of the secret.
type JoinToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              TokenSpec   `json:"spec"`
	Status            TokenStatus `json:"status,omitzero"`
}

// TokenSpec is what a token is good for.
type TokenSpec struct {
	Role    Role        `json:"role"`
	Expires metav1.Time `json:"expires"`
}

// TokenStatus is what has become of a token.
type TokenStatus struct {
	// SpentBy is the member that joined with it.
	SpentBy string `json:"spentBy,omitempty"`
}

// TokenName is a hash, which tells nothing of a secret of 128 random bits.
func TokenName(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:16])
}

// DeepCopyObject implements runtime.Object.
func (t *JoinToken) DeepCopyObject() runtime.Object {
	c := *t
	t.DeepCopyInto(&c.ObjectMeta)
	return &c
}
