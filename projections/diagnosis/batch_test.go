package diagnosis_test

import (
	"errors"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/reactors/cronjob"
	"wake/reactors/job"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/batch"
)

var nightly = batch.CronJobs.Subject("shop", "nightly")

// schedule makes a world with a CronJob that is due every hour, and has the fields in a line of YAML.
func schedule(t *testing.T, fields string) *world {
	w := &world{t: t, World: looptest.New(t, cronjob.New(), job.New())}
	c := &batchv1.CronJob{ObjectMeta: meta("nightly"), Spec: batchv1.CronJobSpec{Schedule: "@hourly"}}
	c.Spec.JobTemplate.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main"}}}
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), &c.Spec); err != nil {
		t.Fatal(err)
	}
	w.Put(c)
	return w
}

func (w *world) pass(d time.Duration) {
	w.Advance(d)
	w.Settle()
}

// endPod has the newest pod exit.
func (w *world) endPod(phase corev1.PodPhase, code int32) {
	pod := w.Pods()[len(w.Pods())-1]
	exit := &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: metav1.NewTime(w.Now)}
	pod.Spec.NodeName, pod.Status.Phase = "n1", phase
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{Terminated: exit}}}
	w.Put(pod)
	w.Settle()
}

func TestACronJobIsAsWellAsItsLatestJob(t *testing.T) {
	w := schedule(t, "jobTemplate: {spec: {backoffLimit: 1}}")
	w.want(nightly, "")
	w.pass(time.Hour)
	w.endPod(corev1.PodFailed, 3)
	w.want(nightly, "stuck Failed x1: container main exited with code 3.*\nwaiting BackOff x1: .* => wait until 2026-01-01T01:00:10Z.*")
	w.pass(time.Minute)
	w.endPod(corev1.PodFailed, 3)
	w.want(nightly, "stuck Failed x1: it gave up, .*backoffLimit.*\nstuck Failed x2: container main exited with code 3.*")
	w.pass(time.Hour)
	w.endPod(corev1.PodSucceeded, 0)
	w.want(nightly, "")
}

func TestWhyACronJobRunsNothing(t *testing.T) {
	for fields, want := range map[string]string{
		"suspend: true":                                   "warning Suspended x1: .* starts no Jobs => .*kubectl patch cronjob/nightly.*",
		`schedule: "0 0 30 2 *"`:                          "stuck Schedule x1: .* never comes.*",
		"startingDeadlineSeconds: 5":                      "warning Schedule x1: it missed .* => wait for the next, at 2026-01-01T03:00:00Z.*",
		"concurrencyPolicy: Forbid":                       "warning Schedule x1: .* Job nightly-29453820 still runs.*\nwaiting Pending.*",
		"jobTemplate: {spec: {suspend: true}}":            "warning Suspended x2: .* no pods.*",
		"jobTemplate: {spec: {parallelism: 0}}":           "warning NoPods x2: its parallelism is 0.*",
		"jobTemplate: {spec: {managedBy: example.com/a}}": "hint NoPods x2: .*example.com/a.*",
		"jobTemplate: {spec: {activeDeadlineSeconds: 0}}": "stuck Failed x1: .*activeDeadlineSeconds.*",
	} {
		w := schedule(t, fields)
		w.pass(61 * time.Minute)
		w.pass(time.Hour)
		w.want(nightly, want)
	}
}

func TestARefusedJobOrPodIsExplained(t *testing.T) {
	for _, refused := range []string{"jobs", "pods"} {
		w := schedule(t, "")
		w.Refuse = func(c loop.Change) error {
			if c.Verb == loop.VerbCreate && c.Kind.Plural == refused {
				return errors.New("exceeded quota")
			}
			return nil
		}
		w.pass(time.Hour)
		w.want(nightly, "stuck Admission x1: .*exceeded quota.*")
		w.Refuse = nil
		w.pass(time.Minute)
		w.want(nightly, "waiting Pending.*")
	}
}
