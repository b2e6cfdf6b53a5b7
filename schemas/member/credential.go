package member

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/schemas/kind"
)

// Credentials is the Credential kind. RBAC knows it as the resource credentials in the group wake.
var Credentials = kind.Define[metav1.List](kind.Definition[*Credential]{
	Names:  kind.Names{GVK: schema.GroupVersionKind{Group: "wake", Version: "v1", Kind: "Credential"}, Plural: "credentials"},
	Traits: kind.Traits{Unviewed: true},
})

// Credential records that a person was given a certificate. Its name is the Fingerprint of the key.
type Credential struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              CredentialSpec `json:"spec"`
}

// CredentialSpec is who the certificate's holder is, and until when.
type CredentialSpec struct {
	User    string      `json:"user"`
	Groups  []string    `json:"groups,omitempty"`
	Expires metav1.Time `json:"expires"`
}

// DeepCopyObject implements runtime.Object.
func (c *Credential) DeepCopyObject() runtime.Object {
	copied := *c
	c.DeepCopyInto(&copied.ObjectMeta)
	copied.Spec.Groups = append([]string(nil), c.Spec.Groups...)
	return &copied
}
