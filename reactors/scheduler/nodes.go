package scheduler

import (
	"maps"
	"reflect"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"wake/schemas/core"
)

// filterCordon reads spec.unschedulable itself, because the taint that mirrors it comes an event later.
func filterCordon(_ *cluster, p *pod) filter {
	if p.tolerates(&corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		return nil
	}
	return require(func(n *node) bool { return !n.Spec.Unschedulable }, "cordoned", "node(s) were unschedulable")
}

// taintsOf includes the taint that a node which is not ready is about to get, so that no pod slips in before it.
func taintsOf(n *corev1.Node) []corev1.Taint {
	marksUnready := func(t corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectNoSchedule && (t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable)
	}
	if core.NodeReady(n) || slices.ContainsFunc(n.Spec.Taints, marksUnready) {
		return n.Spec.Taints
	}
	return append(slices.Clone(n.Spec.Taints), corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
}

func filterTaints(_ *cluster, p *pod) filter {
	return func(n *node) []objection {
		if taint := p.barredBy(n); taint != nil {
			return []objection{{brief: "untolerated taint", counted: "node(s) had untolerated taint {" + taint.Key + ": " + taint.Value + "}"}}
		}
		return nil
	}
}

// barredBy finds a taint that keeps the pod off the node, or nil.
func (p *pod) barredBy(n *node) *corev1.Taint {
	for i := range n.taints {
		if taint := &n.taints[i]; taint.Effect != corev1.TaintEffectPreferNoSchedule && !p.tolerates(taint) {
			return taint
		}
	}
	return nil
}

func (p *pod) tolerates(taint *corev1.Taint) bool {
	const numericOperators = true // whether Lt and Gt may be used is for validation to say
	return scheduling.TolerationsTolerateTaint(logr.Discard(), p.Spec.Tolerations, taint, numericOperators)
}

// scoreTaints favours the nodes with the fewest PreferNoSchedule taints that the pod does not tolerate.
func scoreTaints(_ *cluster, p *pod, fit []*node) []int64 {
	taints := rateEach(fit, func(n *node) (count int64) {
		for i := range n.taints {
			if taint := &n.taints[i]; taint.Effect == corev1.TaintEffectPreferNoSchedule && !p.tolerates(taint) {
				count++
			}
		}
		return count
	})
	return stretch(taints, slices.Max(taints), 0)
}

func filterNodeAffinity(c *cluster, p *pod) filter {
	selected := c.selectedBy(p)
	return require(func(n *node) bool { return selected[n.index] },
		"does not match the pod's node selector or affinity", "node(s) didn't match Pod's node affinity/selector")
}

// selection is the nodes that the last pod asked about selects.
type selection struct {
	labels   map[string]string
	required *corev1.NodeSelector
	byNode   []bool
}

// selectedBy applies the pod's node selector and required node affinity. A term that cannot be read selects nothing.
func (c *cluster) selectedBy(p *pod) []bool {
	s := selection{labels: p.Spec.NodeSelector}
	if a := p.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		s.required = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if last := c.selection; last.byNode != nil && maps.Equal(last.labels, s.labels) && reflect.DeepEqual(last.required, s.required) {
		return last.byNode
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(p.Pod)
	for _, n := range c.nodes {
		matches, err := affinity.Match(n.Node)
		s.byNode = append(s.byNode, matches && err == nil)
	}
	c.selection = s
	return s.byNode
}

func scoreNodeAffinity(_ *cluster, p *pod, fit []*node) []int64 {
	if p.Spec.Affinity == nil || p.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	preferred, err := nodeaffinity.NewPreferredSchedulingTerms(p.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if err != nil {
		return nil // a preference that cannot be read is no reason to leave the pod waiting
	}
	weights := rateEach(fit, func(n *node) int64 { return preferred.Score(n.Node) })
	return stretch(weights, 0, slices.Max(weights))
}
