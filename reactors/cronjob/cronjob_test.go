package cronjob

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/batch"
	"wake/schemas/event"
)

// world has one CronJob, which is hourly unless its spec says otherwise. It begins at midnight, UTC.
type world struct {
	*looptest.World
	t *testing.T
}

func start(t *testing.T, spec string) world {
	w := world{looptest.New(t, New()), t}
	w.put(&batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "c"}, Spec: batchv1.CronJobSpec{Schedule: "@hourly"}}, spec)
	return w
}

func (w world) put(c *batchv1.CronJob, spec string) {
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &c.Spec); err != nil {
		w.t.Fatal(err)
	}
	w.Put(c)
	w.Settle()
}

func (w world) cron() *batchv1.CronJob {
	c, _ := view.Get(w.View, batch.CronJobs, "a", "c")
	return c.Object.DeepCopy()
}

func (w world) jobs() []job { return slices.Collect(view.List(w.View, batch.Jobs, "")) }

// after lets time pass, and checks for which times of day there are Jobs.
func (w world) after(d time.Duration, want string) {
	w.t.Helper()
	w.Advance(d)
	w.Settle()
	var times []string
	for _, j := range w.jobs() {
		times = append(times, j.Object.Annotations[batchv1.CronJobScheduledTimestampAnnotation][len("2026-01-01T"):][:len("00:00")])
	}
	if got := strings.Join(times, " "); got != want {
		w.t.Fatalf("at %s there are Jobs for %q, want %q", w.Now, got, want)
	}
}

// finish ends the newest Job.
func (w world) finish(ending batchv1.JobConditionType) {
	j := w.jobs()[len(w.jobs())-1].Object.DeepCopy()
	j.Status = batchv1.JobStatus{CompletionTime: new(metav1.NewTime(w.Now)), Conditions: []batchv1.JobCondition{{Type: ending, Status: corev1.ConditionTrue}}}
	w.Put(j)
}

func TestEachJobComesOfItsOwnTick(t *testing.T) {
	w := start(t, "")
	w.after(time.Hour-time.Second, "")
	w.after(time.Second, "01:00")
	w.after(time.Hour, "01:00 02:00")
	ticks := w.Typed(event.CronJobTicked, 0)
	for i, created := range w.Typed("JobCreated", 0) {
		if created.Root != ticks[i].ID {
			t.Errorf("%s has the root %d, want %d", created.Subject, created.Root, ticks[i].ID)
		}
	}
	if status := w.cron().Status; len(status.Active) != 2 || status.Active[0].Name != "c-29453820" || !status.LastScheduleTime.Time.Equal(w.Now) {
		t.Errorf("the status is %v", status)
	}
	w.Delete(w.jobs()[1].Object)
	w.after(time.Minute, "01:00")
}

func TestTheScheduleIsReadInItsZone(t *testing.T) {
	w := start(t, `schedule: "0 6 * * *", timeZone: Asia/Kolkata`)
	w.after(29*time.Minute, "")
	w.after(time.Minute, "06:00")
}

func TestOnlyTheLatestMissedTimeIsRun(t *testing.T) {
	w := start(t, "suspend: true")
	w.after(1000*24*time.Hour+150*time.Minute, "")
	w.put(w.cron(), "suspend: false")
	w.after(0, "02:00")
}

func TestATimePastItsStartingDeadlineIsDropped(t *testing.T) {
	w := start(t, "startingDeadlineSeconds: 60")
	w.after(61*time.Minute+time.Second, "")
	if len(w.Typed("MissSchedule", 0)) != 1 {
		t.Error("the missed time is not noted once")
	}
	w.after(59*time.Minute, "02:00")
}

func TestForbidHoldsARunUntilTheLastHasFinished(t *testing.T) {
	w := start(t, "concurrencyPolicy: Forbid")
	w.after(time.Hour, "01:00")
	w.after(time.Hour, "01:00")
	quiet := w.View.Seq()
	if w.after(90*time.Minute, "01:00"); w.View.Seq() != quiet {
		t.Errorf("waiting appended %s", w.Event(quiet+1).Type)
	}
	w.finish(batchv1.JobComplete)
	w.after(0, "01:00 03:00")
}

func TestReplaceDeletesNothingUnlessTheNewJobIsAdmitted(t *testing.T) {
	w := start(t, "concurrencyPolicy: Replace")
	w.after(time.Hour, "01:00")
	w.Refuse = func(c loop.Change) error {
		if c.Verb == loop.VerbCreate {
			return errors.New("over quota")
		}
		return nil
	}
	for range 2 * view.MaxNotes {
		w.after(30*time.Minute, "01:00")
	}
	w.Refuse = nil
	w.after(time.Minute, "09:00")
}

func TestHistoryIsBounded(t *testing.T) {
	w := start(t, "successfulJobsHistoryLimit: 1, failedJobsHistoryLimit: 0")
	w.after(time.Hour, "01:00")
	w.finish(batchv1.JobComplete)
	w.after(time.Hour, "01:00 02:00")
	w.finish(batchv1.JobFailed)
	w.after(time.Hour, "01:00 03:00")
	w.finish(batchv1.JobComplete)
	w.after(0, "03:00")
	if status := w.cron().Status; len(status.Active) != 0 || !status.LastSuccessfulTime.Time.Equal(w.Now) {
		t.Errorf("the status is %v", status)
	}
}

func TestOldJobsThatFillAQuotaMakeWayForTheNext(t *testing.T) {
	w := start(t, "successfulJobsHistoryLimit: 0")
	w.Refuse = func(c loop.Change) error {
		if c.Verb == loop.VerbCreate && len(w.jobs()) > 0 {
			return errors.New("over quota")
		}
		return nil
	}
	w.after(time.Hour, "01:00")
	w.after(time.Hour, "01:00")
	w.finish(batchv1.JobComplete)
	w.after(time.Minute, "02:00")
}

func TestOldJobsThatMayNotBeDeletedHoldUpNoRun(t *testing.T) {
	w := start(t, "successfulJobsHistoryLimit: 0")
	w.Refuse = func(c loop.Change) error {
		if c.Verb == loop.VerbDelete {
			return errors.New("kept for an audit")
		}
		return nil
	}
	var want []string
	for range 2 * view.MaxNotes {
		want = append(want, w.Now.Add(time.Hour).Format("15:04"))
		w.after(time.Hour, strings.Join(want, " "))
		w.finish(batchv1.JobComplete)
	}
}
