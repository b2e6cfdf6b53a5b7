package peers

import (
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop/looptest"
)

func TestWhichNodesAreRoutedTo(t *testing.T) {
	c := Config{
		Name: "n1", IP: netip.MustParseAddr("192.0.2.1"),
		NodeCIDR: netip.MustParsePrefix("10.244.0.0/24"), PodCIDR: netip.MustParsePrefix("10.244.0.0/16"),
	}
	for _, test := range []struct {
		address, pods string
		want          int
	}{
		{"192.0.2.2", "10.244.1.0/24", 1},
		{"192.0.2.2", "", 0},
		{"192.0.2.2", "0.0.0.0/0", 0},
		{"192.0.2.2", "198.51.100.0/24", 0},
		{"192.0.2.2", "10.244.0.128/25", 0},
		{"192.0.2.2", "10.244.1.255/32", 0},
		{"192.0.2.2", "fd00::/64", 0},
		{"192.0.2.1", "10.244.1.0/24", 0},
		{"127.0.0.1", "10.244.1.0/24", 0},
		{"10.244.2.7", "10.244.1.0/24", 0},
		{"2001:db8::2", "10.244.1.0/24", 0},
		{"192.0.2.2 -j ACCEPT", "10.244.1.0/24", 0},
	} {
		w := looptest.New(t)
		w.Put(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "n2"}, Spec: corev1.NodeSpec{PodCIDR: test.pods},
			Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: test.address}}},
		})
		if got := c.peersOf(w.View); len(got) != test.want {
			t.Errorf("a Node at %q with %q gives %v", test.address, test.pods, got)
		}
	}
}
