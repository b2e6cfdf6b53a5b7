package clustertest

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/cluster"
	"wake/reactors/assumed"
	"wake/reactors/loop"
)

// UpWithNode is Up, with a node n1 of four CPUs on which pods are taken to start and stop at once.
func UpWithNode(t testing.TB, adjust ...func(*cluster.Options)) *Server {
	s := Up(t, append(adjust, func(o *cluster.Options) { o.StandIns = []loop.Reactor{assumed.New(0)} })...)
	room := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("8Gi"), "pods": resource.MustParse("1000")}
	_, err := s.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}, Status: corev1.NodeStatus{
		Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		t.Fatal(err)
	}
	s.Settle()
	return s
}

// Deployment is one of a single container, named main.
func Deployment(name, image string, replicas int32) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}},
		},
	}}
}

// RolledOut waits until a Deployment has all its pods, from its template, and no other, and returns it.
func (s *Server) RolledOut(namespace, name string) (d *appsv1.Deployment) {
	s.t.Helper()
	s.Until(name+" rolled out", func() bool {
		d = Must(s.AppsV1().Deployments(namespace).Get(s.t.Context(), name, metav1.GetOptions{}))
		pods := Must(s.CoreV1().Pods(namespace).List(s.t.Context(), metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(d.Spec.Selector)}))
		want := *d.Spec.Replicas
		return d.Status.ObservedGeneration == d.Generation && d.Status.UpdatedReplicas == want && d.Status.AvailableReplicas == want &&
			d.Status.Replicas == want && len(pods.Items) == int(want)
	})
	return d
}

// Head is the sequence of the last event.
func (s *Server) Head() string {
	return Must(s.CoreV1().Namespaces().List(s.t.Context(), metav1.ListOptions{Limit: 1})).ResourceVersion
}
