package endpointslice_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/view"
	"wake/reactors/endpointslice"
	"wake/reactors/loop/looptest"
	"wake/schemas/discovery"
	"wake/schemas/event"
	"wake/schemas/kind"
)

func node(zone string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1", Labels: map[string]string{corev1.LabelTopologyZone: zone}}}
}

// settled is a cluster with the node n1 and these objects.
func settled(t *testing.T, objects ...kind.Object) *looptest.World {
	w := looptest.New(t, endpointslice.New())
	w.Put(node("a"))
	for _, obj := range objects {
		w.Put(obj)
	}
	w.Settle()
	return w
}

func edited[T any](obj T, edits []func(T)) T {
	for _, edit := range edits {
		edit(obj)
	}
	return obj
}

// service is hello, which sends port 80 to port 8080 of the pods labelled app=hello.
func service(edits ...func(*corev1.Service)) *corev1.Service {
	return edited(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "hello"},
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{"app": "hello"},
			Ports:    []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(8080)}},
		},
	}, edits)
}

func target(port intstr.IntOrString) func(*corev1.Service) {
	return func(s *corev1.Service) { s.Spec.Ports[0].TargetPort = port }
}

func publishing(s *corev1.Service) { s.Spec.PublishNotReadyAddresses = true }

// pod is p<n>, ready at 10.244.0.<n>.
func pod(n int, edits ...func(*corev1.Pod)) *corev1.Pod {
	ip := fmt.Sprintf("10.244.%d.%d", n/256, n%256)
	return edited(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("p", n), Labels: map[string]string{"app": "hello"}},
		Spec:       corev1.PodSpec{NodeName: "n1", Containers: []corev1.Container{{Name: "app"}}},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, PodIP: ip, PodIPs: []corev1.PodIP{{IP: ip}},
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}, edits)
}

func unready(p *corev1.Pod)    { p.Status.Conditions = nil }
func unstarted(p *corev1.Pod)  { p.Status = corev1.PodStatus{Phase: corev1.PodPending} }
func finished(p *corev1.Pod)   { p.Status.Phase = corev1.PodFailed }
func unlabelled(p *corev1.Pod) { p.Labels = nil }
func annotated(p *corev1.Pod)  { p.Annotations = map[string]string{"a": "b"} }

func listening(port int32) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: port}}
	}
}

func allSlices(w *looptest.World) (all []*discoveryv1.EndpointSlice) {
	for slice := range view.List(w.View, discovery.EndpointSlices, "") {
		all = append(all, slice.Object.DeepCopy())
	}
	return all
}

// listing shows each slice as [ports: pods]. A pod has a ? if it is not ready, and a ! if it is terminating.
func listing(w *looptest.World) string {
	var lines []string
	for _, slice := range allSlices(w) {
		line := "["
		for _, port := range slice.Ports {
			line += fmt.Sprint(*port.Port)
		}
		line += ":"
		for _, e := range slice.Endpoints {
			line += " " + e.TargetRef.Name
			if !*e.Conditions.Ready {
				line += "?"
			}
			if *e.Conditions.Terminating {
				line += "!"
			}
		}
		lines = append(lines, line+"]")
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

// writes settles the cluster, and gives the events that it took.
func writes(w *looptest.World) []*event.Event {
	before := w.View.Seq()
	w.Settle()
	return w.Since(before)
}
