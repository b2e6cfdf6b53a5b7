package edge_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/edge"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
)

// world runs the reactors, and stands in for the allocation of Services' addresses and node ports.
type world struct {
	*looptest.World
	t         *testing.T
	malformed edge.Malformed
	allocated int32
}

func newWorld(t *testing.T, pooled bool) *world {
	w := &world{t: t, malformed: edge.Malformed{}}
	inspect := func(loop.Key) edge.Malformed { return w.malformed }
	w.World = looptest.New(t, edge.Classes(feature.Set{}), edge.Ingresses(inspect), edge.Services(pooled), edge.Gateways(feature.Set{}, inspect), edge.Routes())
	w.node(1, "True", "")
	w.put("Service", "web", "spec: {ports: [{port: 80}]}")
	return w
}

func (w *world) put(kind, name, fields string) event.Seq {
	w.t.Helper()
	w.Advance(time.Second)
	defer w.settle()
	return w.PutYAML(kind, name, fields)
}

func (w *world) remove(s event.Subject) event.Seq {
	defer w.settle()
	return w.Remove(w.View.Lookup(s).Object)
}

func (w *world) settle() {
	w.Settle()
	for service := range view.List(w.View, core.Services, "") {
		next := service.Object.DeepCopy()
		for i, port := range next.Spec.Ports {
			if port.NodePort == 0 && len(next.OwnerReferences) > 0 {
				w.allocated++
				next.Spec.ClusterIP, next.Spec.Ports[i].NodePort = fmt.Sprint("10.96.0.", w.allocated), 30000+w.allocated
			}
		}
		w.PutCausedBy(next, service.Version)
	}
	w.Settle()
}

func (w *world) node(n int, ready, unbound string) event.Seq {
	return w.put("Node", fmt.Sprintf("n%02d", n), fmt.Sprintf(`metadata: {annotations: {%s}}, status: {nodeInfo: {kubeletVersion: v1},
		addresses: [{type: InternalIP, address: 192.0.2.%d}], conditions: [{type: Ready, status: %q}]}`, unbound, n, ready))
}

const port80Taken = `wake/proxy-unbound: '{"80":"address already in use"}'`

func (w *world) want(got, want string) {
	w.t.Helper()
	if got != want {
		w.t.Errorf("got  %s\nwant %s", got, want)
	}
}

// wantLast checks the type and the root of an object's latest put.
func (w *world) wantLast(s event.Subject, eventType string, root event.Seq) {
	w.t.Helper()
	last := w.Event(w.View.Lookup(s).Version)
	w.want(fmt.Sprint(last.Type, " from ", last.Root), fmt.Sprint(event.TypePrefix, eventType, " from ", root))
}

// unusual lists the conditions that do not say that all is well.
func unusual(conditions []metav1.Condition) string {
	var all []string
	for _, c := range conditions {
		if c.Reason != c.Type && c.Reason != "NoConflicts" {
			all = append(all, fmt.Sprintf("%s=%s/%s", c.Type, c.Status, c.Reason))
		}
	}
	return strings.Join(all, " ")
}
