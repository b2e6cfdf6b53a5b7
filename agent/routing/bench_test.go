package routing

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/projections/view"
)

// BenchmarkOneEndpoint times the replacement of one endpoint, from the view to the kernel, among Services that have two each.
// They are all on this node, as in a cluster of one, or all on others, as nearly all are in a large one.
func BenchmarkOneEndpoint(b *testing.B) {
	for _, c := range []struct {
		size  int
		where string
	}{{500, " local"}, {5000, " local"}, {500, " remote"}, {5000, " remote"}} {
		b.Run(fmt.Sprint("services=", c.size, c.where), func(b *testing.B) {
			t := &table{site: here, services: map[types.NamespacedName]ruleset{}, health: healthChecks{}}
			sync := func(v *view.View, changed ...types.NamespacedName) {
				if err := t.sync(b.Context(), v, sets.New(changed...)); err != nil {
					b.Fatal(err)
				}
			}
			v := view.Empty()
			var svc *corev1.Service
			for i := range c.size {
				host := fmt.Sprint(1+i/250, ".", 1+i%250)
				svc = service(fmt.Sprint("s", i), "10.96."+host, corev1.ProtocolTCP)
				svc.Spec.Ports[0].NodePort = 0
				v, _ = put(v, svc, slice(svc, "10.244."+host+c.where, "10.245."+host+c.where))
			}
			sync(v)
			for i := 0; b.Loop(); i++ {
				v, _ = put(v, slice(svc, "10.244.200.1"+c.where, fmt.Sprint("10.244.201.", 1+i%250, c.where)))
				sync(v, types.NamespacedName{Namespace: svc.Namespace, Name: svc.Name})
			}
		})
	}
}
