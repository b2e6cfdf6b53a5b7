package reach

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/nodelink"
)

// Role is what kind of thing a party is.
type Role int

// The roles.
const (
	Outsider Role = iota // known only by its address
	Pod                  // one that has a network of its own
	Node                 // with its hostNetwork pods, and what it passes on from a node port
	Proxy                // Wake's own, for Ingresses and Gateways
	DNS                  // selected as if it were a pod, but never isolated
)

// Party is one end of a connection.
type Party struct {
	Role Role
	// Peer is what selectors see. All but pods and DNS have only its IP.
	nodelink.Peer
	// Node is the one that it is, or runs on.
	Node string
	// Alias is the address that it would have in Kubernetes. An ipBlock that holds either stands for it.
	Alias netip.Addr
}

// At is whoever has an address outside the cluster.
func At(ip netip.Addr) Party { return Party{Peer: nodelink.Peer{IP: ip}} }

// OfPeer is a pod, as another node knows it.
func OfPeer(peer *nodelink.Peer) Party { return Party{Role: Pod, Peer: *peer} }

// OfPod is a pod or, if that shares its node's network, the node.
func OfPod(v *view.View, pod *corev1.Pod) Party {
	if pod.Spec.HostNetwork {
		if node, ok := view.Get(v, core.Nodes, "", pod.Spec.NodeName); ok {
			return OfNode(node.Object)
		}
		return Party{Role: Node, Node: pod.Spec.NodeName}
	}
	p := Party{Role: Pod, Node: pod.Spec.NodeName, Peer: peerIn(v, pod.Namespace, pod.Name, pod.Labels)}
	if !core.PodFinished(pod) { // its status keeps an address that may be another's by now
		p.IP, _ = netip.ParseAddr(pod.Status.PodIP)
	}
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return !core.IsSidecar(&c) })
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, sidecars} {
		for i := range containers {
			for _, port := range containers[i].Ports {
				if port.Name != "" {
					p.Ports = append(p.Ports, corev1.ContainerPort{Name: port.Name, ContainerPort: port.ContainerPort, Protocol: port.Protocol})
				}
			}
		}
	}
	return p
}

// OfNode is a node, which calls pods from the first address of its pod range.
func OfNode(node *corev1.Node) Party {
	p := Party{Role: Node, Node: node.Name}
	if base := ProxyOn(node).IP; base.IsValid() {
		p.IP = base.Next()
	}
	if i := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeInternalIP }); i >= 0 {
		p.Alias, _ = netip.ParseAddr(node.Status.Addresses[i].Address)
	}
	return p
}

// ProxyOn is a node's proxy. It calls other nodes' pods from the address with which the pod range begins,
// and which nothing else has, so that to let it in is not to let in the node and its node ports.
func ProxyOn(node *corev1.Node) Party {
	pods, _ := netip.ParsePrefix(node.Spec.PodCIDR) // the zero value has no address
	return Party{Role: Proxy, Node: node.Name, Peer: nodelink.Peer{IP: pods.Masked().Addr()}}
}

// DNSPort is where pods ask cluster DNS.
const DNSPort = 53

// DNSPeer describes cluster DNS as Kubernetes' own pods for it are, so that policies written for those hold.
func DNSPeer(v *view.View) nodelink.Peer {
	peer := peerIn(v, nodelink.DNSPeer.Namespace, nodelink.DNSPeer.Name, map[string]string{"k8s-app": "kube-dns"})
	peer.Ports = []corev1.ContainerPort{
		{Name: "dns", ContainerPort: DNSPort, Protocol: corev1.ProtocolUDP}, {Name: "dns-tcp", ContainerPort: DNSPort, Protocol: corev1.ProtocolTCP},
	}
	return peer
}

// OfDNS is cluster DNS at its address, as the pods of a node ask it. An ipBlock of the pod range holds it too.
func OfDNS(peer nodelink.Peer, ip netip.Addr, node Party) Party {
	peer.IP = ip
	return Party{Role: DNS, Peer: peer, Node: node.Node, Alias: node.IP}
}

func peerIn(v *view.View, namespace, name string, labels map[string]string) nodelink.Peer {
	peer := nodelink.Peer{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}}
	if ns, ok := view.Get(v, core.Namespaces, "", namespace); ok {
		peer.NamespaceLabels = ns.Object.Labels
	}
	return peer
}
