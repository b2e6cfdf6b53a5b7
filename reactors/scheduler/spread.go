package scheduler

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
)

// spread is a topology spread constraint, with the pods that it counts in each domain.
type spread struct {
	tally
	// eligible marks the domains that have a node which the constraint takes into account.
	eligible            []bool
	maxSkew, minDomains int
	// self is 1 if the pod being placed will count, and otherwise 0.
	self int
}

// spreads evaluates the pod's hard or soft constraints. A node counts only if it has the labels of them all.
// The API server has already merged matchLabelKeys into their selectors.
func (c *cluster) spreads(p *pod, action corev1.UnsatisfiableConstraintAction) (all []spread) {
	var constraints []corev1.TopologySpreadConstraint
	for _, constraint := range p.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == action {
			t := c.topology(constraint.TopologyKey)
			constraints = append(constraints, constraint)
			all = append(all, spread{
				tally: t.newTally(), eligible: make([]bool, t.domains),
				maxSkew: int(constraint.MaxSkew), minDomains: int(ptr.Deref(constraint.MinDomains, 1)),
			})
		}
	}
	for i := range constraints {
		s, selector := &all[i], selectorOf(constraints[i].LabelSelector)
		if selector.Matches(labels.Set(p.Labels)) {
			s.self = 1
		}
		peers, considers := c.countPeers(p.Namespace, selector), c.considered(&constraints[i], p)
		for _, n := range c.nodes {
			if inAll(all, n) && considers(n) {
				s.add(n, peers[n.index])
				s.eligible[s.domainOf[n.index]] = true
			}
		}
	}
	return all
}

func inAll(spreads []spread, n *node) bool {
	for i := range spreads {
		if !spreads[i].includes(n) {
			return false
		}
	}
	return true
}

// considered applies the constraint's policies for the nodes that the pod itself could not use.
func (c *cluster) considered(constraint *corev1.TopologySpreadConstraint, p *pod) func(*node) bool {
	const honor, ignore = corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore
	selected := c.selectedBy(p)
	anyLabels := ptr.Deref(constraint.NodeAffinityPolicy, honor) == ignore
	anyTaints := ptr.Deref(constraint.NodeTaintsPolicy, ignore) == ignore
	return func(n *node) bool { return (anyLabels || selected[n.index]) && (anyTaints || p.barredBy(n) == nil) }
}

// countPeers leaves out terminating pods, which would otherwise skew a rollout.
// As in Kubernetes, a selector without requirements counts no pod.
func (c *cluster) countPeers(namespace string, selector labels.Selector) []int {
	if requirements, _ := selector.Requirements(); len(requirements) == 0 {
		return make([]int, len(c.nodes))
	}
	return c.count("peers "+namespace+" "+selector.String(), view.Select(c.view, core.Pods, namespace, selector), func(other *corev1.Pod) bool {
		return other.Namespace == namespace && other.DeletionTimestamp == nil && selector.Matches(labels.Set(other.Labels))
	})
}

// floor is the number of pods in the emptiest domain. While there are too few domains, the missing ones are the emptiest.
func (s *spread) floor() int {
	fewest, domains := math.MaxInt, 0
	for domain, pods := range s.pods {
		if s.eligible[domain] {
			fewest, domains = min(fewest, pods), domains+1
		}
	}
	if domains < s.minDomains {
		return 0
	}
	return fewest
}

var (
	tooSkewed = []objection{{"would skew the pod's spread", "node(s) didn't match pod topology spread constraints", true}}
	noDomain  = []objection{{"lacks a label to spread by", "node(s) didn't match pod topology spread constraints (missing required label)", false}}
)

func filterSpread(c *cluster, p *pod) filter {
	spreads := c.spreads(p, corev1.DoNotSchedule)
	if len(spreads) == 0 {
		return nil
	}
	floors := make([]int, len(spreads))
	for i := range spreads {
		floors[i] = spreads[i].floor()
	}
	return func(n *node) []objection {
		for i := range spreads {
			if s := &spreads[i]; !s.includes(n) {
				return noDomain
			} else if s.near(n)+s.self-floors[i] > s.maxSkew {
				return tooSkewed
			}
		}
		return nil
	}
}

// defaultSpreads keep the pods of one owner apart, over nodes and less strongly over zones.
func (c *cluster) defaultSpreads(p *pod) []spread {
	owner := metav1.GetControllerOfNoCopy(p)
	if owner == nil {
		return nil
	}
	siblings := c.count("siblings "+string(owner.UID), view.Owned(c.view, core.Pods, owner.UID), func(other *corev1.Pod) bool {
		controller := metav1.GetControllerOfNoCopy(other)
		return controller != nil && controller.UID == owner.UID && other.DeletionTimestamp == nil
	})
	return []spread{
		{tally: c.topology(corev1.LabelHostname).sum(siblings), maxSkew: 3},
		{tally: c.topology(corev1.LabelTopologyZone).sum(siblings), maxSkew: 5},
	}
}

func scoreSpread(c *cluster, p *pod, fit []*node) []int64 {
	if len(p.Spec.TopologySpreadConstraints) == 0 {
		return favourEmptiest(c.defaultSpreads(p), fit)
	}
	// A node without the labels that the pod asked to be spread by is the last resort.
	spreads := c.spreads(p, corev1.ScheduleAnyway)
	labelled := slices.DeleteFunc(slices.Clone(fit), func(n *node) bool { return !inAll(spreads, n) })
	scores := favourEmptiest(spreads, labelled)
	if scores == nil {
		return nil
	}
	byNode := make([]int64, len(c.nodes))
	for i, n := range labelled {
		byNode[n.index] = scores[i]
	}
	return rateEach(fit, func(n *node) int64 { return byNode[n.index] })
}

// favourEmptiest gives maxScore to the least crowded nodes, and less to the others by how much more crowded they are.
func favourEmptiest(spreads []spread, nodes []*node) []int64 {
	if len(spreads) == 0 || len(nodes) == 0 {
		return nil
	}
	crowding := make([]int64, len(nodes))
	for _, s := range spreads {
		// A pod weighs more among many domains, where it is easier to avoid. A wide maxSkew dilutes the differences.
		weight := math.Log(float64(s.domains + 2))
		for i, n := range nodes {
			if s.includes(n) {
				crowding[i] += int64(math.Round(float64(s.near(n))*weight)) + int64(s.maxSkew-1)
			}
		}
	}
	least, most := slices.Min(crowding), max(slices.Max(crowding), 1)
	return stretch(crowding, least+most, least)
}
