package loadbalancer_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"wake/reactors/loadbalancer"
	"wake/schemas/core"
	"wake/schemas/event"
)

func TestEachAddressIsGivenOnce(t *testing.T) {
	w := newWorld(t, "192.0.2.0/30", "192.0.2.252/30")
	w.put("external", "type: ClusterIP, externalIPs: [192.0.2.252], "+http)
	w.put("a", http)
	w.want("a", "192.0.2.3")
	w.put("b", http+", loadBalancerIP: 192.0.2.254")
	w.put("c", http)
	w.want("b", "192.0.2.254")
	w.want("c", "192.0.2.253")
	w.wantOutcome(w.put("d", http), core.ReasonPoolExhausted, "every address of the pool 192.0.2.0-192.0.2.3,192.0.2.252-192.0.2.255 is in use")
	quiet := w.View.Seq()
	w.restart()
	w.wantQuiet(quiet)

	w.wantOutcome(w.settled(w.Delete(w.service("a"))), event.AddressAssigned, "announces 192.0.2.3")
	for asked, why := range map[string]string{
		"192.0.2.3": "held by services/shop/d", "192.0.2.1": "the address of node n1", "192.0.2.255": "a broadcast address",
		"nonsense": "not in the pool 192.0.2.0-192.0.2.3,192.0.2.252-192.0.2.255",
	} {
		w.put("e", http+", loadBalancerIP: "+asked)
		w.want("e", "AddressUnavailable: its loadBalancerIP "+asked+" is "+why)
	}
}

func TestTwoDecisionsForOneAddressMakeTheSameClaim(t *testing.T) {
	w := newWorld(t, "192.0.2.240/28")
	w.config.Disabled = true
	var claims []string
	for _, name := range []string{"a", "b"} {
		w.put(name, http)
		d := loadbalancer.New(loadbalancer.Config{Pool: w.config.Pool}).Decide(w.Input(core.Services.Subject("shop", name)))
		claims = append(claims, core.Services.Claims(d.Changes[0].Object.(*corev1.Service))...)
	}
	if !slices.Equal(claims, []string{"balancer-ip/192.0.2.240", "balancer-ip/192.0.2.240"}) {
		t.Errorf("the sequencer could not tell that they conflict: they claim %v", claims)
	}
}

func TestAnAddressMovesOnlyWhenItMust(t *testing.T) {
	w := newWorld(t, "192.0.2.240/28")
	w.put("web", http)
	first := core.Announcer(w.service("web"))
	second := map[string]string{"n1": "n2", "n2": "n1"}[first]
	w.wantOutcome(w.editNode(first, lose), event.AddressMoved, "node "+second+" announces 192.0.2.240, since node "+first+" is not ready")
	w.wantQuiet(w.editNode(first, revive))
	w.wantOutcome(w.editNode(second, func(n *corev1.Node) { n.Spec.Unschedulable = true }), event.AddressMoved, second+" is cordoned")
	w.wantOutcome(w.editNode(first, lose), event.AddressMoved, "node "+second+" announces")

	w.wantOutcome(w.editNode(second, lose), event.AddressPending, "")
	w.want("web", "192.0.2.240 NoNode: no node that could announce 192.0.2.240 is ready")
	w.wantOutcome(w.editNode(first, revive), event.AddressMoved, "node "+first+" announces")
}

func TestUnderThePolicyLocalAnAddressFollowsTheEndpoints(t *testing.T) {
	w := newWorld(t, "192.0.2.240/28")
	w.put("web", http+", externalTrafficPolicy: Local")
	w.serveFrom("n3")
	w.want("web", "192.0.2.240 NoNode: no node that could announce 192.0.2.240 has a ready endpoint, which externalTrafficPolicy Local needs")
	w.wantOutcome(w.serveFrom("n1"), event.AddressMoved, "node n1 announces")
	w.wantQuiet(w.serveFrom("n1", "n2"))
	w.wantOutcome(w.serveFrom("n2"), event.AddressMoved, "node n2 announces 192.0.2.240, since node n1 has no ready endpoint")
}

func TestServicesFollowAChangeOfPool(t *testing.T) {
	w := newWorld(t)
	w.put("web", http)
	for _, step := range []struct {
		ranges []string
		want   string
	}{
		{[]string{"192.0.2.241"}, "192.0.2.241"},
		{[]string{"192.0.2.240/28"}, "192.0.2.241"},
		{[]string{"203.0.113.7"}, "203.0.113.7"}, // on no node's subnet, so any may announce it
		{nil, allNodes},
	} {
		w.usePool(step.ranges...)
		w.restart()
		w.want("web", step.want)
	}
}
