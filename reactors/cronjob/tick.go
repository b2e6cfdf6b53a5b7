package cronjob

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"wake/reactors/loop"
	"wake/schemas/batch"
	"wake/schemas/event"
)

// keepSchedule runs the latest time that is due, if it may. Those before it are dropped.
func (c *cron) keepSchedule() {
	spec := &c.Object.Spec
	schedule, err := batch.ScheduleOf(c.Object)
	if err != nil || ptr.Deref(spec.Suspend, false) { // validation lets no faulty schedule in
		return
	}
	due, next := schedule.Around(c.Object, c.in.Now)
	if !next.IsZero() {
		c.WakeBy(next)
	}
	switch {
	case due.IsZero():
	case batch.TooLate(c.Object, due, c.in.Now):
		missed := c.notice("MissSchedule", "no Job was started for %s, since startingDeadlineSeconds has passed", due.Format(time.RFC3339))
		missed.Warning = true
		c.Add(loop.Note(c.Kind, c.Object, missed))
	case spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && len(c.active) > 0:
		held := c.notice("JobAlreadyActive", "no Job is started while %s runs, since concurrencyPolicy is Forbid", c.active[0].Object.Name)
		c.Add(loop.Note(c.Kind, c.Object, held).CausedBy(c.active[0].Marks.Created))
	default:
		if tick, noted := c.tick(due); noted {
			c.run(due, tick)
		}
	}
}

// tick finds the note that a time has come, or else adds it and reports false.
func (c *cron) tick(due time.Time) (event.Seq, bool) {
	tick := c.notice(event.CronJobTicked, "it is due at %s, by the schedule %q", due.Format(time.RFC3339), c.Object.Spec.Schedule)
	if note, ok := c.NoteSaying(tick.Message); ok {
		return note.Seq, true
	}
	if c.Repeats(tick.Reason, tick.Message, c.in.Now) { // after many ticks that were refused a Job, the log takes no more
		note, _ := c.LastNote(tick.Reason)
		return note.Seq, true
	}
	c.Add(loop.Note(c.Kind, c.Object, tick))
	return 0, false
}

func (c *cron) run(due time.Time, tick event.Seq) {
	var changes []loop.Change
	j := c.newJob(due)
	// The name has whole minutes, so it may be taken already under a schedule such as @every 20s.
	if c.in.View.Lookup(batch.Jobs.SubjectOf(j)) == nil {
		if c.Object.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent {
			for _, old := range c.active[:min(len(c.active), maxDeletions)] {
				changes = append(changes, c.deletion(old).CausedBy(tick).Because("%s takes its place, since concurrencyPolicy is Replace", j.Name))
			}
		}
		changes = append(changes, loop.Create(batch.Jobs, j).CausedBy(tick).
			Because("CronJob %s is due at %s", c.Object.Name, due.Format(time.RFC3339)).
			Noticing(c.notice("SuccessfulCreate", "Created job %s", j.Name)))
	}
	c.status.LastScheduleTime = new(metav1.NewTime(due))
	c.Add(loop.Together(append(changes, c.statusChange().CausedBy(tick).Because("its latest Job is %s", j.Name))...)...)
}

func (c *cron) newJob(due time.Time) *batchv1.Job {
	template := c.Object.Spec.JobTemplate.DeepCopy()
	j := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.Object.Namespace, Name: fmt.Sprintf("%s-%d", c.Object.Name, due.Unix()/60),
			Labels: template.Labels, Annotations: template.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(c.Object, c.Kind.GVK)},
		},
		Spec: template.Spec,
	}
	metav1.SetMetaDataAnnotation(&j.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation, due.Format(time.RFC3339))
	return j
}
