// Package batch defines the kinds of the batch API group: work that runs to an end, once or on a schedule.
package batch

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/podspec"
	"wake/schemas/table"
)

// Jobs is the Job kind.
var Jobs = kind.Define[batchv1.JobList](kind.Definition[*batchv1.Job]{
	Names: kind.Names{GVK: batchv1.SchemeGroupVersion.WithKind("Job"), Plural: "jobs", Namespaced: true, Categories: []string{"all"}},
	Rules: kind.Rules[*batchv1.Job]{
		Default:        defaultJob,
		PrepareCreate:  prepareJob,
		PrepareUpdate:  prepareJobUpdate,
		PrepareStatus:  func(job, old *batchv1.Job) { job.Spec = old.Spec },
		Validate:       validateJob,
		ValidateUpdate: validateJobUpdate,
		ValidateStatus: validateJobStatus,
		Warn:           func(job *batchv1.Job) []string { return warnJobSpec(check.Object().Child("spec"), &job.Spec) },
		Fields: func(job *batchv1.Job) fields.Set {
			return fields.Set{"status.successful": strconv.Itoa(int(job.Status.Succeeded))}
		},
		Cells:     jobCells,
		EventType: jobEventType,
		Facets: func(job *batchv1.Job) kind.Facets {
			return kind.Facets{Spec: &job.Spec, Template: &job.Spec.Template, Ready: Ending(job) != nil, Progress: Verdict(job) != nil}
		},
	},
	Columns: append([]table.Column{
		table.Name,
		table.Text("Status", "Where the Job stands."),
		table.Text("Completions", "How many pods have succeeded, of those that must."),
		table.Text("Duration", "How long the Job took, or has taken so far."),
		table.Age,
	}, table.TemplateColumns...),
})

func defaultJob(job *batchv1.Job) {
	spec := &job.Spec
	if spec.Completions == nil && spec.Parallelism == nil {
		spec.Completions = new(int32(1))
	}
	spec.Parallelism = cmp.Or(spec.Parallelism, new(int32(1)))
	retries, replacement := int32(6), batchv1.TerminatingOrFailed
	if spec.BackoffLimitPerIndex != nil {
		retries = math.MaxInt32
	}
	if spec.PodFailurePolicy != nil {
		replacement = batchv1.Failed
	}
	spec.BackoffLimit = cmp.Or(spec.BackoffLimit, &retries)
	spec.PodReplacementPolicy = cmp.Or(spec.PodReplacementPolicy, &replacement)
	spec.CompletionMode = cmp.Or(spec.CompletionMode, new(batchv1.NonIndexedCompletion))
	spec.Suspend = cmp.Or(spec.Suspend, new(false))
	spec.ManualSelector = cmp.Or(spec.ManualSelector, new(false))
	defaultJobSpec(spec)
	if spec.Selector != nil { // without one, the template's labels are not complete yet
		inheritLabels(job)
	}
}

// defaultJobSpec fills in what the template of a CronJob gets too.
func defaultJobSpec(spec *batchv1.JobSpec) {
	podspec.Default(&spec.Template.Spec)
	for _, rule := range ptr.Deref(spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		for i := range rule.OnPodConditions {
			rule.OnPodConditions[i].Status = cmp.Or(rule.OnPodConditions[i].Status, corev1.ConditionTrue)
		}
	}
}

func inheritLabels(job *batchv1.Job) {
	if len(job.Labels) == 0 {
		job.Labels = maps.Clone(job.Spec.Template.Labels)
	}
}

func prepareJob(job *batchv1.Job) {
	job.Generation, job.Status = 1, batchv1.JobStatus{}
	if spec := &job.Spec; !ptr.Deref(spec.ManualSelector, false) {
		spec.Template.Labels = labels.Merge(identity(job), spec.Template.Labels)
		spec.Selector = cmp.Or(spec.Selector, &metav1.LabelSelector{})
		spec.Selector.MatchLabels = labels.Merge(labels.Set{batchv1.ControllerUidLabel: string(job.UID)}, spec.Selector.MatchLabels)
	}
	if len(job.Name) <= content.LabelValueMaxLength { // a longer one is refused, which need not be said twice
		inheritLabels(job)
	}
}

func prepareJobUpdate(job, old *batchv1.Job) {
	job.Status = old.Status
	if !equality.Semantic.DeepEqual(&job.Spec, &old.Spec) {
		job.Generation = old.Generation + 1
	}
}

func warnJobSpec(f check.Field, spec *batchv1.JobSpec) []string {
	f.Child("scheduling").Ignored(spec.Scheduling != nil, "each pod is scheduled by itself")
	return podspec.WarnTemplate(f.Child("template"), &spec.Template)
}

func jobEventType(job, old *batchv1.Job) string {
	gained := func(t batchv1.JobConditionType) bool { return Condition(job, t) != nil && Condition(old, t) == nil }
	switch {
	case gained(batchv1.JobComplete):
		return event.JobCompleted
	case gained(batchv1.JobFailed):
		return event.JobFailed
	case gained(batchv1.JobFailureTarget):
		return event.JobFailing
	case gained(batchv1.JobSuccessCriteriaMet):
		return event.JobSucceeding
	case Suspended(job) && !Suspended(old):
		return event.JobSuspended
	case !Suspended(job) && Suspended(old):
		return event.JobResumed
	case job.Status.StartTime != nil && !job.Status.StartTime.Equal(old.Status.StartTime):
		return event.JobStarted
	case !equality.Semantic.DeepEqual(&job.Status, &old.Status):
		return event.JobProgressed
	}
	return core.OwnershipEventType(job, old)
}

func jobCells(job *batchv1.Job, now time.Time) []any {
	completions := fmt.Sprintf("%d/%d", job.Status.Succeeded, ptr.Deref(job.Spec.Completions, 1))
	if workers := ptr.Deref(job.Spec.Parallelism, 0); job.Spec.Completions == nil && workers > 1 {
		completions += fmt.Sprintf(" of %d", workers)
	}
	var duration string
	if start := job.Status.StartTime; start != nil {
		duration = table.Since(start.Time, ptr.Deref(job.Status.CompletionTime, metav1.NewTime(now)).Time)
	}
	return append([]any{job.Name, Standing(job), completions, duration, table.AgeOf(job, now)},
		table.TemplateCells(&job.Spec.Template, job.Spec.Selector)...)
}
