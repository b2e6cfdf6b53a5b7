package batch

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"wake/schemas/check"
	"wake/schemas/podspec"
)

const (
	maxRules      = 20
	maxPatterns   = 20
	maxExitCodes  = 255
	maxIndexBytes = 64 << 10
)

func checkFailurePolicy(list check.Field, spec *batchv1.JobSpec) {
	list.MaxItems(len(spec.PodFailurePolicy.Rules), maxRules)
	for i, rule := range spec.PodFailurePolicy.Rules {
		f := list.Index(i)
		check.NeedOneOf(f.Child("action"), rule.Action, batchv1.PodFailurePolicyActionCount, batchv1.PodFailurePolicyActionFailIndex,
			batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionIgnore)
		if rule.Action == batchv1.PodFailurePolicyActionFailIndex && spec.BackoffLimitPerIndex == nil {
			f.Child("action").Invalid(rule.Action, "needs backoffLimitPerIndex")
		}
		if (rule.OnExitCodes != nil) == (len(rule.OnPodConditions) > 0) {
			f.Invalid(rule, "must have either onExitCodes or onPodConditions")
		}
		if rule.OnExitCodes != nil {
			checkExitCodes(f.Child("onExitCodes"), rule.OnExitCodes, &spec.Template.Spec)
		}
		f = f.Child("onPodConditions")
		f.MaxItems(len(rule.OnPodConditions), maxPatterns)
		for j, pattern := range rule.OnPodConditions {
			f.Index(j).Child("type").Is(string(pattern.Type), validation.IsQualifiedName)
			check.NeedOneOf(f.Index(j).Child("status"), pattern.Status, corev1.ConditionFalse, corev1.ConditionTrue, corev1.ConditionUnknown)
		}
	}
}

func checkExitCodes(f check.Field, on *batchv1.PodFailurePolicyOnExitCodesRequirement, pod *corev1.PodSpec) {
	check.NeedOneOf(f.Child("operator"), on.Operator, batchv1.PodFailurePolicyOnExitCodesOpIn, batchv1.PodFailurePolicyOnExitCodesOpNotIn)
	named := func(c *corev1.Container) bool { return c.Name == *on.ContainerName }
	if on.ContainerName != nil && !slices.ContainsFunc(slices.Collect(podspec.Containers(pod)), named) {
		f.Child("containerName").Invalid(*on.ContainerName, "the template has no such container")
	}
	f = f.Child("values")
	f.MaxItems(len(on.Values), maxExitCodes)
	if len(on.Values) == 0 || !slices.IsSorted(on.Values) {
		f.Invalid(on.Values, "must list at least one exit code, in ascending order")
	}
	seen := sets.New[int32]()
	for i, code := range on.Values {
		if code == 0 && on.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn {
			f.Index(i).Invalid(code, "is no failure, so the operator In cannot match it")
		}
		check.Unique(f.Index(i), seen, code)
	}
}

func checkSuccessPolicy(list check.Field, rules []batchv1.SuccessPolicyRule, completions int32) {
	if len(rules) == 0 {
		list.Required("a successPolicy needs a rule")
	}
	list.MaxItems(len(rules), maxRules)
	for i, rule := range rules {
		f, candidates := list.Index(i), completions
		if rule.SucceededIndexes == nil && rule.SucceededCount == nil {
			f.Required("must have succeededIndexes, succeededCount or both")
		}
		if text := rule.SucceededIndexes; text != nil {
			f.Child("succeededIndexes").MaxBytes(len(*text), maxIndexBytes)
			candidates = int32(checkIndexes(f.Child("succeededIndexes"), *text, completions).Len())
		}
		if rule.SucceededCount != nil {
			check.Between(f.Child("succeededCount"), *rule.SucceededCount, 0, candidates)
		}
	}
}

// checkIndexes returns the set that text stands for, if it is right.
func checkIndexes(f check.Field, text string, completions int32) Indexes {
	set, err := ParseIndexes(text)
	if err == nil && set.Below(int(completions)).Len() < set.Len() {
		err = fmt.Errorf("every index must be less than completions, which is %d", completions)
	}
	if err != nil {
		f.Invalid(text, err.Error())
		return nil
	}
	return set
}
