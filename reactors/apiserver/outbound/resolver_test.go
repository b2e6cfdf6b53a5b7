package outbound_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/apiserver/outbound"
	"wake/reactors/loop/looptest"
)

func TestAServiceLeadsToAReadyEndpointOfThatPort(t *testing.T) {
	w := looptest.New(t)
	w.Put(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "hook"}, Spec: corev1.ServiceSpec{
		Ports: []corev1.ServicePort{{Name: "metrics", Port: 80}, {Name: "tls", Port: 443}},
	}})
	w.Put(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "away"}, Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeExternalName, ExternalName: "hooks.example.com",
	}})
	w.Put(&discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: "a", Name: "hook-1", Labels: map[string]string{discoveryv1.LabelServiceName: "hook"}},
		AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Name: new("tls"), Port: new(int32(9443))}},
		Endpoints: []discoveryv1.Endpoint{
			{Addresses: []string{"10.244.0.2"}, Conditions: discoveryv1.EndpointConditions{Ready: new(false)}},
			{Addresses: []string{"10.244.0.3"}},
		},
	})
	resolver := outbound.Resolver(func() *view.View { return w.View })
	for _, c := range []struct {
		name string
		port int32
		want string
	}{
		{"hook", 443, "https://10.244.0.3:9443"},
		{"hook", 80, `no endpoints available for service "hook"`},
		{"hook", 1, `service "hook" has no TCP port 1`},
		{"away", 8443, "https://hooks.example.com:8443"},
		{"none", 443, `service "none" not found`},
	} {
		for range 20 {
			u, err := resolver.ResolveEndpoint("a", c.name, c.port)
			got := fmt.Sprint(err)
			if err == nil {
				got = u.String()
			}
			if got != c.want {
				t.Fatalf("%s:%d: got %s, want %s", c.name, c.port, got, c.want)
			}
		}
	}
}
