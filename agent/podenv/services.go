package podenv

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
)

// serviceLinks describes the Services of the pod's namespace, unless it opts out. The API's own Service is always
// described, because that is how client libraries find the cluster.
func serviceLinks(v *view.View, pod *corev1.Pod) []corev1.EnvVar {
	var links []corev1.EnvVar
	if api, ok := view.Get(v, core.Services, metav1.NamespaceDefault, "kubernetes"); ok {
		links = describe(api.Object)
	}
	if ptr.Deref(pod.Spec.EnableServiceLinks, true) {
		for service := range view.List(v, core.Services, pod.Namespace) {
			links = append(links, describe(service.Object)...)
		}
	}
	return links
}

// describe gives a Service's NAME_SERVICE_* variables, and the NAME_PORT* ones of Docker's links.
func describe(service *corev1.Service) []corev1.EnvVar {
	ip, ports := service.Spec.ClusterIP, service.Spec.Ports
	if ip == "" || ip == corev1.ClusterIPNone || len(ports) == 0 {
		return nil
	}
	var links []corev1.EnvVar
	add := func(suffix, value string) {
		name := strings.ToUpper(strings.ReplaceAll(service.Name+"_"+suffix, "-", "_"))
		links = append(links, corev1.EnvVar{Name: name, Value: value})
	}
	add("SERVICE_HOST", ip)
	for i, port := range ports {
		number := strconv.Itoa(int(port.Port))
		protocol := strings.ToLower(string(cmp.Or(port.Protocol, corev1.ProtocolTCP)))
		url := protocol + "://" + net.JoinHostPort(ip, number)
		if i == 0 {
			add("SERVICE_PORT", number)
			add("PORT", url)
		}
		if port.Name != "" {
			add("SERVICE_PORT_"+port.Name, number)
		}
		link := "PORT_" + number + "_" + protocol
		add(link, url)
		add(link+"_PROTO", protocol)
		add(link+"_PORT", number)
		add(link+"_ADDR", ip)
	}
	return links
}
