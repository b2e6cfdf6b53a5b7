package isolation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"os"
	"slices"

	"wake/agent/netfilter"
	"wake/projections/reach"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

var (
	mangleSection = netfilter.Section{Table: "mangle", Prefix: prefix, Hooks: map[string]string{"FORWARD": forwardChain, "INPUT": inputChain}}
	natSection    = netfilter.Section{Table: "nat", Prefix: prefix, Hooks: map[string]string{"POSTROUTING": proxyChain}}
)

// table is the kernel's rules and sets, as last written.
type table struct {
	Config
	written ruleset
	rosters map[string]roster
	// peers are those that the rosters count.
	peers map[event.Subject]reach.Party
	// used says that the kernel may hold something, and trusted that it holds just the above.
	used, trusted bool
}

func newTable(config Config) *table {
	_, err := os.Stat(config.marker())
	return &table{Config: config, used: err == nil, rosters: map[string]roster{}, peers: map[event.Subject]reach.Party{}}
}

// sync makes the kernel reflect v. After a failure, the next one writes everything.
func (t *table) sync(ctx context.Context, v *view.View, w work, pods *residents) error {
	if !reach.InUse(v) {
		return t.remove(ctx)
	}
	if !t.used {
		if err := os.WriteFile(t.marker(), nil, 0o600); err != nil {
			return err
		}
		t.used = true
	}
	next := t.written
	if w.rules || w.nodes || !t.trusted {
		next = compile(v, t.Config, pods.current(v))
	}
	if !t.trusted {
		t.startOver(v, w)
	}
	err := t.write(ctx, v, w, next)
	t.written, t.trusted = next, err == nil
	return err
}

func (t *table) startOver(v *view.View, w work) {
	clear(t.rosters)
	clear(t.peers)
	for peer := range view.List(v, nodelink.Peers, "") {
		w.peers[peer.Subject] = true
	}
}

// write fills a set before a rule names it, and destroys it after the last has ceased to.
func (t *table) write(ctx context.Context, v *view.View, w work, next ruleset) error {
	var sets ipsets
	defer sets.close()
	left, err := t.recount(&sets, v, w.peers)
	if err != nil {
		return err
	}
	for name, g := range next.groups {
		if _, known := t.rosters[name]; !known || w.nodes {
			if err := t.fill(&sets, v, name, g); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(t.patch(ctx, mangleSection, t.written.mangle, next.mangle), t.patch(ctx, natSection, t.written.nat, next.nat)); err != nil {
		return err
	}
	if err := forgetFlows(w.vacated, left); err != nil {
		slog.Warn("the next pod at an address may continue the last one's connections", "error", err)
	}
	present := slices.Collect(maps.Keys(t.rosters))
	if !t.trusted {
		if present, err = listSets(); err != nil {
			return err
		}
	}
	for _, name := range present {
		if _, wanted := next.groups[name]; !wanted {
			delete(t.rosters, name)
			err = errors.Join(err, sets.destroy(ctx, name))
		}
	}
	return err
}

// recount brings the sets up to date with the peers that have changed, and lists the addresses that left any.
func (t *table) recount(sets *ipsets, v *view.View, changed map[event.Subject]bool) (left []netip.Addr, err error) {
	for subject := range changed {
		before, after := t.peers[subject], reach.Party{}
		delete(t.peers, subject)
		if peer, ok := view.Get(v, nodelink.Peers, subject.Namespace, subject.Name); ok {
			after = reach.OfPeer(peer.Object)
			t.peers[subject] = after
		}
		for name, r := range t.rosters {
			came := r.count(r.of(after), +1) // first, so that a member that stays is never out
			went := r.count(r.of(before), -1)
			if len(went) > 0 {
				left = append(left, before.IP)
			}
			if err := sets.edit(name, came, went); err != nil {
				return nil, err
			}
		}
	}
	return left, nil
}

func (t *table) fill(sets *ipsets, v *view.View, name string, g group) error {
	r := roster{g, map[member]int{}}
	r.count(g.fixed(v), +1)
	for _, peer := range t.peers {
		r.count(g.of(peer), +1)
	}
	before, known := t.rosters[name]
	if t.rosters[name] = r; known && maps.Equal(before.members, r.members) {
		return nil
	}
	return sets.replace(name, len(g.Ports) > 0, slices.Collect(maps.Keys(r.members)))
}

// patch writes the chains that differ, in one step.
func (t *table) patch(ctx context.Context, section netfilter.Section, before, after netfilter.Chains) error {
	switch {
	case len(after) == 0 && (len(before) > 0 || !t.trusted):
		return section.Remove(ctx)
	case len(after) > 0 && (len(before) == 0 || !t.trusted):
		return section.Replace(ctx, after)
	}
	patch := netfilter.Patch{Write: netfilter.Chains{}}
	for name, rules := range after {
		if !slices.Equal(rules, before[name]) {
			patch.Write[name] = rules
		}
	}
	for name := range before {
		if _, wanted := after[name]; !wanted {
			patch.Drop = append(patch.Drop, name)
		}
	}
	return section.Apply(ctx, patch)
}

// check notices that another program has removed rules or members, so that the next sync writes all of them.
func (t *table) check(ctx context.Context) {
	if !t.trusted {
		return
	}
	switch intact, err := t.intact(ctx); {
	case ctx.Err() != nil:
	case err != nil:
		slog.Warn("cannot check the rules of NetworkPolicies", "error", err)
	case !intact:
		slog.Warn("another program changed the rules of NetworkPolicies; writing them again")
		t.trusted = false
	}
}

func (t *table) intact(ctx context.Context) (bool, error) {
	for section, chains := range map[*netfilter.Section]netfilter.Chains{&mangleSection: t.written.mangle, &natSection: t.written.nat} {
		if len(chains) == 0 {
			continue
		}
		if intact, err := section.Intact(ctx, chains); !intact {
			return false, err
		}
	}
	for name, r := range t.rosters {
		if !setHolds(name, len(r.members)) {
			return false, nil
		}
	}
	return true, nil
}

// remove leaves the kernel as if there had never been a policy.
func (t *table) remove(ctx context.Context) error {
	if !t.used {
		return nil
	}
	t.written, t.trusted = ruleset{}, false
	clear(t.rosters)
	clear(t.peers)
	if err := errors.Join(mangleSection.Remove(ctx), natSection.Remove(ctx)); err != nil {
		return err
	}
	var sets ipsets
	defer sets.close()
	names, err := listSets()
	for _, name := range names {
		err = errors.Join(err, sets.destroy(ctx, name))
	}
	if err != nil {
		return err
	}
	if err := os.Remove(t.marker()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("cannot note that the rules are gone: %w", err)
	}
	t.used = false
	return nil
}
