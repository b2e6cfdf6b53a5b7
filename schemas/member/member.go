// Package member defines the records of who may join a cluster, of who has, and of the people who may sign in.
//
// These kinds are stored like any other, so joining and removal are events. But they are in no catalog, so the
// Kubernetes API cannot reach them: their only writers are Wake's own routes.
package member

import (
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"wake/schemas/kind"
)

// Role is what a machine does in a cluster.
type Role string

// The roles.
const (
	Agent  Role = "agent"  // runs pods
	Server Role = "server" // holds the log
)

// Members is the Member kind. RBAC knows it as the resource members in the group wake.
var Members = kind.Define[metav1.List](kind.Definition[*Member]{
	Names:  kind.Names{GVK: schema.GroupVersionKind{Group: "wake", Version: "v1", Kind: "Member"}, Plural: "members"},
	Traits: kind.Traits{Unviewed: true},
})

// Member is a machine that has joined. It has its node's name.
type Member struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

// Spec is what a machine is. Its role and key never change.
type Spec struct {
	Role Role `json:"role"`
	// Key is the machine's public key. A certificate for any other is not this member's, whatever name it bears.
	Key Fingerprint `json:"key"`
	// Server is zero for an agent, and for a server that has yet to start.
	Server Endpoints `json:"server,omitzero"`
}

// Endpoints are where a server is reached.
type Endpoints struct {
	// API and NATS are URLs. Only the leader answers at NATS.
	API  string `json:"api"`
	NATS string `json:"nats"`
	// Peer is where its replica talks to the others, under the name Replica. One that starts empty has a new name.
	Peer    netip.AddrPort `json:"peer"`
	Replica string         `json:"replica"`
}

const (
	// MinReplicas is how many servers it takes for the log to be replicated.
	MinReplicas = 3
	// MaxServers is JetStream's limit.
	MaxServers = 5
)

// DeepCopyObject implements runtime.Object.
func (m *Member) DeepCopyObject() runtime.Object {
	c := *m
	m.DeepCopyInto(&c.ObjectMeta)
	return &c
}

// NameProblems says what keeps a name from being a node's, which is also the value of the label kubernetes.io/hostname.
func NameProblems(name string) []string {
	return append(validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(name)...)
}
