package sandbox

import (
	"fmt"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// safeSysctls are those that cannot reach beyond the pod, with the namespace that confines each.
var safeSysctls = map[string]namespace{
	"kernel.shm_rmid_forced":              ipc,
	"net.ipv4.ip_local_port_range":        network,
	"net.ipv4.ip_local_reserved_ports":    network,
	"net.ipv4.ip_unprivileged_port_start": network,
	"net.ipv4.ping_group_range":           network,
	"net.ipv4.tcp_fin_timeout":            network,
	"net.ipv4.tcp_keepalive_intvl":        network,
	"net.ipv4.tcp_keepalive_probes":       network,
	"net.ipv4.tcp_keepalive_time":         network,
	"net.ipv4.tcp_rmem":                   network,
	"net.ipv4.tcp_syncookies":             network,
	"net.ipv4.tcp_wmem":                   network,
}

func sysctlsOf(pod *corev1.Pod) []corev1.Sysctl {
	if pod.Spec.SecurityContext == nil {
		return nil
	}
	return pod.Spec.SecurityContext.Sysctls
}

// CheckSysctls refuses a pod whose sysctls could affect the host or other pods.
func CheckSysctls(pod *corev1.Pod) error {
	for _, sysctl := range sysctlsOf(pod) {
		ns, safe := safeSysctls[strings.ReplaceAll(sysctl.Name, "/", ".")]
		if !safe {
			return fmt.Errorf("forbidden sysctl: %q not allowlisted", sysctl.Name)
		}
		if !slices.Contains(namespacesOf(pod), ns) {
			return fmt.Errorf("forbidden sysctl: %q belongs to the %s namespace, which the pod shares with the host", sysctl.Name, ns.oci)
		}
	}
	return nil
}

// setSysctls acts on the namespaces of the calling thread.
func setSysctls(pod *corev1.Pod) error {
	if err := CheckSysctls(pod); err != nil {
		return err
	}
	for _, sysctl := range sysctlsOf(pod) {
		if err := os.WriteFile("/proc/sys/"+strings.ReplaceAll(sysctl.Name, ".", "/"), []byte(sysctl.Value), 0); err != nil {
			return fmt.Errorf("setting sysctl %s to %q: %w", sysctl.Name, sysctl.Value, err)
		}
	}
	return nil
}
