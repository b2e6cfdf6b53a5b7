package gateway

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"wake/projections/reach"
	"wake/projections/reach/reachtest"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/networking"
	"wake/schemas/nodelink"
)

// mirror is the Peers that a node holds, as JSON.
type mirror map[event.Subject]string

func (m mirror) hear(s share, v *view.View, node string, subject event.Subject) {
	delete(m, subject)
	if entry := lookUp(v, subject); entry != nil && entry.Kind == nodelink.Peers.Kind && s.allows(v, node, entry) {
		encoded, _ := event.Marshal(entry.Object)
		m[subject] = string(encoded)
	}
}

// needed works out what a node should hold by trying every pod against every policy.
func needed(v *view.View, node string) mirror {
	m := mirror{}
	for policy := range view.List(v, networking.NetworkPolicies, "") {
		m.hear(whole{nodelink.Peers.Kind}, v, node, nodelink.DNSPeer)
		for pod := range view.List(v, core.Pods, "") {
			if governsOn(v, policy.Object, node) && reach.Needs(policy.Object, reach.OfPod(v, pod.Object)) {
				m.hear(whole{nodelink.Peers.Kind}, v, node, peerOf(pod.Object))
			}
		}
	}
	return m
}

func TestANodeHoldsJustThePeersThatItNeedsWhateverChangesTogether(t *testing.T) {
	const node = "n0"
	s := fed(feature.Set{})
	for seed := range uint64(40) {
		w, followed := reachtest.New(t, seed), mirror{}
		for step := range 60 {
			before := w.View
			for range 1 + step%4 {
				w.Stir()
			}
			s.(comparer).compare(before, w.View, w.Changes(), func(to string, subject event.Subject) {
				if to == node || to == everyNode {
					followed.hear(s, w.View, node, subject)
				}
			})
			listed := mirror{}
			for _, subject := range s.list(w.View, node) {
				listed.hear(s, w.View, node, subject)
			}
			want := needed(w.View, node)
			if diff := cmp.Diff([]mirror{want, want}, []mirror{followed, listed}); diff != "" {
				t.Fatalf("seed %d, step %d: -want +got, of a node that follows and of one that lists:\n%s", seed, step, diff)
			}
		}
	}
}

func TestNoNodeHearsOfPoliciesOrPeersWhileTheFeatureIsOff(t *testing.T) {
	w := reachtest.New(t, 0)
	policy := w.Apply(networking.NetworkPolicies.Kind, `{metadata: {namespace: a, name: p}, spec: {podSelector: {}}}`)
	off, err := feature.Without(string(feature.NetworkPolicy))
	if err != nil {
		t.Fatal(err)
	}
	for _, subject := range []event.Subject{networking.NetworkPolicies.SubjectOf(policy), nodelink.DNSPeer} {
		if entry := lookUp(w.View, subject); fed(off).allows(w.View, "n0", entry) || !fed(feature.Set{}).allows(w.View, "n0", entry) {
			t.Errorf("%s should be fed if, and only if, the feature is on", subject)
		}
	}
}
