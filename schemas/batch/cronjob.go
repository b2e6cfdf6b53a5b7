package batch

import (
	"cmp"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// CronJobs is the CronJob kind.
var CronJobs = kind.Define[batchv1.CronJobList](kind.Definition[*batchv1.CronJob]{
	Names: kind.Names{
		GVK: batchv1.SchemeGroupVersion.WithKind("CronJob"), Plural: "cronjobs", Namespaced: true,
		ShortNames: []string{"cj"}, Categories: []string{"all"},
	},
	Rules: kind.Rules[*batchv1.CronJob]{
		Default:        defaultCronJob,
		PrepareCreate:  func(c *batchv1.CronJob) { c.Generation, c.Status = 1, batchv1.CronJobStatus{} },
		PrepareUpdate:  prepareCronJobUpdate,
		PrepareStatus:  func(c, old *batchv1.CronJob) { c.Spec = old.Spec },
		Validate:       validateCronJob,
		ValidateUpdate: validateCronJobUpdate,
		ValidateStatus: func(c, old *batchv1.CronJob) field.ErrorList {
			return check.Update(&c.ObjectMeta, &old.ObjectMeta).Faults()
		},
		Warn:      warnCronJob,
		Cells:     cronJobCells,
		EventType: cronJobEventType,
		Facets: func(c *batchv1.CronJob) kind.Facets {
			return kind.Facets{Spec: &c.Spec, Template: &c.Spec.JobTemplate, Ready: c.Status.LastScheduleTime}
		},
	},
	Columns: append([]table.Column{
		table.Name,
		table.Text("Schedule", "When a Job is started."),
		table.Text("Timezone", "The zone in which the schedule is read."),
		{Name: "Suspend", Type: "boolean", Description: "Whether no Job is started for now."},
		table.Number("Active", "How many of its Jobs have not finished."),
		table.Text("Last Schedule", "How long ago the latest Job was due."),
		table.Age,
	}, table.TemplateColumns...),
})

func defaultCronJob(c *batchv1.CronJob) {
	spec := &c.Spec
	spec.ConcurrencyPolicy = cmp.Or(spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
	spec.Suspend = cmp.Or(spec.Suspend, new(false))
	spec.SuccessfulJobsHistoryLimit = cmp.Or(spec.SuccessfulJobsHistoryLimit, new(int32(3)))
	spec.FailedJobsHistoryLimit = cmp.Or(spec.FailedJobsHistoryLimit, new(int32(1)))
	defaultJobSpec(&spec.JobTemplate.Spec)
}

func prepareCronJobUpdate(c, old *batchv1.CronJob) {
	c.Status = old.Status
	if !equality.Semantic.DeepEqual(&c.Spec, &old.Spec) {
		c.Generation = old.Generation + 1
	}
}

func validateCronJob(c *batchv1.CronJob) field.ErrorList {
	const longestName = 52 // a Job's name adds 11 characters, and must fit a label's value
	root := check.Namespaced(&c.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	if len(c.Name) > longestName {
		root.Child("metadata", "name").Invalid(c.Name, fmt.Sprintf("must be no more than %d characters", longestName))
	}
	f, spec := root.Child("spec"), &c.Spec
	if f := f.Child("schedule"); f.Need(spec.Schedule) {
		if _, err := parseSchedule(spec.Schedule); err != nil {
			f.Invalid(spec.Schedule, err.Error())
		}
	}
	if spec.TimeZone != nil {
		if _, err := loadZone(*spec.TimeZone); err != nil {
			f.Child("timeZone").Invalid(*spec.TimeZone, err.Error())
		}
	}
	check.NeedOneOf(f.Child("concurrencyPolicy"), spec.ConcurrencyPolicy, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
	check.NotNegative(f.Child("startingDeadlineSeconds"), ptr.Deref(spec.StartingDeadlineSeconds, 0))
	check.NotNegative(f.Child("successfulJobsHistoryLimit"), ptr.Deref(spec.SuccessfulJobsHistoryLimit, 0))
	check.NotNegative(f.Child("failedJobsHistoryLimit"), ptr.Deref(spec.FailedJobsHistoryLimit, 0))

	f, job := f.Child("jobTemplate", "spec"), &spec.JobTemplate.Spec
	checkJobSpec(f, job)
	if job.Selector != nil {
		f.Child("selector").Invalid(job.Selector, "each Job gets a selector of its own")
	}
	if ptr.Deref(job.ManualSelector, false) {
		check.OneOf(f.Child("manualSelector"), "true", "false")
	}
	return root.Faults()
}

func validateCronJobUpdate(c, old *batchv1.CronJob) field.ErrorList {
	return check.Update(&c.ObjectMeta, &old.ObjectMeta, validateCronJob(c)...).Faults()
}

func warnCronJob(c *batchv1.CronJob) []string {
	f := check.Object().Child("spec")
	if s, err := ScheduleOf(c); err == nil && s.Next(time.Unix(0, 0)).IsZero() {
		f.Child("schedule").Warn("there is no such date, so no Job will ever start")
	}
	return warnJobSpec(f.Child("jobTemplate", "spec"), &c.Spec.JobTemplate.Spec)
}

func cronJobEventType(c, old *batchv1.CronJob) string {
	switch is, was := ptr.Deref(c.Spec.Suspend, false), ptr.Deref(old.Spec.Suspend, false); {
	case is && !was:
		return event.CronJobSuspended
	case was && !is:
		return event.CronJobResumed
	case !c.Status.LastScheduleTime.Equal(old.Status.LastScheduleTime):
		return event.CronJobRan
	}
	return ""
}

func cronJobCells(c *batchv1.CronJob, now time.Time) []any {
	suspend, last := "False", table.None
	if ptr.Deref(c.Spec.Suspend, false) {
		suspend = "True"
	}
	if at := c.Status.LastScheduleTime; at != nil {
		last = table.Since(at.Time, now)
	}
	job := &c.Spec.JobTemplate.Spec
	return append([]any{
		c.Name, c.Spec.Schedule, ptr.Deref(c.Spec.TimeZone, table.None), suspend, int64(len(c.Status.Active)), last, table.AgeOf(c, now),
	}, table.TemplateCells(&job.Template, job.Selector)...)
}
