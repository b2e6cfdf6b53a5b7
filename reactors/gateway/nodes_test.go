package gateway_test

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/agent/link"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/nodelink"
)

func TestOfAnotherNodeOnlyTheWayToItIsSent(t *testing.T) {
	c := start(t)
	c.do(node("n1"), node("n2"))
	n1, n2 := c.connect("n1"), c.connect("n2")
	label := func(key string) {
		stored, _ := view.Get(c.View(), core.Nodes, "", "n2")
		next := stored.Object.DeepCopy()
		metav1.SetMetaDataLabel(&next.ObjectMeta, key, "true")
		c.do(loop.Update(core.Nodes, next))
	}
	n3 := c.session("n3")
	n3.get(nodelink.Open)
	label("disk")
	c.do(service("one"))
	if got := subjectsOf(t, n3.get(nodelink.Sync)); !slices.Equal(got, []string{"services/a/one"}) {
		t.Errorf("n3 was sent %v, though the label is nothing to it", got)
	}

	label("wake/vxlan")
	c.do(service("two"))
	for l, labels := range map[*link.Link]int{n1: 1, n2: 2} {
		sees(t, l, "nodes/n1", "nodes/n2", "services/a/one", "services/a/two")
		if seen, _ := view.Get(l.View(), core.Nodes, "", "n2"); len(seen.Object.Labels) != labels || core.NodeHasAgent(seen.Object) != (l == n2) {
			t.Errorf("%s sees %+v", l.Node(), seen.Object)
		}
	}
}
