package podenv

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// What C libraries read of a resolv.conf. The rest is left out.
const (
	maxNameservers = 3
	maxSearches    = 32
	maxSearchBytes = 2048
)

// ResolvConf is the pod's /etc/resolv.conf: what its dnsPolicy takes from the cluster and from hostFile,
// the host's own, and then its dnsConfig.
func ResolvConf(pod *corev1.Pod, clusterDNS netip.Addr, hostFile []byte) []byte {
	var conf resolvConf
	switch policy := pod.Spec.DNSPolicy; {
	case policy == corev1.DNSNone:
	case policy == corev1.DNSDefault, pod.Spec.HostNetwork && policy != corev1.DNSClusterFirstWithHostNet:
		conf = parseResolvConf(hostFile)
	default:
		inCluster := []string{pod.Namespace + ".svc." + clusterDomain, "svc." + clusterDomain, clusterDomain}
		conf = resolvConf{
			nameservers: []string{clusterDNS.String()},
			searches:    append(inCluster, parseResolvConf(hostFile).searches...),
			options:     []string{"ndots:5"},
		}
	}
	if extra := pod.Spec.DNSConfig; extra != nil {
		conf.nameservers = append(conf.nameservers, extra.Nameservers...)
		conf.searches = append(conf.searches, extra.Searches...)
		for _, option := range extra.Options {
			conf.setOption(strings.TrimSuffix(option.Name+":"+ptr.Deref(option.Value, ""), ":"))
		}
	}
	return conf.format()
}

type resolvConf struct {
	nameservers, searches []string
	options               []string // "name" or "name:value"
}

func parseResolvConf(file []byte) resolvConf {
	var conf resolvConf
	for line := range strings.Lines(string(file)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		switch words[0] {
		case "nameserver":
			conf.nameservers = append(conf.nameservers, words[1])
		case "search":
			conf.searches = nil // the last such line wins
			for _, domain := range words[1:] {
				if domain != "." {
					conf.searches = append(conf.searches, strings.TrimSuffix(domain, "."))
				}
			}
		case "options":
			for _, option := range words[1:] {
				conf.setOption(option)
			}
		}
	}
	return conf
}

// setOption adds an option, in place of any other of the same name.
func (c *resolvConf) setOption(option string) {
	name, _, _ := strings.Cut(option, ":")
	for i, other := range c.options {
		if other == name || strings.HasPrefix(other, name+":") {
			c.options[i] = option
			return
		}
	}
	c.options = append(c.options, option)
}

func (c *resolvConf) format() []byte {
	var file []byte
	searches := firstDistinct(c.searches, maxSearches)
	for len(strings.Join(searches, " ")) > maxSearchBytes {
		searches = searches[:len(searches)-1]
	}
	if len(searches) > 0 {
		file = fmt.Appendf(file, "search %s\n", strings.Join(searches, " "))
	}
	for _, server := range firstDistinct(c.nameservers, maxNameservers) {
		file = fmt.Appendf(file, "nameserver %s\n", server)
	}
	if len(c.options) > 0 {
		file = fmt.Appendf(file, "options %s\n", strings.Join(c.options, " "))
	}
	return file
}

func firstDistinct(words []string, limit int) []string {
	var kept []string
	for _, word := range words {
		if len(kept) < limit && !slices.Contains(kept, word) {
			kept = append(kept, word)
		}
	}
	return kept
}
