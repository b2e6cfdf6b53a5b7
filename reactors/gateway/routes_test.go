package gateway_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/networking"
)

func TestEveryNodeIsSentOnlyTheCertificatesOfServedIngresses(t *testing.T) {
	certificate := func(name string) loop.Change {
		return loop.Create(core.Secrets, &corev1.Secret{ObjectMeta: named(name), Type: corev1.SecretTypeTLS})
	}
	ingress := func(class string, secrets ...string) loop.Change {
		in := &networkingv1.Ingress{ObjectMeta: named(class), Spec: networkingv1.IngressSpec{IngressClassName: &class}}
		for _, name := range secrets {
			in.Spec.TLS = append(in.Spec.TLS, networkingv1.IngressTLS{SecretName: name})
		}
		return loop.Create(networking.Ingresses, in)
	}
	class := &networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Name: "ours", UID: "ours"}, Spec: networkingv1.IngressClassSpec{Controller: networking.Controller}}
	const classOurs, ours, theirs = "ingressclasses.networking.k8s.io/ours", "ingresses.networking.k8s.io/a/ours", "ingresses.networking.k8s.io/a/theirs"

	c := start(t)
	c.do(certificate("served"), certificate("foreign"), certificate("unnamed"), secret("password", "1"), loop.Create(networking.IngressClasses, class))
	l := c.connect("n1")
	c.do(ingress("ours", "served", "password", "late"), ingress("theirs", "foreign"))
	sees(t, l, classOurs, ours, theirs, "secrets/a/served")
	c.do(certificate("late"))
	sees(t, l, classOurs, ours, theirs, "secrets/a/late", "secrets/a/served")
	sees(t, c.connect("n2"), classOurs, ours, theirs, "secrets/a/late", "secrets/a/served")
	c.do(loop.Delete(networking.IngressClasses.Kind, c.View().Lookup(networking.IngressClasses.SubjectOf(class)).Object))
	sees(t, l, ours, theirs)
}
