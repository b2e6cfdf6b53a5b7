package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"wake/schemas/core"
)

// hostPort is a port of the node that a pod holds. An empty ip means all of the node's addresses.
type hostPort struct {
	ip       string
	protocol corev1.Protocol
	port     int32
}

func (a hostPort) collides(b hostPort) bool {
	return a.port == b.port && a.protocol == b.protocol && (a.ip == b.ip || a.ip == "" || b.ip == "")
}

func hostPorts(p *corev1.Pod) (ports []hostPort) {
	for _, port := range core.HostPorts(p) {
		if port.HostIP == "0.0.0.0" {
			port.HostIP = ""
		}
		ports = append(ports, hostPort{port.HostIP, port.Protocol, port.HostPort})
	}
	return ports
}

func filterPorts(_ *cluster, p *pod) filter {
	if len(p.ports) == 0 {
		return nil
	}
	free := func(n *node) bool {
		return !slices.ContainsFunc(p.ports, func(want hostPort) bool { return slices.ContainsFunc(n.ports, want.collides) })
	}
	return requireRoom(free, "host port in use", "node(s) didn't have free ports for the requested pod ports")
}
