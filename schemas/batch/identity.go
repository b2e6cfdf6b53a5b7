package batch

import (
	"maps"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// identity is the labels that tell a Job's pods from all others, under their old names and their new ones.
func identity(job *batchv1.Job) labels.Set {
	return labels.Set{
		"job-name": job.Name, batchv1.JobNameLabel: job.Name,
		"controller-uid": string(job.UID), batchv1.ControllerUidLabel: string(job.UID),
	}
}

// DropIdentity removes what ties a Job to its uid and to its pods, so that it can be created again.
func DropIdentity(job *batchv1.Job) {
	Streak{}.Store(job)
	if ptr.Deref(job.Spec.ManualSelector, false) {
		return
	}
	if maps.Equal(job.Labels, job.Spec.Template.Labels) { // they were inherited
		job.Labels = nil
	}
	job.Spec.Selector = nil
	for key := range identity(job) {
		delete(job.Spec.Template.Labels, key)
	}
}

// TakeIdentity makes a Job fit to be written over another of its name.
func TakeIdentity(job, other *batchv1.Job) {
	if job.UID != other.UID {
		DropIdentity(job)
		job.UID = other.UID
		prepareJob(job)
	}
	StreakOf(other).Store(job)
}
