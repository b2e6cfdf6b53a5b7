package report

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CredentialsRoute answers a POST of a CredentialRequest with a Credential.
const CredentialsRoute = "/wake/v1/credentials"

// CredentialRequest asks for a person's client certificate.
type CredentialRequest struct {
	User   string          `json:"user"`
	Groups []string        `json:"groups,omitempty"`
	TTL    metav1.Duration `json:"ttl"`
	// PublicKey is a SubjectPublicKeyInfo in DER. Its private half stays with the client.
	PublicKey []byte `json:"publicKey"`
}

// Credential is a new certificate and the cluster's CA, both in PEM.
type Credential struct {
	Certificate []byte    `json:"certificate"`
	CA          []byte    `json:"ca"`
	Expires     time.Time `json:"expires"`
}
