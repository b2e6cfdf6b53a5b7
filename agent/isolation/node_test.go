package isolation

import (
	"context"
	"net/netip"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"wake/ops/isolate"
	"wake/projections/reach"
	"wake/projections/reach/reachtest"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/networking"
	"wake/schemas/nodelink"
)

func TestMain(m *testing.M) { isolate.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// configFor describes the node n0, and has its kernel cleaned after the test.
func configFor(t *testing.T) Config {
	c := Config{Node: "n0", PodCIDR: netip.MustParsePrefix("10.244.0.0/16"), ServiceCIDR: netip.MustParsePrefix("10.96.0.0/12"), RunDir: t.TempDir()}
	t.Cleanup(func() { must(t, Clean(context.Background(), c.RunDir)) })
	return c
}

// feed is the Cluster of the node n0. It passes on no more of a world than a server would.
type feed struct {
	view     atomic.Pointer[view.View]
	observer func(*view.View, []view.Change)
}

func newFeed(w *reachtest.World) *feed {
	f := &feed{observer: func(*view.View, []view.Change) {}}
	f.view.Store(view.Empty())
	f.show(w.View)
	return f
}

func (f *feed) View() *view.View { return f.view.Load() }

func (f *feed) Observe(observer func(*view.View, []view.Change)) {
	f.observer = observer
	observer(f.View(), f.View().AsChanges())
}

func (f *feed) show(world *view.View) {
	editor := view.Empty().Edit()
	addPeer := func(peer nodelink.Peer) {
		editor.Set(&view.Any{Object: &peer, Facts: &view.Facts{Kind: nodelink.Peers.Kind, Subject: nodelink.Peers.SubjectOf(&peer)}})
	}
	addPeer(reach.DNSPeer(world))
	for entry := range world.All() {
		if entry.Kind == core.Nodes.Kind || entry.Kind == networking.NetworkPolicies.Kind || entry.Kind.Node(entry.Object) == "n0" {
			editor.Set(entry)
		}
	}
	for pod := range view.List(world, core.Pods, "") {
		if p := reach.OfPod(world, pod.Object); len(slices.Collect(reach.Needing(world, p))) > 0 {
			addPeer(p.Peer)
		}
	}
	before, after := f.View(), editor.Done(world.Seq())
	var changes []view.Change
	for _, entry := range slices.AppendSeq(slices.Collect(before.All()), after.All()) {
		c := view.Change{Kind: entry.Kind, Subject: entry.Subject, Old: before.Lookup(entry.Subject), New: after.Lookup(entry.Subject)}
		if c.Old == nil || c.New == nil || !reflect.DeepEqual(c.Old.Object, c.New.Object) {
			changes = append(changes, c)
		}
	}
	f.view.Store(after)
	f.observer(after, changes)
}
