package loadbalancer_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/networking"
)

const (
	http     = "ports: [{port: 80}]"
	allNodes = "192.0.2.1 192.0.2.2 198.51.100.3"
)

func TestAServiceIsAtTheNodesThatCanServeIt(t *testing.T) {
	w := newWorld(t)
	w.wantOutcome(w.put("web", http), event.AddressAssigned, "it is at 192.0.2.1, 192.0.2.2, 198.51.100.3")
	w.wantOutcome(w.editNode("n2", lose), event.AddressAssigned, "since node n2 is not ready")
	w.wantOutcome(w.editNode("n3", func(n *corev1.Node) { n.Labels = map[string]string{corev1.LabelNodeExcludeBalancers: ""} }), event.AddressAssigned, "n3 is excluded")
	w.want("web", "192.0.2.1")

	w.put("rival", http)
	w.editNode("n1", lose)
	w.want("web", "192.0.2.1 NoNode: no node that could serve it is ready")
	w.wantOutcome(w.editNode("n2", revive), event.AddressAssigned, "it is at 192.0.2.2")
	w.want("rival", "PortTaken: port 80/TCP is taken by services/shop/web")
	w.editNode("n1", revive)
	w.wantOutcome(w.settled(w.Delete(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n2"}})), event.AddressAssigned, "it is at 192.0.2.1")
}

func TestThePolicyLocalNeedsAnEndpointOnTheNode(t *testing.T) {
	w := newWorld(t)
	w.put("web", http+", externalTrafficPolicy: Local")
	w.want("web", allNodes+" NoNode: no node has a ready endpoint, which externalTrafficPolicy Local needs")
	w.wantOutcome(w.serveFrom("n1", "n3"), event.AddressAssigned, "node n2 has no ready endpoint")
	w.want("web", "192.0.2.1 198.51.100.3")
}

func TestTheFirstServiceKeepsAPortUntilItLetsGo(t *testing.T) {
	w := newWorld(t)
	w.put("older", "ports: [{port: 81}]")
	w.put("web", http)
	w.put("dns", "ports: [{port: 80, protocol: UDP}]")
	w.want("dns", allNodes)
	w.wantOutcome(w.put("older", "ports: [{name: a, port: 80}, {name: b, port: 81}]"), core.ReasonPortTaken, "taken by services/shop/web")
	w.want("older", "192.0.2.1!80 192.0.2.2!80 198.51.100.3!80 PortTaken: port 80/TCP is taken by services/shop/web")
	if !meta.IsStatusConditionTrue(w.service("older").Status.Conditions, corev1.LoadBalancerPortsError) {
		t.Errorf("its conditions are %v", w.service("older").Status.Conditions)
	}
	quiet := w.View.Seq()
	w.restart()
	w.wantQuiet(quiet)

	w.wantOutcome(w.settled(w.Delete(w.service("web"))), event.AddressAssigned, "")
	w.want("older", allNodes)
	w.put("web", http)
	w.wantOutcome(w.put("older", "type: ClusterIP, "+http), event.AddressWithdrawn, "no longer asks")
	if w.want("web", allNodes); len(w.service("older").Status.Conditions) > 0 {
		t.Error("a ClusterIP Service keeps a balancer's conditions")
	}
}

func TestAllElseThatHasAPortWins(t *testing.T) {
	w := newWorld(t)
	w.put("api", "ports: [{port: 6443}]")
	w.want("api", "PortTaken: port 6443/TCP is taken by the API")
	w.put("high", "ports: [{port: 30080}]")
	w.put("plain", "type: NodePort, ports: [{port: 1, nodePort: 30080}]")
	w.want("high", "PortTaken: port 30080/TCP is taken by a node port of services/shop/plain")

	w.put("web", http)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "edge"}, Spec: corev1.PodSpec{
		NodeName: "n1", Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{HostPort: 80, ContainerPort: 8080}}}},
	}}
	w.wantOutcome(w.settled(w.Put(pod)), event.AddressAssigned, "taken by a host port of pods/shop/edge")
	w.wantOutcome(w.put("external", "type: ClusterIP, externalIPs: [192.0.2.2], "+http), event.AddressAssigned, "an external IP of services/shop/external")
	w.want("web", "198.51.100.3")
	w.wantOutcome(w.editNode("n3", func(n *corev1.Node) { n.Annotations[core.BusyPortsAnnotation] = "22/TCP,80/TCP" }), event.AddressPending, "port 80/TCP is taken")
	w.wantOutcome(w.settled(w.Remove(pod)), event.AddressAssigned, "it is at 192.0.2.1")
}

func TestTheProxyHasAPortWhileAnIngressNeedsIt(t *testing.T) {
	w := newWorld(t)
	w.Put(&networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Name: "wake"}, Spec: networkingv1.IngressClassSpec{Controller: networking.Controller}})
	w.put("web", http)
	ingress := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "site"}, Spec: networkingv1.IngressSpec{IngressClassName: new("nginx")}}
	w.wantQuiet(w.settled(w.Put(ingress)))
	ingress.Spec.IngressClassName = new("wake")
	w.wantOutcome(w.settled(w.Put(ingress)), event.AddressPending, "port 80/TCP is taken by Wake's proxy, for ingresses.networking.k8s.io/shop/site")
	w.wantOutcome(w.settled(w.Delete(ingress)), event.AddressAssigned, "")

	w.config.NoIngress = true
	w.wantQuiet(w.settled(w.Put(ingress)))
}

func TestWithoutAPoolOnlyANodesAddressCanBeAskedFor(t *testing.T) {
	w := newWorld(t)
	w.put("web", http+", loadBalancerIP: 192.0.2.2")
	w.want("web", "192.0.2.2")
	w.put("web", http+", loadBalancerIP: 192.0.2.9")
	w.want("web", "AddressUnavailable: its loadBalancerIP 192.0.2.9 is no node's address, and there is no pool")
}

func TestWhatIsLeftToOtherControllers(t *testing.T) {
	w := newWorld(t)
	quiet := w.put("foreign", http+", loadBalancerClass: example.com/metal")
	served := w.service("foreign")
	served.Name, served.UID, served.Spec.LoadBalancerClass = "served", "", nil
	served.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "203.0.113.1"}}
	w.settled(w.Put(served))
	w.wantQuiet(quiet)

	w.put("web", http+", loadBalancerClass: wake")
	w.want("web", allNodes)
	w.config.Disabled = true
	w.restart()
	w.want("web", "")
	w.want("served", "203.0.113.1")
	w.wantQuiet(w.put("later", http))
}
