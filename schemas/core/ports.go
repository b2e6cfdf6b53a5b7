package core

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// Port is a number and its protocol, as in 80/TCP.
type Port string

// PortOf names a port.
func PortOf(number int32, protocol corev1.Protocol) Port {
	return Port(fmt.Sprintf("%d/%s", number, protocol))
}

// HostPorts lists the ports of its node that a pod asks for, in the containers that run for as long as it does.
func HostPorts(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	add := func(c *corev1.Container) {
		for _, port := range c.Ports {
			if port.HostPort != 0 {
				ports = append(ports, port)
			}
		}
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; IsSidecar(c) {
			add(c)
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	return ports
}

// HoldsHostPort is the term under which a view finds the pods that have that port of their node.
func HoldsHostPort(port Port) string { return "host-port/" + string(port) }

func hostPortIndexes(pod *corev1.Pod) (terms []string) {
	if pod.Spec.NodeName == "" || PodFinished(pod) {
		return nil
	}
	for _, port := range HostPorts(pod) {
		terms = append(terms, HoldsHostPort(PortOf(port.HostPort, port.Protocol)))
	}
	return terms
}
