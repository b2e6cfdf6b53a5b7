package nodelink

import (
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/schemas/kind"
)

// Peers is a kind that only agents' views hold. A server makes each from the pod of the same name, as it sends it.
// It is no Pod, so that no part of an agent can take another node's pod for its own.
var Peers = kind.Define[metav1.List](kind.Definition[*Peer]{
	Names: kind.Names{GVK: schema.GroupVersionKind{Group: "wake", Version: "v1", Kind: "Peer"}, Plural: "peers", Namespaced: true},
})

// Kinds are those that exist only on the link.
var Kinds = kind.NewCatalog(Peers.Kind)

// DNSPeer is the Peer that stands for cluster DNS. It has no address, and a name that no pod can have.
var DNSPeer = Peers.Subject(metav1.NamespaceSystem, "DNS")

// Peer is as much of a pod as a NetworkPolicy can ask about. Of its metadata, it has only the names and the labels.
type Peer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`
	IP              netip.Addr        `json:"ip,omitzero"`
	// Ports are those that have names.
	Ports []corev1.ContainerPort `json:"ports,omitempty"`
}

// DeepCopyObject implements runtime.Object.
func (p *Peer) DeepCopyObject() runtime.Object {
	return &Peer{p.TypeMeta, *p.DeepCopy(), maps.Clone(p.NamespaceLabels), p.IP, slices.Clone(p.Ports)}
}
