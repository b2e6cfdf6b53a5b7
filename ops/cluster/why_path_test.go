package cluster_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/client"
	"wake/schemas/report"
)

func TestWhyFollowsARequestNowAndInThePast(t *testing.T) {
	s, ctx := up(t), t.Context()
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}}
	}
	for _, name := range []string{"web", "client"} {
		spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "web", Ports: []corev1.ContainerPort{{ContainerPort: 80}}}}}
		get(s.CoreV1().Pods("default").Create(ctx, &corev1.Pod{ObjectMeta: named(name), Spec: spec}, metav1.CreateOptions{}))
	}
	get(s.CoreV1().Services("default").Create(ctx, &corev1.Service{
		ObjectMeta: named("web"), Spec: corev1.ServiceSpec{Selector: named("web").Labels, Ports: []corev1.ServicePort{{Port: 80}}},
	}, metav1.CreateOptions{}))
	get(s.NetworkingV1().Ingresses("default").Create(ctx, &networkingv1.Ingress{ObjectMeta: named("shop"), Spec: networkingv1.IngressSpec{
		DefaultBackend: &networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: "web", Port: networkingv1.ServiceBackendPort{Number: 80}}},
	}}, metav1.CreateOptions{}))
	s.Settle()
	closed := get(s.NetworkingV1().NetworkPolicies("default").Create(ctx, &networkingv1.NetworkPolicy{ObjectMeta: named("closed")}, metav1.CreateOptions{}))
	if err := errors.Join(s.NetworkingV1().NetworkPolicies("default").Delete(ctx, "closed", metav1.DeleteOptions{}),
		s.CoreV1().Services("default").Delete(ctx, "web", metav1.DeleteOptions{})); err != nil {
		t.Fatal(err)
	}

	s.wantWhy("", "ingress/shop", "is stuck (Backend)", "BROKEN", "deleted service/web")
	admin := s.Client("", "")
	then := get(admin.WhyWith(ctx, client.WhyQuery{Target: "service/web", At: closed.ResourceVersion, From: "default/client"}))
	last := then.Path[len(then.Path)-1]
	if then.Turn != report.TurnMade || then.At.Seq.String() != closed.ResourceVersion || last.Subject.Name != "closed" || last.Severity != report.SeverityStuck {
		t.Errorf("while the policy was there, the answer is %+v", then)
	}
	for _, q := range []client.WhyQuery{{Target: "service/web", From: "nobody"}, {Target: "ingress/shop", From: "client"}, {Target: "ingress/shop", At: "99999"}} {
		if _, err := admin.WhyWith(ctx, q); !apierrors.IsBadRequest(err) {
			t.Errorf("%+v: got %v, want a BadRequest", q, err)
		}
	}
}
