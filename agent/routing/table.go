package routing

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/agent/netfilter"
	"wake/projections/view"
	"wake/schemas/core"
)

var section = netfilter.Section{
	Table: "nat", Prefix: chainPrefix, Hooks: map[string]string{"PREROUTING": entryChain, "OUTPUT": entryChain},
}

// table is the kernel's rules, as last written.
type table struct {
	site site
	// services has the rules of each Service that has any.
	services map[types.NamespacedName]ruleset
	health   healthChecks
	// trusted says that the kernel holds just that. It is false at the start and after any failure.
	trusted bool
	// recheck says that programs of the machine may have taken ports, or left them, since the last sync.
	recheck bool
}

// sync makes the kernel reflect v, which differs from the last view only in the changed Services.
func (t *table) sync(ctx context.Context, v *view.View, changed sets.Set[types.NamespacedName]) error {
	if !t.trusted {
		changed.Insert(slices.Collect(maps.Keys(t.services))...)
		for svc := range view.List(v, core.Services, "") {
			changed.Insert(types.NamespacedName{Namespace: svc.Object.Namespace, Name: svc.Object.Name})
		}
	}
	if t.recheck {
		t.recheck = false
		for svc := range view.Indexed(v, core.Services, core.BalancedOnNodes) {
			changed.Insert(types.NamespacedName{Namespace: svc.Object.Namespace, Name: svc.Object.Name})
		}
	}
	before, after := t.update(ctx, v, changed)
	var err error
	if t.trusted {
		err = section.Apply(ctx, difference(before, after))
	} else {
		before.flows = closed(before.flows) // any flow may have begun while the rules were missing
		err = section.Replace(ctx, t.chains())
	}
	t.trusted = err == nil
	if err != nil {
		return err
	}
	if err := forgetFlows(rerouted(before.flows, after.flows)); err != nil {
		slog.Warn("some UDP clients may keep sending to a pod that has left its Service", "error", err)
	}
	return nil
}

// update works out the changed Services again, and returns their rules as they were and as they are.
func (t *table) update(ctx context.Context, v *view.View, changed sets.Set[types.NamespacedName]) (before, after ruleset) {
	before, after = newRuleset(), newRuleset()
	m := inspect(t.site.NodeIP)
	for name := range changed {
		before.merge(t.services[name])
		delete(t.services, name)
		ports := portsOf(v, name, m)
		t.health.update(ctx, name, ports, t.site.node)
		if len(ports) > 0 {
			t.services[name] = t.site.rules(ports)
			after.merge(t.services[name])
		}
	}
	return before, after
}

func (t *table) chains() netfilter.Chains {
	all := newRuleset()
	for _, rules := range t.services {
		all.merge(rules)
	}
	chains := t.site.fixedChains()
	maps.Copy(chains, all.shared)
	maps.Copy(chains, all.own)
	return chains
}

// check notices that another program has removed rules, so that the next sync writes all of them.
func (t *table) check(ctx context.Context) {
	t.recheck = true
	intact, err := section.Intact(ctx, t.chains())
	switch {
	case ctx.Err() != nil || !t.trusted:
	case err != nil:
		slog.Warn("cannot check the rules of Services", "error", err)
	case !intact:
		slog.Warn("another program changed the rules of Services; writing them again")
		t.trusted = false
	}
}

// difference is the least that turns one set of rules into another.
func difference(before, after ruleset) netfilter.Patch {
	patch := netfilter.Patch{
		Write: netfilter.Chains{}, Delete: without(before.shared, after.shared), Append: without(after.shared, before.shared),
	}
	for name, rules := range after.own {
		if !slices.Equal(rules, before.own[name]) {
			patch.Write[name] = rules
		}
	}
	for name := range before.own {
		if after.own[name] == nil {
			patch.Drop = append(patch.Drop, name)
		}
	}
	return patch
}

// without is the rules that are in some chains and not in the others.
func without(some, others netfilter.Chains) netfilter.Chains {
	rest := netfilter.Chains{}
	for name, rules := range some {
		if only := sets.New(rules...).Delete(others[name]...); only.Len() > 0 {
			rest[name] = sets.List(only)
		}
	}
	return rest
}
