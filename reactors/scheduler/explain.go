package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// These bound what is said of a large cluster, since all of it stays on the log.
const (
	maxNodesNamed        = 3
	maxObjectionsCounted = 10
)

// whyChosen reads like "n2 scored highest of 2 that fit; n1: untolerated taint".
func (o *outcome) whyChosen(best *node) string {
	parts := []string{best.Name + " is the only node that fits"}
	if len(o.fit) > 1 {
		parts[0] = fmt.Sprintf("%s scored highest of %d that fit", best.Name, len(o.fit))
	}
	for _, r := range o.refused[:min(len(o.refused), maxNodesNamed)] {
		parts = append(parts, r.node.Name+": "+r.objections[0].brief)
	}
	if more := len(o.refused) - maxNodesNamed; more > 0 {
		parts = append(parts, fmt.Sprintf("%d more ruled out", more))
	}
	return strings.Join(parts, "; ")
}

// whyNone reads like "0/5 nodes are available: 2 node(s) were unschedulable, 3 Insufficient cpu."
func (o *outcome) whyNone() string {
	if len(o.refused) == 0 {
		return "no nodes available to schedule pods"
	}
	why := o.blocked
	if why == "" {
		why = countObjections(o.refused)
	}
	return fmt.Sprintf("0/%d nodes are available: %s.", len(o.refused), why)
}

func countObjections(refused []refusal) string {
	nodes := map[string]int{}
	for _, r := range refused {
		for _, objection := range r.objections {
			nodes[objection.counted]++
		}
	}
	commonest := slices.SortedFunc(maps.Keys(nodes), func(a, b string) int { return cmp.Or(nodes[b]-nodes[a], cmp.Compare(a, b)) })
	var parts []string
	for _, counted := range commonest[:min(len(commonest), maxObjectionsCounted)] {
		parts = append(parts, fmt.Sprintf("%d %s", nodes[counted], counted))
	}
	slices.Sort(parts) // as text, which is the order that Kubernetes gives them in
	if more := len(commonest) - maxObjectionsCounted; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more reason(s)", more))
	}
	return strings.Join(parts, ", ")
}
