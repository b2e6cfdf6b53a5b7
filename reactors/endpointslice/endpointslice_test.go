package endpointslice_test

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/view"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/kind"
)

func TestWhatAServiceLists(t *testing.T) {
	type objects = []kind.Object
	byName := target(intstr.FromString("http"))
	sidecar := func(p *corev1.Pod) {
		ports := []corev1.ContainerPort{{Name: "http", ContainerPort: 83}}
		p.Spec.InitContainers = []corev1.Container{{Name: "s", RestartPolicy: new(corev1.ContainerRestartPolicyAlways), Ports: ports}}
	}
	for name, tc := range map[string]struct {
		cluster objects
		want    string
	}{
		"no pods":              {objects{service()}, "[:]"},
		"ready and not":        {objects{pod(1), pod(2, unready), service()}, "[8080: p1 p2?]"},
		"published anyway":     {objects{pod(1, unready), service(publishing)}, "[8080: p1]"},
		"none that can answer": {objects{pod(1, unstarted), pod(2, finished), pod(3, unlabelled), service()}, "[:]"},
		"another namespace":    {objects{pod(1, func(p *corev1.Pod) { p.Namespace = "other" }), service()}, "[:]"},
		"a missing node":       {objects{pod(1, func(p *corev1.Pod) { p.Spec.NodeName = "n2" }), service()}, "[:]"},
		"named ports": {
			objects{pod(1, listening(81)), pod(2, listening(82)), pod(3, listening(81)), pod(4), pod(5, sidecar), service(byName)},
			"[81: p1 p3] [82: p2] [83: p5] [: p4]",
		},
		"headless, without ports": {objects{pod(1), service(func(s *corev1.Service) { s.Spec.ClusterIP, s.Spec.Ports = "None", nil })}, "[: p1]"},
		"no selector":             {objects{pod(1), service(func(s *corev1.Service) { s.Spec.Selector = nil })}, ""},
		"ExternalName":            {objects{pod(1), service(func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeExternalName })}, ""},
	} {
		w := settled(t, tc.cluster...)
		if got := listing(w); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
		for _, slice := range allSlices(w) {
			if errs := discovery.EndpointSlices.Validate(slice); len(errs) > 0 {
				t.Errorf("%s: %v", name, errs)
			}
		}
	}
}

func TestASliceDescribesItsServiceAndPods(t *testing.T) {
	hello := service(func(s *corev1.Service) {
		s.UID, s.Labels = "hello", map[string]string{"team": "a", discoveryv1.LabelServiceName: "forged"}
		s.Spec.ClusterIP, s.Spec.TrafficDistribution = "None", new(corev1.ServiceTrafficDistributionPreferSameNode)
	})
	w := settled(t, hello, pod(1, func(p *corev1.Pod) { p.UID, p.Spec.Hostname, p.Spec.Subdomain = "p1", "first", "hello" }))

	slice := allSlices(w)[0]
	labels := map[string]string{
		"team": "a", "kubernetes.io/service-name": "hello", "service.kubernetes.io/headless": "",
		"endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io",
	}
	if !maps.Equal(slice.Labels, labels) || !metav1.IsControlledBy(slice, hello) {
		t.Errorf("labels %v, owners %v", slice.Labels, slice.OwnerReferences)
	}
	want := discoveryv1.Endpoint{
		Addresses: []string{"10.244.0.1"}, Hostname: new("first"), NodeName: new("n1"), Zone: new("a"),
		Conditions: discoveryv1.EndpointConditions{Ready: new(true), Serving: new(true), Terminating: new(false)},
		TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: "default", Name: "p1", UID: "p1"},
		Hints:      &discoveryv1.EndpointHints{ForZones: []discoveryv1.ForZone{{Name: "a"}}, ForNodes: []discoveryv1.ForNode{{Name: "n1"}}},
	}
	if !reflect.DeepEqual(slice.Endpoints[0], want) {
		t.Errorf("got %v", &slice.Endpoints[0])
	}
}

func TestALargeServiceIsSplitAndRewrittenSparingly(t *testing.T) {
	w := settled(t)
	for n := range 250 {
		w.Put(pod(n))
	}
	for _, step := range []struct {
		change func()
		writes int
		sizes  []int
	}{
		{func() { w.Put(service()) }, 3, []int{50, 100, 100}},
		{func() { w.Put(pod(7, unready)) }, 1, []int{50, 100, 100}},
		{func() { w.Remove(pod(1)) }, 1, []int{50, 99, 100}},
		{func() { w.Put(pod(300)) }, 1, []int{50, 100, 100}},
		{func() { w.Put(pod(7, unready, annotated)) }, 0, []int{50, 100, 100}},
		{func() { w.Put(service(target(intstr.FromInt32(81)))) }, 3, []int{50, 100, 100}},
		{func() { w.Put(service(func(s *corev1.Service) { s.Spec.Selector["app"] = "none" })) }, 3, []int{0}},
	} {
		step.change()
		got := len(writes(w))
		var sizes []int
		for _, slice := range allSlices(w) {
			sizes = append(sizes, len(slice.Endpoints))
		}
		if slices.Sort(sizes); got != step.writes || !slices.Equal(sizes, step.sizes) {
			t.Fatalf("%d writes left %v, want %d and %v", got, sizes, step.writes, step.sizes)
		}
	}
}

func TestOnlyItsOwnSlicesAreTouched(t *testing.T) {
	handMade := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: "default", Name: "mine", Labels: map[string]string{discoveryv1.LabelServiceName: "hello"}},
		AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Port: new(int32(9))}},
	}
	w := settled(t, handMade, pod(1), service())
	w.Remove(service())
	w.Put(service())
	if w.Settle(); listing(w) != "[8080: p1] [9:]" {
		t.Errorf("for a new Service of the same name: %s", listing(w))
	}
	w.Put(service(func(s *corev1.Service) { s.Spec.Selector = nil }))
	if w.Settle(); listing(w) != "[9:]" {
		t.Errorf("without a selector: %s", listing(w))
	}
}

func TestWhatIsBeingDeletedGetsNoNewSlice(t *testing.T) {
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	held := service(func(s *corev1.Service) { s.Finalizers = []string{metav1.FinalizerDeleteDependents} })
	for _, deleted := range []kind.Object{ns, held} {
		w := settled(t, ns, pod(1), held)
		w.Delete(deleted)
		w.Delete(allSlices(w)[0])
		if w.Settle(); listing(w) != "" {
			t.Errorf("while a %T is deleted: %s", deleted, listing(w))
		}
	}
}

// However changes and decisions interleave, the slices end up listing what a fresh start would, and none is left empty.
func TestSlicesConvergeFromAnyHistory(t *testing.T) {
	variants := []func(*corev1.Pod){unready, unstarted, unlabelled, annotated, func(*corev1.Pod) {}}
	ports := []intstr.IntOrString{intstr.FromString("http"), intstr.FromInt32(81), intstr.FromInt32(82)}
	for seed := range uint64(30) {
		random, w := rand.New(rand.NewPCG(seed, 0)), settled(t, service())
		for range 60 {
			n := random.IntN(6)
			switch _, exists := view.Get(w.View, core.Pods, "default", pod(n).Name); {
			case random.IntN(3) == 0 && w.Due() > 0:
				w.Step(0)
			case random.IntN(6) == 0:
				w.Put(service(target(ports[n%3]), func(s *corev1.Service) { s.Labels = map[string]string{"n": pod(n).Name} }))
			case random.IntN(12) == 0 && len(allSlices(w)) > 0:
				w.Delete(allSlices(w)[0])
			case random.IntN(4) == 0 && exists:
				w.Remove(pod(n))
			default:
				w.Put(pod(n, listening(int32(81+n%2)), variants[random.IntN(len(variants))]))
			}
		}
		w.Settle()
		fresh := settled(t)
		for entry := range w.View.All() {
			if entry.Kind != discovery.EndpointSlices.Kind {
				fresh.Put(entry.Object)
			}
		}
		if fresh.Settle(); !reflect.DeepEqual(byPod(w), byPod(fresh)) || strings.Contains(listing(w), ":]") && listing(w) != "[:]" {
			t.Fatalf("seed %d: got %s, want %s", seed, listing(w), listing(fresh))
		}
	}
}

func byPod(w *looptest.World) map[string][]any {
	listed := map[string][]any{}
	for _, slice := range allSlices(w) {
		for _, e := range slice.Endpoints {
			listed[e.TargetRef.Name] = append(listed[e.TargetRef.Name], e, slice.Ports, slice.Labels)
		}
	}
	return listed
}
