package loadbalancer_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/loadbalancer"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/pool"
)

// world has the ready nodes n1 and n2 at 192.0.2.1 and 192.0.2.2, and n3 at 198.51.100.3.
type world struct {
	*looptest.World
	t      *testing.T
	config loadbalancer.Config
}

func newWorld(t *testing.T, ranges ...string) *world {
	w := &world{t: t, config: loadbalancer.Config{Reserved: map[core.Port]string{"6443/TCP": "the API"}}}
	w.usePool(ranges...)
	r := loadbalancer.New(w.config)
	r.Decide = func(in loop.Input) loop.Decision { return loadbalancer.New(w.config).Decide(in) }
	w.World = looptest.New(t, r)
	for i, subnet := range []string{"192.0.2.", "192.0.2.", "198.51.100."} {
		w.Put(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i+1), Annotations: map[string]string{core.SubnetsAnnotation: subnet + "0/24"}},
			Status: corev1.NodeStatus{
				Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: fmt.Sprint(subnet, i+1)}},
				Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			},
		})
	}
	return w
}

func (w *world) usePool(ranges ...string) {
	var err error
	if w.config.Pool, err = pool.Parse(ranges...); err != nil {
		w.t.Fatal(err)
	}
}

// restart runs the reactor for every Service, as a new leader does.
func (w *world) restart() {
	for svc := range view.List(w.View, core.Services, "") {
		touched := svc.Object.DeepCopy()
		touched.Labels = map[string]string{"restart": w.View.Seq().String()}
		w.Put(touched)
	}
	w.Settle()
}

// put makes or edits a Service, which is a LoadBalancer unless its spec says otherwise.
func (w *world) put(name, spec string) event.Seq {
	w.t.Helper()
	svc := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer}}
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &svc.Spec); err != nil {
		w.t.Fatal(err)
	}
	return w.settled(w.Put(svc))
}

func (w *world) settled(seq event.Seq) event.Seq {
	w.Settle()
	return seq
}

func (w *world) service(name string) *corev1.Service {
	svc, _ := view.Get(w.View, core.Services, "shop", name)
	return svc.Object.DeepCopy()
}

func (w *world) editNode(name string, edit func(*corev1.Node)) event.Seq {
	entry, _ := view.Get(w.View, core.Nodes, "", name)
	node := entry.Object.DeepCopy()
	edit(node)
	return w.settled(w.Put(node))
}

func lose(n *corev1.Node)   { n.Status.Conditions[0].Status = corev1.ConditionUnknown }
func revive(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionTrue }

// serveFrom gives the Service web a ready endpoint on each of some nodes, and an unready one on n2.
func (w *world) serveFrom(nodes ...string) event.Seq {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
		Endpoints:  []discoveryv1.Endpoint{{NodeName: new("n2"), Conditions: discoveryv1.EndpointConditions{Ready: new(false)}}},
	}
	for _, node := range nodes {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{NodeName: &node})
	}
	return w.settled(w.Put(slice))
}

// want compares a Service's addresses, each with a ! for a port that is taken there, and why it is not ready if it is not.
func (w *world) want(name, want string) {
	w.t.Helper()
	var words []string
	svc := w.service(name)
	for _, ingress := range svc.Status.LoadBalancer.Ingress {
		word := ingress.IP
		for _, port := range ingress.Ports {
			if port.Error != nil {
				word += fmt.Sprint("!", port.Port)
			}
		}
		words = append(words, word)
	}
	if ready := meta.FindStatusCondition(svc.Status.Conditions, core.BalancerReady); ready != nil && ready.Status != metav1.ConditionTrue {
		words = append(words, ready.Reason+": "+ready.Message)
	}
	if got := strings.Join(words, " "); got != want {
		w.t.Errorf("%s has %q, want %q", name, got, want)
	}
}

// wantOutcome checks that an event has led to one of some type.
func (w *world) wantOutcome(cause event.Seq, eventType, reason string) {
	w.t.Helper()
	got := w.Typed(eventType, cause)
	if len(got) != 1 {
		w.t.Fatalf("event %d was followed by %d of type %s", cause, len(got), eventType)
	}
	if got[0].Cause != cause || !strings.Contains(got[0].Data.Reason, reason) {
		w.t.Errorf("%s says %q and has the cause %d, want %q and %d", eventType, got[0].Data.Reason, got[0].Cause, reason, cause)
	}
}

func (w *world) wantQuiet(since event.Seq) {
	w.t.Helper()
	for _, ev := range w.Since(since) {
		if ev.Actor != looptest.User {
			w.t.Errorf("the log got %s: %s", ev.Type, ev.Data.Reason)
		}
	}
}
