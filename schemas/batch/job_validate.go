package batch

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/podspec"
)

// These bound the lists of indexes in a Job's status, which would otherwise outgrow an object.
const (
	manyIndexes = 100_000
	// fewIndexes is how many may run, or fail, in a Job that has more than manyIndexes and limits retries by index.
	fewIndexes = 10_000
)

func validateJob(job *batchv1.Job) field.ErrorList {
	root := check.Namespaced(&job.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	f, spec := root.Child("spec"), &job.Spec
	checkJobSpec(f, spec)
	f.Child("selector").Selector(spec.Selector)
	if spec.Selector == nil {
		f.Child("selector").Required("")
	} else if !ptr.Deref(spec.ManualSelector, false) {
		checkIdentity(f, job)
	}
	if misses(spec.Selector, spec.Template.Labels) {
		f.Child("template", "metadata", "labels").Invalid(spec.Template.Labels, "`selector` does not match template `labels`")
	}
	if completions := ptr.Deref(spec.Completions, 0); Indexed(spec) && completions > 0 {
		if last := fmt.Sprintf("%s-%d", job.Name, completions-1); len(validation.IsDNS1123Label(last)) > 0 {
			root.Child("metadata", "name").Invalid(job.Name, "would give a pod the host name "+last+", which is not a DNS label")
		}
	}
	return root.Faults()
}

// misses reports whether a selector is valid, and yet does not match.
func misses(selector *metav1.LabelSelector, set labels.Set) bool {
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && !matcher.Matches(set)
}

// checkIdentity catches the copy of another Job, which would take that one's pods.
func checkIdentity(spec check.Field, job *batchv1.Job) {
	own := identity(job)
	for _, key := range check.Keys(own) {
		f := spec.Child("template", "metadata", "labels").Key(key)
		if value, ok := job.Spec.Template.Labels[key]; !ok {
			f.Required(fmt.Sprintf("must be '%s'", own[key]))
		} else if value != own[key] {
			f.Invalid(value, fmt.Sprintf("must be '%s'", own[key]))
		}
	}
	if misses(job.Spec.Selector, own) {
		spec.Child("selector").Invalid(job.Spec.Selector, "`selector` not auto-generated: leave it out, or set `manualSelector`")
	}
}

// checkJobSpec checks all but the selector, which the template of a CronJob lacks.
func checkJobSpec(f check.Field, spec *batchv1.JobSpec) {
	check.NotNegative(f.Child("parallelism"), ptr.Deref(spec.Parallelism, 0))
	check.NotNegative(f.Child("completions"), ptr.Deref(spec.Completions, 0))
	check.NotNegative(f.Child("activeDeadlineSeconds"), ptr.Deref(spec.ActiveDeadlineSeconds, 0))
	check.NotNegative(f.Child("backoffLimit"), ptr.Deref(spec.BackoffLimit, 0))
	check.NotNegative(f.Child("ttlSecondsAfterFinished"), ptr.Deref(spec.TTLSecondsAfterFinished, 0))
	check.NotNegative(f.Child("backoffLimitPerIndex"), ptr.Deref(spec.BackoffLimitPerIndex, 0))
	check.NotNegative(f.Child("maxFailedIndexes"), ptr.Deref(spec.MaxFailedIndexes, 0))
	if spec.MaxFailedIndexes != nil && spec.BackoffLimitPerIndex == nil {
		f.Child("backoffLimitPerIndex").Required("must be set with maxFailedIndexes")
	}
	if by := spec.ManagedBy; by != nil {
		f.Add(validation.IsDomainPrefixedPath(f.Child("managedBy").Path(), *by)...)
		f.Child("managedBy").MaxBytes(len(*by), 63)
	}
	if mode := ptr.Deref(spec.CompletionMode, batchv1.NonIndexedCompletion); Indexed(spec) {
		checkIndexed(f, spec)
	} else if check.OneOf(f.Child("completionMode"), mode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion) {
		checkNotIndexed(f, spec)
	}

	replacements := []batchv1.PodReplacementPolicy{batchv1.Failed, batchv1.TerminatingOrFailed}
	if spec.PodFailurePolicy != nil {
		checkFailurePolicy(f.Child("podFailurePolicy", "rules"), spec)
		replacements = replacements[:1]
	}
	check.NilOrOneOf(f.Child("podReplacementPolicy"), spec.PodReplacementPolicy, replacements...)

	podspec.CheckTemplate(f.Child("template"), &spec.Template)
	switch f, policy := f.Child("template", "spec", "restartPolicy"), spec.Template.Spec.RestartPolicy; {
	case policy == corev1.RestartPolicyAlways:
		f.Required(`valid values: "OnFailure", "Never"`)
	case policy == corev1.RestartPolicyOnFailure && spec.PodFailurePolicy != nil:
		f.Invalid(policy, `must be "Never" with a podFailurePolicy`)
	}
}

func checkIndexed(f check.Field, spec *batchv1.JobSpec) {
	completions, mostRunning := ptr.Deref(spec.Completions, 0), int32(manyIndexes)
	mostFailed := completions
	if completions > manyIndexes && spec.BackoffLimitPerIndex != nil {
		mostRunning, mostFailed = fewIndexes, fewIndexes
		if spec.MaxFailedIndexes == nil {
			f.Child("maxFailedIndexes").Required(fmt.Sprintf("must be set with more than %d completions", manyIndexes))
		}
	}
	checkAtMost(f.Child("parallelism"), spec.Parallelism, mostRunning)
	if spec.Completions == nil {
		f.Child("completions").Required("must be set when completionMode is Indexed")
	} else {
		checkAtMost(f.Child("maxFailedIndexes"), spec.MaxFailedIndexes, mostFailed)
	}
	if spec.SuccessPolicy != nil {
		checkSuccessPolicy(f.Child("successPolicy", "rules"), spec.SuccessPolicy.Rules, completions)
	}
}

func checkAtMost(f check.Field, value *int32, most int32) {
	if value != nil && *value > most {
		f.Invalid(*value, fmt.Sprintf("must be less than or equal to %d", most))
	}
}

func checkNotIndexed(f check.Field, spec *batchv1.JobSpec) {
	const why = "needs completionMode Indexed"
	if spec.BackoffLimitPerIndex != nil {
		f.Child("backoffLimitPerIndex").Invalid(*spec.BackoffLimitPerIndex, why)
	}
	if spec.MaxFailedIndexes != nil {
		f.Child("maxFailedIndexes").Invalid(*spec.MaxFailedIndexes, why)
	}
	if spec.SuccessPolicy != nil {
		f.Child("successPolicy").Invalid(spec.SuccessPolicy, why)
	}
}

func validateJobUpdate(job, old *batchv1.Job) field.ErrorList {
	root := check.Update(&job.ObjectMeta, &old.ObjectMeta, validateJob(job)...)
	f, spec, was := root.Child("spec"), &job.Spec, &old.Spec
	if !Indexed(spec) {
		f.Child("completions").Immutable(spec.Completions, was.Completions)
	} else if spec.Completions != nil && !ptr.Equal(spec.Completions, was.Completions) && !ptr.Equal(spec.Completions, spec.Parallelism) {
		f.Child("completions").Invalid(*spec.Completions, "may change only together with parallelism, to the same value")
	}
	f.Child("selector").Immutable(spec.Selector, was.Selector)
	f.Child("completionMode").Immutable(spec.CompletionMode, was.CompletionMode)
	f.Child("podFailurePolicy").Immutable(spec.PodFailurePolicy, was.PodFailurePolicy)
	f.Child("successPolicy").Immutable(spec.SuccessPolicy, was.SuccessPolicy)
	f.Child("backoffLimitPerIndex").Immutable(spec.BackoffLimitPerIndex, was.BackoffLimitPerIndex)
	f.Child("managedBy").Immutable(spec.ManagedBy, was.ManagedBy)
	if Suspended(old) && old.Status.StartTime == nil { // a queue may still choose where the Job is to run
		f.Child("template").Immutable(unplaced(&spec.Template), unplaced(&was.Template))
	} else {
		f.Child("template").Immutable(&spec.Template, &was.Template)
	}
	return root.Faults()
}

// unplaced copies a template without what steers its pods to nodes.
func unplaced(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	t := template.DeepCopy()
	affinity := ptr.Deref(t.Spec.Affinity, corev1.Affinity{})
	affinity.NodeAffinity = nil
	t.Labels, t.Annotations = nil, nil
	t.Spec.Affinity, t.Spec.NodeSelector, t.Spec.Tolerations, t.Spec.SchedulingGates = &affinity, nil, nil, nil
	return t
}
