package podspec

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"wake/schemas/check"
)

const (
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
)

func checkScheduling(f check.Field, spec *corev1.PodSpec) {
	f.Child("nodeName").May(spec.NodeName, validation.IsDNS1123Subdomain)
	f.Child("nodeSelector").Labels(spec.NodeSelector)
	f.Child("priorityClassName").May(spec.PriorityClassName, validation.IsDNS1123Subdomain)
	check.NilOrOneOf(f.Child("preemptionPolicy"), spec.PreemptionPolicy, corev1.PreemptLowerPriority, corev1.PreemptNever)
	for i, toleration := range spec.Tolerations {
		checkToleration(f.Child("tolerations").Index(i), toleration)
	}
	gates := sets.New[string]()
	for i, gate := range spec.SchedulingGates {
		f.Child("schedulingGates").Index(i).Is(gate.Name, validation.IsQualifiedName)
		check.Unique(f.Child("schedulingGates").Index(i), gates, gate.Name)
	}
	for i, constraint := range spec.TopologySpreadConstraints {
		checkSpread(f.Child("topologySpreadConstraints").Index(i), constraint, spec.TopologySpreadConstraints[i+1:])
	}
	if a := spec.Affinity; a != nil {
		checkNodeAffinity(f.Child("affinity", "nodeAffinity"), a.NodeAffinity)
		checkPodAffinity(f.Child("affinity", "podAffinity"), a.PodAffinity)
		checkPodAffinity(f.Child("affinity", "podAntiAffinity"), (*corev1.PodAffinity)(a.PodAntiAffinity))
	}
}

// CheckTaintEffect checks the effect of a taint, or of a toleration that names one.
func CheckTaintEffect(f check.Field, effect corev1.TaintEffect) {
	check.NeedOneOf(f, effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
}

func checkToleration(f check.Field, t corev1.Toleration) {
	f.Child("key").May(t.Key, validation.IsQualifiedName)
	operator := f.Child("operator") // faults of the value too: path as in Kubernetes
	if t.Key == "" && t.Operator != corev1.TolerationOpExists {
		operator.Invalid(t.Operator, "must be Exists when `key` is empty, which tolerates every taint")
	}
	switch t.Operator {
	case "", corev1.TolerationOpEqual:
		operator.Is(t.Value, validation.IsValidLabelValue)
	case corev1.TolerationOpExists:
		if t.Value != "" {
			operator.Invalid(t.Operator, "`value` must be empty when `operator` is Exists")
		}
	default:
		check.OneOf(operator, t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
	}
	if t.Effect != "" {
		CheckTaintEffect(f.Child("effect"), t.Effect)
	}
	if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
		f.Child("effect").Invalid(t.Effect, "must be NoExecute when `tolerationSeconds` is set")
	}
}

func checkSpread(f check.Field, c corev1.TopologySpreadConstraint, later []corev1.TopologySpreadConstraint) {
	check.Positive(f.Child("maxSkew"), c.MaxSkew)
	f.Child("topologyKey").Need(c.TopologyKey)
	check.OneOf(f.Child("whenUnsatisfiable"), c.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
	if slices.ContainsFunc(later, func(other corev1.TopologySpreadConstraint) bool {
		return other.TopologyKey == c.TopologyKey && other.WhenUnsatisfiable == c.WhenUnsatisfiable
	}) {
		f.Child("{topologyKey, whenUnsatisfiable}").Duplicate(fmt.Sprintf("{%s, %s}", c.TopologyKey, c.WhenUnsatisfiable))
	}
	if c.MinDomains != nil {
		check.Positive(f.Child("minDomains"), *c.MinDomains)
		if c.WhenUnsatisfiable != corev1.DoNotSchedule {
			f.Child("minDomains").Invalid(*c.MinDomains, "may be set only with whenUnsatisfiable=DoNotSchedule")
		}
	}
	check.NilOrOneOf(f.Child("nodeAffinityPolicy"), c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	check.NilOrOneOf(f.Child("nodeTaintsPolicy"), c.NodeTaintsPolicy, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	checkPodSelection(f, c.LabelSelector, c.MatchLabelKeys, nil)
}

func checkNodeAffinity(f check.Field, a *corev1.NodeAffinity) {
	if a == nil {
		return
	}
	if selector := a.RequiredDuringSchedulingIgnoredDuringExecution; selector != nil {
		checkNodeSelector(f.Child(required), selector)
	}
	for i, term := range a.PreferredDuringSchedulingIgnoredDuringExecution {
		f := f.Child(preferred).Index(i)
		check.Between(f.Child("weight"), term.Weight, 1, 100)
		checkNodeTerm(f.Child("preference"), term.Preference, func(string) []string { return nil })
	}
}

func checkNodeSelector(f check.Field, selector *corev1.NodeSelector) {
	terms := f.Child("nodeSelectorTerms")
	needItems(terms, selector.NodeSelectorTerms)
	for i, term := range selector.NodeSelectorTerms {
		checkNodeTerm(terms.Index(i), term, validation.IsValidLabelValue)
	}
}

func checkNodeTerm(f check.Field, term corev1.NodeSelectorTerm, value check.Format) {
	for i, r := range term.MatchExpressions {
		checkNodeLabel(f.Child("matchExpressions").Index(i), r, value)
	}
	for i, r := range term.MatchFields {
		checkNodeField(f.Child("matchFields").Index(i), r)
	}
}

func checkNodeLabel(f check.Field, r corev1.NodeSelectorRequirement, format check.Format) {
	f.Child("key").Is(r.Key, validation.IsQualifiedName)
	values := f.Child("values")
	switch r.Operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		needItems(values, r.Values)
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		if len(r.Values) > 0 {
			values.Forbidden("must be empty when `operator` is Exists or DoesNotExist")
		}
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if len(r.Values) != 1 {
			values.Required("must have exactly one value when `operator` is Gt or Lt")
		}
	default:
		f.Child("operator").Invalid(r.Operator, "must be In, NotIn, Exists, DoesNotExist, Gt or Lt")
	}
	for i, value := range r.Values {
		values.Index(i).Is(value, format)
	}
}

func checkNodeField(f check.Field, r corev1.NodeSelectorRequirement) {
	if r.Operator != corev1.NodeSelectorOpIn && r.Operator != corev1.NodeSelectorOpNotIn {
		f.Child("operator").Invalid(r.Operator, "must be In or NotIn")
	} else if len(r.Values) != 1 {
		f.Child("values").Required("must have exactly one value")
	}
	if r.Key != metav1.ObjectNameField {
		f.Child("key").Invalid(r.Key, "must be "+metav1.ObjectNameField)
		return
	}
	for i, value := range r.Values {
		f.Child("values").Index(i).Is(value, validation.IsDNS1123Subdomain)
	}
}

func checkPodAffinity(f check.Field, a *corev1.PodAffinity) {
	if a == nil {
		return
	}
	for i, term := range a.RequiredDuringSchedulingIgnoredDuringExecution {
		checkPodTerm(f.Child(required).Index(i), term)
	}
	for i, term := range a.PreferredDuringSchedulingIgnoredDuringExecution {
		f := f.Child(preferred).Index(i)
		check.Between(f.Child("weight"), term.Weight, 1, 100)
		checkPodTerm(f.Child("podAffinityTerm"), term.PodAffinityTerm)
	}
}

func checkPodTerm(f check.Field, term corev1.PodAffinityTerm) {
	f.Child("topologyKey").Need(term.TopologyKey)
	f.Child("topologyKey").Is(term.TopologyKey, validation.IsQualifiedName)
	f.Child("namespaceSelector").Selector(term.NamespaceSelector)
	for _, namespace := range term.Namespaces {
		f.Child("namespace").Is(namespace, validation.IsDNS1123Label) // path as in Kubernetes
	}
	checkPodSelection(f, term.LabelSelector, term.MatchLabelKeys, term.MismatchLabelKeys)
}

func checkPodSelection(f check.Field, selector *metav1.LabelSelector, match, mismatch []string) {
	f.Child("labelSelector").Selector(selector)
	checkLabelKeys(f.Child("matchLabelKeys"), match, selector)
	checkLabelKeys(f.Child("mismatchLabelKeys"), mismatch, selector)
	for i, key := range match {
		if slices.Contains(mismatch, key) {
			f.Child("matchLabelKeys").Index(i).Invalid(key, "is also among mismatchLabelKeys")
		}
		if selector != nil && mentions(selector, key) > 1 { // one mention is that of MergeLabelKeys
			f.Index(i).Invalid(key, "is in both matchLabelKeys and labelSelector") // path as in Kubernetes
		}
	}
}

func checkLabelKeys(f check.Field, keys []string, selector *metav1.LabelSelector) {
	if len(keys) > 0 && selector == nil {
		f.Forbidden("needs a labelSelector")
		return
	}
	for i, key := range keys {
		f.Index(i).Is(key, validation.IsQualifiedName)
	}
}

func mentions(selector *metav1.LabelSelector, key string) (n int) {
	if _, ok := selector.MatchLabels[key]; ok {
		n++
	}
	for _, expression := range selector.MatchExpressions {
		n += count(expression.Key == key)
	}
	return n
}
