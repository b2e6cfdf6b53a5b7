package cluster

import (
	"strings"
	"testing"
)

func TestAPoolMustBeClearOfWhatTheClusterUses(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.9-192.0.2.8": "ends before it starts",
		"10.244.3.1":          "overlaps --pod-cidr",
		"10.95.0.1-10.97.0.1": "overlaps --service-cidr",
		"192.0.2.0/28":        "has this machine's own address",
	} {
		_, err := resolved(t, func(o *Options) { o.AdvertiseAddress, o.LoadBalancerPool = "192.0.2.1", []string{text} })
		if err == nil || !strings.HasPrefix(err.Error(), "--load-balancer-pool: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
