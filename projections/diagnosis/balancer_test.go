package diagnosis_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/core"
)

func TestALoadBalancerWithoutAnAddress(t *testing.T) {
	w := newWorld(t)
	w.deploy(container(func(c *corev1.Container) { c.Ports = []corev1.ContainerPort{{ContainerPort: 80}} }))
	w.show(running(true))
	s := &corev1.Service{ObjectMeta: meta("web"), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeLoadBalancer, Selector: labels, Ports: []corev1.ServicePort{{Port: 80}},
	}}
	want := func(pattern string) {
		t.Helper()
		w.Put(s)
		w.want(core.Services.SubjectOf(s), pattern)
	}
	want(`waiting Address x1: it has no address, .*--disable load-balancer.*`)
	s.Spec.LoadBalancerClass = new("example.com/metal")
	want(`stuck Address x1: it has no address, since its loadBalancerClass example.com/metal is for another controller.*`)
	s.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.1"}}
	want(``)

	s.Spec.LoadBalancerClass = nil
	s.Status.Conditions = []metav1.Condition{{Type: core.BalancerReady, Status: metav1.ConditionFalse, Reason: core.ReasonPortTaken, Message: "port 80/TCP is taken"}}
	want(`stuck Address x1: port 80/TCP is taken => free the port.*`)
	s.Status.LoadBalancer.Ingress = nil
	want(`stuck Address x1: it has no address, since port 80/TCP is taken => .*`)
	s.Status.Conditions[0].Status = metav1.ConditionTrue
	want(``)
}
