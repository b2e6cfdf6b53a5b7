package batch

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
)

// validateJobStatus holds a controller named in managedBy to what clients expect of any Job.
func validateJobStatus(job, old *batchv1.Job) field.ErrorList {
	f := check.Update(&job.ObjectMeta, &old.ObjectMeta).Child("status")
	checkCounts(f, job, old)
	checkUncounted(f.Child("uncountedTerminatedPods"), job)
	checkConditions(f.Child("conditions"), job, old)
	checkTimes(f, job, old)
	checkIndexLists(f, job, old)
	return f.Faults()
}

func checkCounts(f check.Field, job, old *batchv1.Job) {
	s := &job.Status
	ready, terminating := ptr.Deref(s.Ready, 0), ptr.Deref(s.Terminating, 0)
	check.NotNegative(f.Child("active"), s.Active)
	check.NotNegative(f.Child("succeeded"), s.Succeeded)
	check.NotNegative(f.Child("failed"), s.Failed)
	check.NotNegative(f.Child("ready"), ready)
	check.NotNegative(f.Child("terminating"), terminating)
	if s.Ready != nil && ready > s.Active {
		f.Child("ready").Invalid(ready, "cannot be greater than active")
	}
	if s.Failed < old.Status.Failed {
		f.Child("failed").Invalid(s.Failed, "cannot be decremented")
	}
	elastic := Indexed(&job.Spec) && ptr.Equal(job.Spec.Completions, job.Spec.Parallelism) // it may have shed indexes
	if s.Succeeded < old.Status.Succeeded && !elastic {
		f.Child("succeeded").Invalid(s.Succeeded, "cannot be decremented")
	}
	if Ending(job) != nil && s.Active > 0 {
		f.Child("active").Invalid(s.Active, mustBeNone)
	}
	if Ending(job) != nil && terminating > 0 {
		f.Child("terminating").Invalid(terminating, mustBeNone)
	}
}

const mustBeNone = "a finished Job can have none"

func checkUncounted(f check.Field, job *batchv1.Job) {
	uncounted, seen := ptr.Deref(job.Status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{}), sets.New[types.UID]()
	checkUIDs := func(list check.Field, uids []types.UID) {
		for i, uid := range uids {
			if uid == "" {
				list.Index(i).Invalid(uid, "must not be empty")
			} else {
				check.Unique(list.Index(i), seen, uid)
			}
		}
	}
	checkUIDs(f.Child("succeeded"), uncounted.Succeeded)
	checkUIDs(f.Child("failed"), uncounted.Failed)
	if Ending(job) != nil && len(seen) > 0 {
		f.Invalid(uncounted, mustBeNone)
	}
}

func checkConditions(f check.Field, job, old *batchv1.Job) {
	has := func(t batchv1.JobConditionType) bool { return Condition(job, t) != nil }
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			f.Invalid(field.OmitValueType{}, fmt.Sprintf(format, args...))
		}
	}
	const target, met = batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet
	success, failure := []batchv1.JobConditionType{met, batchv1.JobComplete}, []batchv1.JobConditionType{target, batchv1.JobFailed}
	refuse(slices.ContainsFunc(success, has) && slices.ContainsFunc(failure, has), "a Job cannot both succeed and fail")
	refuse(has(batchv1.JobComplete) && !has(met), "%s needs %s", batchv1.JobComplete, met)
	refuse(has(batchv1.JobFailed) && !has(target), "%s needs %s", batchv1.JobFailed, target)
	for _, t := range slices.Concat(success, failure) {
		refuse(Condition(old, t) != nil && !has(t), "%s cannot be taken back", t)
	}
}

func checkTimes(f check.Field, job, old *batchv1.Job) {
	s, was := &job.Status, &old.Status
	resuming := Condition(old, batchv1.JobSuspended) != nil && Condition(job, batchv1.JobSuspended) == nil
	switch {
	case s.StartTime == nil && Ending(job) != nil:
		f.Child("startTime").Required("a finished Job has one")
	case was.StartTime != nil && !was.StartTime.Equal(s.StartTime) && !Suspended(job) && !resuming:
		f.Child("startTime").Required("may change only while the Job is suspended, or as it resumes")
	}
	f = f.Child("completionTime")
	switch complete := Condition(job, batchv1.JobComplete) != nil; {
	case s.CompletionTime == nil && complete:
		f.Required("a complete Job has one")
	case s.CompletionTime != nil && !complete:
		f.Invalid(s.CompletionTime, "only a complete Job has one")
	case s.CompletionTime.Before(s.StartTime):
		f.Invalid(s.CompletionTime, "cannot be before startTime")
	}
	if was.CompletionTime != nil && s.CompletionTime != nil {
		f.Immutable(s.CompletionTime, was.CompletionTime)
	}
}

// checkIndexLists looks only at a list that changes, since a Job that has shrunk may have indexes beyond its end.
func checkIndexLists(f check.Field, job, old *batchv1.Job) {
	s, completions := &job.Status, ptr.Deref(job.Spec.Completions, 0)
	if f := f.Child("completedIndexes"); s.CompletedIndexes != old.Status.CompletedIndexes {
		if Indexed(&job.Spec) {
			checkIndexes(f, s.CompletedIndexes, completions)
		} else if s.CompletedIndexes != "" {
			f.Invalid(s.CompletedIndexes, "needs completionMode Indexed")
		}
	}
	if s.FailedIndexes == nil {
		return
	}
	f = f.Child("failedIndexes")
	if job.Spec.BackoffLimitPerIndex == nil {
		f.Invalid(*s.FailedIndexes, "needs backoffLimitPerIndex")
	} else if !ptr.Equal(s.FailedIndexes, old.Status.FailedIndexes) {
		checkIndexes(f, *s.FailedIndexes, completions)
	}
	if completed, failed := Outcomes(job); len(completed.Common(failed)) > 0 {
		f.Invalid(*s.FailedIndexes, "has indexes that are in completedIndexes too")
	}
}

// Outcomes are the indexes that a Job's status lists, as far as the Job still has them.
func Outcomes(job *batchv1.Job) (completed, failed Indexes) {
	completed, _ = ParseIndexes(job.Status.CompletedIndexes) // validation lets no malformed list in
	failed, _ = ParseIndexes(ptr.Deref(job.Status.FailedIndexes, ""))
	completions := int(ptr.Deref(job.Spec.Completions, 0))
	return completed.Below(completions), failed.Below(completions)
}
