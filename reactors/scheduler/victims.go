package scheduler

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"wake/projections/view"
	"wake/reactors/disruption"
	"wake/schemas/core"
	"wake/schemas/event"
)

// candidate takes every pod of lower priority off a node and, if that makes room, puts back as many as it can:
// first those that a budget protects, and among equals the more important. It leaves the cluster as it found it.
//
// A pod that is leaving anyway is never put back and is no victim, so a nominee that is tried again ends no other.
func (c *cluster) candidate(p *pod, n *node) (*candidate, []objection) {
	var staying []podEntry
	lifted := map[*corev1.Pod]seat{}
	for entry := range view.OnNode(c.view, core.Pods, n.Name) {
		if other := entry.Object; occupies(other) && scheduling.PodPriority(other) < scheduling.PodPriority(p.Pod) {
			lifted[other] = seat{newPod(other), n}
			c.lift(lifted[other])
			if other.DeletionTimestamp == nil && !c.doomed[other] {
				staying = append(staying, entry)
			}
		}
	}
	defer func() {
		for _, s := range lifted { // sums and sets, so in any order
			c.put(s)
		}
	}()
	if objections := firstObjections(c.filtersFor(p), n); len(objections) > 0 {
		return nil, objections
	}

	slices.SortFunc(staying, byImportance)
	found := &candidate{node: n}
	protected, others := c.protected(staying)
	for i, entry := range slices.Concat(protected, others) {
		s := lifted[entry.Object]
		if c.put(s); len(firstObjections(c.filtersFor(p), n)) == 0 {
			delete(lifted, entry.Object)
			continue
		}
		c.lift(s)
		found.victims, found.violations = append(found.victims, entry), found.violations+oneIf(i < len(protected))
	}
	slices.SortFunc(found.victims, byImportance)
	return found, nil
}

func byPriority(a, b *corev1.Pod) int {
	return cmp.Compare(scheduling.PodPriority(b), scheduling.PodPriority(a))
}

func byImportance(a, b podEntry) int {
	return cmp.Or(byPriority(a.Object, b.Object), cmp.Compare(a.Marks.Created, b.Marks.Created))
}

// protected splits pods, the most important first, by whether deleting them would overdraw a disruption budget.
// What a budget allows goes to the least important, as those are the likeliest victims.
func (c *cluster) protected(pods []podEntry) (protected, others []podEntry) {
	spent := map[event.Subject]int32{}
	for _, entry := range slices.Backward(pods) {
		overdraws := false
		for _, budget := range c.budgetsOver(entry.Object) {
			spent[budget]++
			overdraws = overdraws || spent[budget] > c.allowances[budget]
		}
		if overdraws {
			protected = append(protected, entry)
		} else {
			others = append(others, entry)
		}
	}
	slices.Reverse(protected)
	slices.Reverse(others)
	return protected, others
}

// budgetsOver names the budgets that count a pod as healthy, and sees that each is in c.allowances.
func (c *cluster) budgetsOver(p *corev1.Pod) (budgets []event.Subject) {
	if !disruption.Healthy(p) {
		return nil
	}
	for _, budget := range disruption.Over(c.view, p) {
		if _, counted := c.allowances[budget.Subject]; !counted {
			c.allowances[budget.Subject] = disruption.CountOf(c.view, budget.Object).Allowed()
		}
		budgets = append(budgets, budget.Subject)
	}
	return budgets
}

// doom records that the decision deletes a pod. It keeps its room until it has stopped.
func (c *cluster) doom(p *corev1.Pod) {
	c.doomed[p] = true
	for _, budget := range c.budgetsOver(p) {
		c.allowances[budget]--
	}
}
