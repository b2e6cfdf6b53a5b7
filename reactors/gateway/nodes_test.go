package gateway_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/agent/link"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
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
	first, _ := view.Get(n1.View(), core.Nodes, "", "n2")
	label("disk")
	c.do(service("one"))
	sees(t, n1, "nodes/n1", "nodes/n2", "services/a/one")
	if seen, _ := view.Get(n1.View(), core.Nodes, "", "n2"); seen.Version != first.Version {
		t.Error("n1 was told of a label that is nothing to it")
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
