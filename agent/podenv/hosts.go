package podenv

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

const (
	clusterDomain = "cluster.local"
	// maxHostname is the kernel's limit, in bytes.
	maxHostname = 64
)

// Hostname is the name to set in the pod's UTS namespace.
func Hostname(pod *corev1.Pod) (string, error) {
	short, full := hostnames(pod)
	if full == "" || !ptr.Deref(pod.Spec.SetHostnameAsFQDN, false) {
		return short, nil
	}
	if len(full) > maxHostname {
		return "", fmt.Errorf("FQDN %s is too long (%d characters, and a host name may have %d); shorten it or unset setHostnameAsFQDN",
			full, len(full), maxHostname)
	}
	return full, nil
}

// hostnames gives the pod's own name and, if it has a subdomain, its fully qualified one.
func hostnames(pod *corev1.Pod) (short, full string) {
	if pod.Spec.HostnameOverride != nil {
		return *pod.Spec.HostnameOverride, ""
	}
	short = cmp.Or(pod.Spec.Hostname, pod.Name)
	if len(short) > validation.DNS1123LabelMaxLength {
		short = strings.TrimRight(short[:validation.DNS1123LabelMaxLength], "-.")
	}
	if pod.Spec.Subdomain != "" {
		full = strings.Join([]string{short, pod.Spec.Subdomain, pod.Namespace, "svc", clusterDomain}, ".")
	}
	return short, full
}

const wellKnownHosts = `127.0.0.1	localhost
::1	localhost ip6-localhost ip6-loopback
fe00::0	ip6-localnet
fe00::0	ip6-mcastprefix
fe00::1	ip6-allnodes
fe00::2	ip6-allrouters
`

// Hosts is the pod's /etc/hosts. Only a pod on the host's network inherits hostFile, the host's own.
// The comment lines are Kubernetes', since scripts look for them.
func Hosts(pod *corev1.Pod, hostFile []byte) []byte {
	var file []byte
	if pod.Spec.HostNetwork {
		file = append([]byte("# Kubernetes-managed hosts file (host network).\n"), hostFile...)
	} else {
		file = []byte("# Kubernetes-managed hosts file.\n" + wellKnownHosts)
		names, full := hostnames(pod)
		if full != "" {
			names = full + "\t" + names
		}
		for _, address := range pod.Status.PodIPs {
			file = fmt.Appendf(file, "%s\t%s\n", address.IP, names)
		}
	}
	if len(pod.Spec.HostAliases) > 0 {
		file = append(file, "\n# Entries added by HostAliases.\n"...)
	}
	for _, alias := range pod.Spec.HostAliases {
		file = fmt.Appendf(file, "%s\t%s\n", alias.IP, strings.Join(alias.Hostnames, "\t"))
	}
	return file
}
