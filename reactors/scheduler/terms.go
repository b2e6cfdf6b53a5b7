package scheduler

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
)

// term is a PodAffinityTerm, resolved: a set of pods, and the topology in which to be near them or not.
// The API server has already merged matchLabelKeys and mismatchLabelKeys into its selector.
type term struct {
	name       string
	selector   labels.Selector
	namespaces map[string]bool
	topology   *topology
}

// selectorOf reads a label selector. One that is absent, or that cannot be read, selects nothing.
func selectorOf(written *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// term resolves a term of a pod in that namespace. Pods that say the same share one.
func (c *cluster) term(namespace string, written *corev1.PodAffinityTerm) *term {
	encoded, _ := written.Marshal() // it holds only strings, so it always encodes; map keys are sorted
	key := namespace + " " + string(encoded)
	if t, ok := c.terms[key]; ok {
		return t
	}
	t := &term{
		name: strconv.Itoa(len(c.terms)), selector: selectorOf(written.LabelSelector),
		namespaces: map[string]bool{}, topology: c.topology(written.TopologyKey),
	}
	for _, name := range written.Namespaces {
		t.namespaces[name] = true
	}
	if written.NamespaceSelector != nil {
		for ns := range view.Select(c.view, core.Namespaces, "", selectorOf(written.NamespaceSelector)) {
			t.namespaces[ns.Object.Name] = true
		}
	} else if len(written.Namespaces) == 0 {
		t.namespaces[namespace] = true
	}
	c.terms[key] = t
	return t
}

func (c *cluster) termsOf(namespace string, written []corev1.PodAffinityTerm) (terms []*term) {
	for i := range written {
		terms = append(terms, c.term(namespace, &written[i]))
	}
	return terms
}

func (t *term) matches(p *corev1.Pod) bool {
	return t.namespaces[p.Namespace] && t.selector.Matches(labels.Set(p.Labels))
}

func matchesAll(terms []*term, p *corev1.Pod) bool {
	return !slices.ContainsFunc(terms, func(t *term) bool { return !t.matches(p) })
}

// countMatching gives, by node, the number of pods that match every one of the terms.
func (c *cluster) countMatching(terms ...*term) []int {
	name := "terms"
	for _, t := range terms {
		name += " " + t.name
	}
	return c.count(name, view.Select(c.view, core.Pods, "", terms[0].selector), func(p *corev1.Pod) bool { return matchesAll(terms, p) })
}

// affinities gives a pod's rules about other pods, which are empty if it has none.
func affinities(p *corev1.Pod) (near corev1.PodAffinity, apart corev1.PodAntiAffinity) {
	if a := p.Spec.Affinity; a != nil {
		return ptr.Deref(a.PodAffinity, near), ptr.Deref(a.PodAntiAffinity, apart)
	}
	return near, apart
}

// preference draws a pod towards the pods of a term or, with a negative weight, away from them.
type preference struct {
	*term
	weight int
}

func (c *cluster) preferences(p *corev1.Pod) (all []preference) {
	near, apart := affinities(p)
	for _, w := range near.PreferredDuringSchedulingIgnoredDuringExecution {
		all = append(all, preference{c.term(p.Namespace, &w.PodAffinityTerm), int(w.Weight)})
	}
	for _, w := range apart.PreferredDuringSchedulingIgnoredDuringExecution {
		all = append(all, preference{c.term(p.Namespace, &w.PodAffinityTerm), -int(w.Weight)})
	}
	return all
}
