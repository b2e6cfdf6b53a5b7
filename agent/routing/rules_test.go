package routing

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/kind"
)

func rulesOf(svc *corev1.Service, others ...kind.Object) ruleset {
	v, _ := put(view.Empty(), append(others, svc)...)
	return here.rules(portsOf(v, types.NamespacedName{Namespace: svc.Namespace, Name: svc.Name}, inspect(here.NodeIP)))
}

// destinations lists where the rules can send a packet that no source match applies to, and that enters by a
// rule which begins so.
func destinations(r ruleset, entry string) string {
	var found []string
	var walk func(rule string)
	walk = func(rule string) {
		target := rule[strings.LastIndex(rule, " ")+1:]
		switch {
		case strings.HasPrefix(rule, "-s ") || strings.Contains(rule, "--src-type") || strings.Contains(rule, "CONNMARK"):
		case r.own[target] == nil:
			found = append(found, strings.TrimSuffix(strings.TrimPrefix(target, chainPrefix), ":8080"))
		default:
			for _, next := range r.own[target] {
				walk(next)
			}
		}
	}
	for _, rule := range slices.Concat(r.shared[addressesChain], r.shared[nodePortsChain]) {
		if strings.HasPrefix(rule, entry) {
			walk(rule)
		}
	}
	return strings.Join(found, " ")
}

func TestWhichEndpointsGetTraffic(t *testing.T) {
	const a, b = "10.244.0.2", "10.244.1.2"
	internalLocal := func(s *corev1.Service) {
		s.Spec.InternalTrafficPolicy = ptr.To(corev1.ServiceInternalTrafficPolicyLocal)
	}
	externalLocal := func(s *corev1.Service) { s.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal }
	for name, test := range map[string]struct {
		edit                func(*corev1.Service)
		endpoints           []string
		clusterIP, nodePort string
	}{
		"all that are ready":          {nil, []string{b + " remote", a}, a + " " + b, a + " " + b},
		"none":                        {nil, nil, "REFUSE", "REFUSE"},
		"not the unready":             {nil, []string{a + " unready", b}, b, b},
		"not the draining":            {nil, []string{a + " draining", b}, b, b},
		"the draining, if no other":   {nil, []string{a + " draining", b + " gone"}, a, a},
		"one listed twice":            {nil, []string{a + " draining", a, b}, a + " " + b, a + " " + b},
		"only IPv4 addresses":         {nil, []string{"fd00::1", "db.example", "10.244.0.9,-F", a}, a, a},
		"internal policy Local":       {internalLocal, []string{a, b + " remote"}, a, a + " " + b},
		"internal Local, none here":   {internalLocal, []string{b + " remote"}, "DROP", b},
		"external policy Local":       {externalLocal, []string{a, b + " remote"}, a + " " + b, a},
		"external Local, none here":   {externalLocal, []string{b + " remote"}, b, "DROP"},
		"external Local, draining":    {externalLocal, []string{a + " draining", b + " remote"}, b, a},
		"external Local, none at all": {externalLocal, nil, "REFUSE", "REFUSE"},
		"a port of another name":      {func(s *corev1.Service) { s.Spec.Ports[0].Name = "other" }, []string{a}, "REFUSE", "REFUSE"},
		"a port of another protocol":  {func(s *corev1.Service) { s.Spec.Ports[0].Protocol = "SCTP" }, []string{a}, "REFUSE", "REFUSE"},
		"no node port":                {func(s *corev1.Service) { s.Spec.Ports[0].NodePort = 0 }, []string{a}, a, ""},
		"headless":                    {func(s *corev1.Service) { s.Spec.ClusterIP = "None" }, []string{a}, "", ""},
		"another proxy's":             {func(s *corev1.Service) { s.Labels = map[string]string{otherProxyLabel: "x"} }, []string{a}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			svc := service("web", "10.96.0.20", "TCP")
			endpoints := slice(svc.DeepCopy(), test.endpoints...)
			if test.edit != nil {
				test.edit(svc)
			}
			rules := rulesOf(svc, endpoints)
			if got := destinations(rules, "-d 10.96.0.20"); got != test.clusterIP {
				t.Errorf("the cluster IP leads to %q, want %q", got, test.clusterIP)
			}
			if got := destinations(rules, "-p "); got != test.nodePort {
				t.Errorf("the node port leads to %q, want %q", got, test.nodePort)
			}
		})
	}
}

func TestEveryEndpointHasTheSameChance(t *testing.T) {
	svc := service("web", "10.96.0.20", "TCP")
	var chances []string
	for _, rules := range rulesOf(svc, slice(svc, "10.244.0.2", "10.244.0.3", "10.244.0.4", "10.244.0.5")).own {
		for _, rule := range rules {
			if _, chance, found := strings.Cut(rule, "--probability "); found {
				chances = append(chances, chance[:4])
			}
		}
	}
	if want := []string{"0.25", "0.33", "0.50"}; !slices.Equal(chances, want) {
		t.Errorf("got %v, want %v", chances, want)
	}
}

func TestAChangeWritesOnlyWhatItMust(t *testing.T) {
	svc := service("web", "10.96.0.20", "TCP")
	before := rulesOf(svc, slice(svc, "10.244.0.2", "10.244.0.3"))
	if patch := difference(before, rulesOf(svc, slice(svc, "10.244.0.3", "10.244.0.2", "10.244.0.4 unready"))); !patch.Empty() {
		t.Errorf("the same endpoints gave %+v", patch)
	}
	patch := difference(before, rulesOf(svc, slice(svc, "10.244.0.2", "10.244.0.4")))
	var written []string
	for _, name := range slices.Sorted(maps.Keys(patch.Write)) {
		written = append(written, name[len(chainPrefix):][:1])
	}
	if !slices.Equal(written, []string{"A", "E"}) || len(patch.Drop) != 1 || len(patch.Append)+len(patch.Delete) > 0 {
		t.Errorf("got %+v, want the choice and the new endpoint written, and the old one dropped", patch)
	}
}

func TestWhenUDPFlowsAreLookedAt(t *testing.T) {
	front, a, b := nodePortFront(53), netip.MustParseAddrPort("10.244.0.2:53"), netip.MustParseAddrPort("10.244.0.3:53")
	for name, test := range map[string]struct {
		before, after flows
		want          bool
	}{
		"a new Service":      {nil, flows{front: {a}}, true},
		"a first endpoint":   {flows{front: nil}, flows{front: {a}}, true},
		"one more endpoint":  {flows{front: {a}}, flows{front: {a, b}}, false},
		"an endpoint leaves": {flows{front: {a, b}}, flows{front: {b}}, true},
		"the Service goes":   {flows{front: {a}}, nil, true},
	} {
		if allowed, got := rerouted(test.before, test.after)[front]; got != test.want || got && !slices.Equal(allowed, test.after[front]) {
			t.Errorf("%s: got %v, allowing %v", name, got, allowed)
		}
	}
}
