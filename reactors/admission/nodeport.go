package admission

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/core"
)

const (
	firstNodePort = 30000
	lastNodePort  = 32767
	// fewNodePorts is how many ports, from the first, Kubernetes documents as the ones that it avoids.
	fewNodePorts = 86
)

func (a allocation) nodePorts() field.ErrorList {
	spec := &a.svc.Spec
	balanced := spec.Type == corev1.ServiceTypeLoadBalancer
	if !balanced && spec.Type != corev1.ServiceTypeNodePort {
		return nil
	}
	automatic := !balanced || spec.AllocateLoadBalancerNodePorts == nil || *spec.AllocateLoadBalancerNodePorts
	var errs field.ErrorList
	for i := range spec.Ports {
		port := &spec.Ports[i]
		if port.NodePort == 0 && !automatic {
			continue
		}
		if port.NodePort == 0 {
			port.NodePort = sharedNodePort(spec.Ports, port.Port)
		}
		errs = append(errs, a.nodePort(&port.NodePort, specPath.Child("ports").Index(i).Child("nodePort"))...)
	}
	if balanced && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		path := specPath.Child("healthCheckNodePort")
		if a.forwards(spec.HealthCheckNodePort) {
			return append(errs, field.Invalid(path, spec.HealthCheckNodePort, "provided port is already allocated"))
		}
		errs = append(errs, a.nodePort(&spec.HealthCheckNodePort, path)...)
	}
	return errs
}

// sharedNodePort is the node port that the same port number has for another protocol, or 0.
func sharedNodePort(ports []corev1.ServicePort, number int32) int32 {
	for _, port := range ports {
		if port.Port == number && port.NodePort != 0 {
			return port.NodePort
		}
	}
	return 0
}

// forwards reports whether one of the Service's ports has this node port.
func (a allocation) forwards(nodePort int32) bool {
	return nodePort != 0 && slices.ContainsFunc(a.svc.Spec.Ports, func(p corev1.ServicePort) bool { return p.NodePort == nodePort })
}

// nodePort checks a port that is set, and chooses one that is not.
func (a allocation) nodePort(port *int32, path *field.Path) field.ErrorList {
	switch {
	case *port == 0:
		if *port = a.freeNodePort(); *port == 0 {
			return field.ErrorList{field.Forbidden(path, "every node port is taken; delete a Service")}
		}
	case *port < firstNodePort || *port > lastNodePort:
		return field.ErrorList{field.Invalid(path, *port,
			fmt.Sprintf("provided port is not in the valid range. The range of valid ports is %d-%d", firstNodePort, lastNodePort))}
	case !a.available(core.NodePortClaim(*port)):
		return field.ErrorList{field.Invalid(path, *port, "provided port is already allocated")}
	}
	return nil
}

// freeNodePort gives 0 if there is none.
func (a allocation) freeNodePort() (port int32) {
	_, ok := a.pick(lastNodePort-firstNodePort+1, fewNodePorts, func(offset int) bool {
		port = firstNodePort + int32(offset)
		return !a.forwards(port) && port != a.svc.Spec.HealthCheckNodePort && a.available(core.NodePortClaim(port))
	})
	if !ok {
		return 0
	}
	return port
}
