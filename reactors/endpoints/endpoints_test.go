package endpoints

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/endpointslice"
	"wake/reactors/garbage"
	"wake/reactors/loop/looptest"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/discovery"
)

var web = metav1.ObjectMeta{Namespace: "a", Name: "web"}

type world struct {
	*looptest.World
	t *testing.T
}

func newWorld(t *testing.T) world {
	w := world{looptest.New(t, endpointslice.New(), New(), Mirror(), garbage.New(schemas.Builtin)), t}
	w.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}})
	return w
}

func service(selector map[string]string) *corev1.Service {
	return &corev1.Service{ObjectMeta: web, Spec: corev1.ServiceSpec{Selector: selector, Ports: []corev1.ServicePort{{Port: 80}}}}
}

func (w world) pod(n int, ready bool) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: fmt.Sprint("p", n), Labels: map[string]string{"app": "web"}}}
	p.Status.PodIP = fmt.Sprintf("10.0.%d.%d", n/250, n%250)
	w.Put(p)
	w.SetReady(p, ready)
	return p
}

func (w world) endpoints() *corev1.Endpoints {
	w.Settle()
	e, _ := view.Get(w.View, core.Endpoints, "a", "web")
	return e.Object.DeepCopy()
}

// listed checks the Endpoints, in which ! marks an address that is not ready.
func (w world) listed(want string) {
	w.t.Helper()
	var got []string
	for _, subset := range w.endpoints().Subsets {
		for _, a := range subset.Addresses {
			got = append(got, fmt.Sprintf("%s:%d", a.IP, subset.Ports[0].Port))
		}
		for _, a := range subset.NotReadyAddresses {
			got = append(got, "!"+a.IP)
		}
	}
	if strings.Join(got, " ") != want {
		w.t.Fatalf("the Endpoints list %q, want %q", got, want)
	}
}

// routed checks the ready addresses of all slices.
func (w world) routed(want string) {
	w.t.Helper()
	w.Settle()
	var got []string
	for slice := range view.List(w.View, discovery.EndpointSlices, "") {
		for _, a := range addressesOf(slice.Object, true) {
			got = append(got, a.IP)
		}
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		w.t.Fatalf("the slices route to %q, want %q", got, want)
	}
}

func TestEndpointsFollowThePodsThatAServiceSelects(t *testing.T) {
	w := newWorld(t)
	w.Put(service(map[string]string{"app": "web"}))
	w.listed("")
	first := w.pod(1, true)
	w.pod(2, false)
	w.listed("10.0.0.1:80 !10.0.0.2")
	deletion := w.Delete(first)
	w.listed("!10.0.0.2")
	if last := w.Event(w.View.Seq()); last.Root != deletion {
		t.Errorf("%s has the root %d, want %d", last.Type, last.Root, deletion)
	}

	edited := w.endpoints()
	edited.Subsets = nil
	w.Put(edited)
	w.listed("!10.0.0.2")
	w.Delete(edited)
	w.listed("!10.0.0.2")
	w.Delete(service(nil))
	if w.endpoints() != nil {
		t.Error("the Endpoints outlive their Service")
	}
}

func TestTooManyAddressesAreCutAndTheReadyOnesKept(t *testing.T) {
	w := newWorld(t)
	for n := range maxAddresses + 5 {
		w.pod(n, n >= 10)
	}
	w.Put(service(map[string]string{"app": "web"}))
	e := w.endpoints()
	if s := e.Subsets[0]; len(s.Addresses) != maxAddresses-5 || len(s.NotReadyAddresses) != 5 || e.Annotations[corev1.EndpointsOverCapacity] == "" {
		t.Errorf("%d ready and %d not, with the annotations %v", len(s.Addresses), len(s.NotReadyAddresses), e.Annotations)
	}
}

func TestEndpointsWrittenByHandAreRouted(t *testing.T) {
	w := newWorld(t)
	e := &corev1.Endpoints{ObjectMeta: web, Subsets: []corev1.EndpointSubset{{
		Addresses: []corev1.EndpointAddress{{IP: "192.0.2.1"}, {IP: "2001:db8::1"}}, NotReadyAddresses: []corev1.EndpointAddress{{IP: "192.0.2.2"}},
		Ports: []corev1.EndpointPort{{Port: 5432}},
	}}}
	w.Put(e)
	w.routed("")
	w.Put(service(nil))
	w.routed("192.0.2.1 2001:db8::1")
	e.Subsets[0].Addresses = []corev1.EndpointAddress{{IP: "192.0.2.3"}}
	w.Put(e)
	w.routed("192.0.2.3")
	e.Labels = map[string]string{discoveryv1.LabelSkipMirror: "true"}
	w.Put(e)
	w.routed("")
	e.Labels = nil
	w.Put(e)
	w.routed("192.0.2.3")
	w.Delete(service(nil))
	w.routed("")
}

func TestASelectorTakesOverAndHandsBack(t *testing.T) {
	w := newWorld(t)
	w.pod(1, true)
	w.Put(&corev1.Endpoints{ObjectMeta: web, Subsets: []corev1.EndpointSubset{{Addresses: []corev1.EndpointAddress{{IP: "192.0.2.1"}}}}})
	w.Put(service(nil))
	w.routed("192.0.2.1")
	w.Put(service(map[string]string{"app": "web"}))
	w.routed("10.0.0.1")
	w.listed("10.0.0.1:80")
	w.Put(service(nil))
	w.pod(2, true)
	w.routed("10.0.0.1")
}
