package replicas_test

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"

	"wake/schemas/core"
)

func TestNoAddressIsGivenTwiceAcrossAChangeOfLeader(t *testing.T) {
	t.Parallel()
	const poolSize, burst = 32, 20
	leader, followers := three(t, func(m *machine) { m.options.LoadBalancerPool = []string{"192.0.2.64/27"} }).roles()
	services := followers[0].core().Services("default")

	createAtOnce(t, services, "early", burst)
	leader.stop() // most likely while some still wait
	followers[0].untilServing()
	createAtOnce(t, services, "late", burst)

	until(t, "the pool run out", func() error {
		holders, decided := map[string]string{}, 0
		for _, svc := range get(services.List(t.Context(), metav1.ListOptions{})).Items {
			if core.Balancing(&svc) != "" {
				decided++
			}
			for _, ingress := range svc.Status.LoadBalancer.Ingress {
				if other, twice := holders[ingress.IP]; twice {
					t.Fatalf("both %s and %s have %s", other, svc.Name, ingress.IP)
				}
				holders[ingress.IP] = svc.Name
			}
		}
		if decided < 2*burst || len(holders) != poolSize {
			return fmt.Errorf("%d Services have a status, and %d an address", decided, len(holders))
		}
		return nil
	})
}

func createAtOnce(t *testing.T, services typed.ServiceInterface, prefix string, count int) {
	t.Helper()
	var creations errgroup.Group
	for i := range count {
		creations.Go(func() error {
			_, err := services.Create(t.Context(), &corev1.Service{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(prefix, i)},
				Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}},
			}, metav1.CreateOptions{})
			return err
		})
	}
	if err := creations.Wait(); err != nil {
		t.Fatal(err)
	}
}
