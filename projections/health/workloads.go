package health

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/schemas/apps"
	"wake/schemas/report"
)

func wanted(replicas *int32) int32 { return ptr.Deref(replicas, 1) }

func rolling(set metav1.Object) bool { return !apps.RolloutOf(set).Complete && !apps.Held(set) }

func ofReplicas(ready, wanted int32, rolling bool) report.Condition {
	c := report.Condition{State: report.StateReady, Ready: ready, Wanted: wanted}
	switch {
	case wanted == 0:
		c.State = report.StateIdle
	case rolling:
		c.State, c.Reason = report.StateChanging, "RollingOut"
	case ready < wanted:
		c.State = report.StateDegraded
	}
	return c
}

func ofDeployment(d *appsv1.Deployment) report.Condition {
	progress, refusal := "", ""
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentProgressing {
			progress = c.Reason
		} else if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			refusal = c.Reason
		}
	}
	c := ofReplicas(d.Status.ReadyReplicas, wanted(d.Spec.Replicas), progress != "NewReplicaSetAvailable" && !d.Spec.Paused)
	switch {
	case progress == "ProgressDeadlineExceeded":
		c.State, c.Reason = report.StateFailing, "Stalled"
	case refusal != "":
		c.State, c.Reason = report.StateFailing, refusal
	case d.Spec.Paused:
		c.Reason = "Paused"
	}
	return c
}

// ofReplicaSet takes a lack of pods for a start, since the status does not tell that from a loss.
func ofReplicaSet(rs *appsv1.ReplicaSet) report.Condition {
	c := ofReplicas(rs.Status.ReadyReplicas, wanted(rs.Spec.Replicas), false)
	if c.State == report.StateDegraded {
		c.State = report.StateChanging
	}
	for _, condition := range rs.Status.Conditions {
		if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue {
			c.State, c.Reason = report.StateFailing, condition.Reason
		}
	}
	return c
}

func ofJob(job *batchv1.Job) report.Condition {
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobFailed:
			return is(report.StateFailing, cmp.Or(c.Reason, "Failed"))
		case c.Type == batchv1.JobComplete:
			return is(report.StateIdle, "Completed")
		case c.Type == batchv1.JobSuspended:
			return is(report.StateIdle, "Suspended")
		}
	}
	return is(report.StateReady, "Running")
}

func ofCronJob(cron *batchv1.CronJob) report.Condition {
	switch {
	case len(cron.Status.Active) > 0:
		return is(report.StateReady, "Running")
	case ptr.Deref(cron.Spec.Suspend, false):
		return is(report.StateIdle, "Suspended")
	}
	return is(report.StateIdle, "Waiting")
}
