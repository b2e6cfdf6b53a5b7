package routing

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/isolate"
	"wake/schemas/core"
)

func TestALoadBalancerTakesNoPortFromTheNode(t *testing.T) {
	onEachNode(t, func(t *testing.T, n *node) {
		server := n.pod("server")
		isolate.Host.Serve(t, "sshd", ":22")
		isolate.Host.Serve(t, "private", "127.0.0.1:80")
		n.outside.Serve(t, "neighbour", ":80")
		svc := service("web", clusterIP, "TCP", "UDP")
		svc.Spec.Type = corev1.ServiceTypeLoadBalancer
		svc.Spec.Ports = append(svc.Spec.Ports,
			corev1.ServicePort{Name: "ssh", Protocol: "TCP", Port: 22}, corev1.ServicePort{Name: "ssh-udp", Protocol: "UDP", Port: 22})
		svc.Status.Conditions = []metav1.Condition{{Type: core.BalancerReady}}
		svc.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: isolate.HostIP}, {IP: isolate.NeighbourIP}}
		n.put(svc, slice(svc, server.ip))
		for _, protocol := range []string{"tcp", "udp"} {
			n.outside.WantReply(t, protocol, isolate.HostIP+":80", "server", gateway)
			n.outside.WantReply(t, protocol, isolate.HostIP+":22", "sshd", isolate.NeighbourIP)
			isolate.Host.WantReply(t, protocol, isolate.NeighbourIP+":80", "neighbour", isolate.HostIP)
		}

		svc.Status.LoadBalancer.Ingress[0].Ports = []corev1.PortStatus{{Port: 80, Protocol: "TCP", Error: new("wake/PortTaken")}}
		n.put(svc)
		if reply, err := n.outside.Call("tcp", isolate.HostIP+":80"); err == nil {
			t.Errorf("%s answers on a port that is taken", reply.Name)
		}
	})
}
