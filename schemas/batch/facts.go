package batch

import (
	"cmp"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Condition finds a Job's condition of that type if it is true, or else nil.
func Condition(job *batchv1.Job, conditionType batchv1.JobConditionType) *batchv1.JobCondition {
	for i := range job.Status.Conditions {
		if c := &job.Status.Conditions[i]; c.Type == conditionType && c.Status == corev1.ConditionTrue {
			return c
		}
	}
	return nil
}

// Verdict is the condition that has settled whether the Job succeeds or fails, or nil. Its pods may still be stopping.
func Verdict(job *batchv1.Job) *batchv1.JobCondition {
	return cmp.Or(Condition(job, batchv1.JobSuccessCriteriaMet), Condition(job, batchv1.JobFailureTarget))
}

// Ending is the condition Complete or Failed, which follows the verdict once no pod runs, or nil.
func Ending(job *batchv1.Job) *batchv1.JobCondition {
	return cmp.Or(Condition(job, batchv1.JobComplete), Condition(job, batchv1.JobFailed))
}

// Standing is where a Job stands, in one word.
func Standing(job *batchv1.Job) string {
	if job.DeletionTimestamp != nil && Ending(job) == nil {
		return "Terminating"
	}
	if c := cmp.Or(Ending(job), Condition(job, batchv1.JobSuspended), Verdict(job)); c != nil {
		return string(c.Type)
	}
	return "Running"
}

// Suspended reports whether the Job is asked to run no pods for now.
func Suspended(job *batchv1.Job) bool { return ptr.Deref(job.Spec.Suspend, false) }

// Indexed reports whether each of a Job's completions has a number of its own.
func Indexed(spec *batchv1.JobSpec) bool {
	return ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
}

// Delegated reports whether managedBy leaves the Job to a controller outside Wake.
func Delegated(job *batchv1.Job) bool {
	return ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName
}

// TemplateOf gives the pod template of a Job or a CronJob, or nil for any other object.
func TemplateOf(obj metav1.Object) *corev1.PodTemplateSpec {
	switch work := obj.(type) {
	case *batchv1.Job:
		return &work.Spec.Template
	case *batchv1.CronJob:
		return &work.Spec.JobTemplate.Spec.Template
	}
	return nil
}
