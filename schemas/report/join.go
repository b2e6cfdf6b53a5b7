package report

import (
	"net/netip"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/event"
	"wake/schemas/member"
)

const (
	// TokensRoute answers a POST of a TokenRequest with a Token.
	TokensRoute = "/wake/v1/tokens"
	// JoinRoute answers a POST of a JoinRequest, which needs no other credentials, with a Welcome.
	// A request with no secret, for a key that is not that member's, gets 410 Gone.
	JoinRoute = "/wake/v1/join"
	// MembersRoute answers DELETE ?name=NAME with a Removal.
	MembersRoute = "/wake/v1/members"
)

// TokenRequest asks for a token with which one machine can join.
type TokenRequest struct {
	Role member.Role     `json:"role"`
	TTL  metav1.Duration `json:"ttl"`
}

// Token is a new token. The server cannot tell it again.
type Token struct {
	Token string `json:"token"`
	// Name is that of its record on the log.
	Name    string      `json:"name"`
	Role    member.Role `json:"role"`
	Expires time.Time   `json:"expires"`
}

// JoinRequest asks for a node's certificate.
type JoinRequest struct {
	Node string `json:"node"`
	// CertificateRequest is PKCS #10 in DER. Only its key is used.
	CertificateRequest []byte `json:"certificateRequest"`
	// Secret is a token's. It is looked at only if the key is not yet this node's.
	Secret string `json:"secret,omitempty"`
	// Server is sent by a server that has the cluster's keys.
	Server member.Endpoints `json:"server,omitzero"`
}

// Welcome is all that a member needs to open its link.
type Welcome struct {
	// Certificate is in DER.
	Certificate []byte `json:"certificate"`
	Roster
	PodCIDR     netip.Prefix `json:"podCIDR"`
	ServiceCIDR netip.Prefix `json:"serviceCIDR"`
	// Keys are the files of the cluster's keys. Only a server gets them, and only until it has first sent its endpoints.
	Keys map[string][]byte `json:"keys,omitempty"`
}

// Roster is a cluster's servers.
type Roster struct {
	// Servers has the leader first.
	Servers []Server `json:"servers"`
	// Replicated is false while the first server holds the log alone, and any other stands by.
	Replicated bool `json:"replicated"`
}

// Growing reports whether the log is being copied to its first replicas.
func (r Roster) Growing() bool { return !r.Replicated && len(r.Servers) >= member.MinReplicas }

// Server is where one server is reached.
type Server struct {
	Name string `json:"name"`
	member.Endpoints
}

// Removal tells what was removed of a machine.
type Removal struct {
	Name string `json:"name"`
	// Revoked is the event that ended its membership, and NodeDeleted the one that deleted its Node or, if that has
	// finalizers, asked to. Each is absent if there was nothing to remove.
	Revoked     event.Seq `json:"revoked,omitempty"`
	NodeDeleted event.Seq `json:"nodeDeleted,omitempty"`
}
