package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// wishes are what the pods already on nodes ask of those to come: affinity works in both directions.
// Each tally is by the domains of its term. Only sums and tests for any are made of them, so their order is of no account.
type wishes struct {
	// bans counts the pods that refuse to be near a term's pods.
	bans map[*term]tally
	// pulls sums the weights with which pods draw a term's pods, or push them away.
	pulls map[*term]tally
}

// requiredPull is how strongly a pod draws those that it was required to be near.
const requiredPull = 1

// recordWishes counts a pod's wishes or, with a sign of -1, takes them back.
func (c *cluster) recordWishes(p *corev1.Pod, n *node, sign int) {
	if p.Spec.Affinity == nil {
		return
	}
	record := func(tallies map[*term]tally, t *term, amount int) {
		if _, ok := tallies[t]; !ok {
			tallies[t] = t.topology.newTally()
		}
		tallies[t].add(n, sign*amount)
	}
	near, apart := affinities(p)
	for _, t := range c.termsOf(p.Namespace, apart.RequiredDuringSchedulingIgnoredDuringExecution) {
		record(c.wishes.bans, t, 1)
	}
	for _, t := range c.termsOf(p.Namespace, near.RequiredDuringSchedulingIgnoredDuringExecution) {
		record(c.wishes.pulls, t, requiredPull)
	}
	for _, preferred := range c.preferences(p) {
		record(c.wishes.pulls, preferred.term, preferred.weight)
	}
}

// about picks the tallies whose terms match the pod.
func about(p *pod, tallies map[*term]tally) (found []tally) {
	for t, tally := range tallies {
		if t.matches(p.Pod) {
			found = append(found, tally)
		}
	}
	return found
}

// filterPodAffinity wants, in the node's domain of each term, a pod that matches all the terms.
func filterPodAffinity(c *cluster, p *pod) filter {
	near, _ := affinities(p.Pod)
	terms := c.termsOf(p.Namespace, near.RequiredDuringSchedulingIgnoredDuringExecution)
	if len(terms) == 0 {
		return nil
	}
	// The first of a group of pods that want to be near each other may go anywhere, or none ever would.
	first, companions := matchesAll(terms, p.Pod), slices.Clone(c.countMatching(terms...))
	for _, s := range c.held { // a nominee may never come, so it is nobody's companion
		companions[s.node.index] -= oneIf(matchesAll(terms, s.pod.Pod))
	}
	tallies := make([]tally, len(terms))
	for i, t := range terms {
		tallies[i] = t.topology.sum(companions)
		first = first && !slices.ContainsFunc(tallies[i].pods, func(pods int) bool { return pods > 0 })
	}
	accompanied := func(n *node) bool {
		return !slices.ContainsFunc(tallies, func(t tally) bool { return !t.includes(n) || t.near(n) == 0 && !first })
	}
	return require(accompanied, "not near the pods that it needs", "node(s) didn't match pod affinity rules")
}

func filterPodAntiAffinity(c *cluster, p *pod) filter {
	_, apart := affinities(p.Pod)
	var tallies []tally
	for _, t := range c.termsOf(p.Namespace, apart.RequiredDuringSchedulingIgnoredDuringExecution) {
		tallies = append(tallies, t.topology.sum(c.countMatching(t)))
	}
	return avoid(tallies, "near a pod that it avoids", "node(s) didn't match pod anti-affinity rules")
}

func filterUnwanted(c *cluster, p *pod) filter {
	return avoid(about(p, c.wishes.bans), "near a pod that avoids it", "node(s) didn't satisfy existing pods anti-affinity rules")
}

func avoid(tallies []tally, brief, counted string) filter {
	if len(tallies) == 0 {
		return nil
	}
	return requireRoom(func(n *node) bool {
		return !slices.ContainsFunc(tallies, func(t tally) bool { return t.near(n) > 0 })
	}, brief, counted)
}

func scorePodAffinity(c *cluster, p *pod, fit []*node) []int64 {
	pulls := about(p, c.wishes.pulls)
	for _, preferred := range c.preferences(p.Pod) {
		pull := preferred.topology.sum(c.countMatching(preferred.term))
		for domain := range pull.pods {
			pull.pods[domain] *= preferred.weight
		}
		pulls = append(pulls, pull)
	}
	if len(pulls) == 0 {
		return nil
	}
	sums := rateEach(fit, func(n *node) (sum int64) {
		for _, pull := range pulls {
			sum += int64(pull.near(n))
		}
		return sum
	})
	return stretch(sums, slices.Min(sums), slices.Max(sums))
}
