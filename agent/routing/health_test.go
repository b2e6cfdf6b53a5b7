package routing

import (
	"errors"
	"net/http"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestALoadBalancerLearnsWhetherThisNodeHasAnEndpoint(t *testing.T) {
	status := func(t *testing.T) (int, error) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1:30090/healthz", nil)
		must(t, err)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, err
		}
		return response.StatusCode, response.Body.Close()
	}
	onEachNode(t, func(t *testing.T, n *node) {
		svc := service("web", clusterIP, "TCP")
		svc.Spec.ExternalTrafficPolicy, svc.Spec.HealthCheckNodePort = corev1.ServiceExternalTrafficPolicyLocal, 30090
		for endpoint, want := range map[string]int{"10.244.0.2": 200, "10.244.0.2 draining": 503, "10.244.1.2 remote": 503} {
			n.put(svc, slice(svc, endpoint))
			if got, err := status(t); got != want {
				t.Errorf("with %s: got %d (%v), want %d", endpoint, got, err, want)
			}
		}
		n.remove(svc)
		if _, err := status(t); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("with the Service gone: got %v, want a refusal", err)
		}
	})
}
