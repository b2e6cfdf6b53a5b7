package job

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop"
	"wake/schemas/batch"
	"wake/schemas/event"
)

func TestRunsItsCompletionsAFewAtATime(t *testing.T) {
	w := start(t, "completions: 3, parallelism: 2")
	w.expect("Running: 2 active, 0 succeeded, 0 failed")
	w.exit(w.active()[0], 0)
	w.expect("Running: 2 active, 1 succeeded, 0 failed")
	w.expectCause("PodCreated", 1)
	w.exit(w.active()[0], 0)
	w.expect("Running: 1 active, 2 succeeded, 0 failed")
	last := w.exit(w.active()[0], 0)
	w.expect("Complete/CompletionsReached: 0 active, 3 succeeded, 0 failed")
	w.expectCause(event.JobCompleted, last)
}

func TestAWorkQueueDrainsOnceAWorkerSucceeds(t *testing.T) {
	w := start(t, "parallelism: 3")
	w.exit(w.active()[0], 0)
	w.exit(w.active()[0], 1)
	w.Settle()
	w.Advance(time.Hour)
	w.expect("Running: 1 active, 1 succeeded, 1 failed")
	w.exit(w.active()[0], 0)
	w.expect("Complete/CompletionsReached: 0 active, 2 succeeded, 1 failed")
}

func TestBacksOffEvenIfTheFailedPodsAreDeleted(t *testing.T) {
	w := start(t, "backoffLimit: 2")
	for _, wait := range []time.Duration{10 * time.Second, 20 * time.Second} {
		p := w.active()[0]
		w.exit(p, 1)
		w.Delete(p)
		w.Settle()
		w.Advance(wait - time.Second)
		if w.Settle(); len(w.Pods()) > 0 {
			t.Fatalf("there is a pod before %s have passed", wait)
		}
		w.Advance(time.Second)
		w.Settle()
	}
	last := w.exit(w.active()[0], 1)
	w.expect("Failed/BackoffLimitExceeded: 0 active, 0 succeeded, 3 failed")
	w.expectCause(event.JobFailed, last)
}

func TestASuccessForgivesEarlierFailures(t *testing.T) {
	w := start(t, "completions: 5, parallelism: 2")
	failure := w.exit(w.active()[0], 1)
	w.expect("Running: 1 active, 0 succeeded, 1 failed")
	w.exit(w.active()[0], 0)
	w.expect("Running: 2 active, 1 succeeded, 1 failed")
	if created := w.Typed("PodCreated", failure); created[0].Cause != failure || created[1].Cause != 1 {
		t.Errorf("the new pods are caused by %d and %d, want the failure and the Job", created[0].Cause, created[1].Cause)
	}
}

func TestCountsExactlyWhateverIsDeletedOrRefused(t *testing.T) {
	for seed := range uint64(20) {
		random, failures := rand.New(rand.NewPCG(seed, 0)), int32(0)
		w := start(t, "completions: 12, parallelism: 4, backoffLimit: 1000")
		w.Refuse = func(c loop.Change) error {
			if c.Verb != loop.VerbNote && random.IntN(5) == 0 {
				return errors.New("a webhook says no")
			}
			return nil
		}
		successes := int32(0)
		for step := 0; batch.Ending(w.job()) == nil; step++ {
			if step > 5000 {
				t.Fatalf("seed %d: the Job does not end", seed)
			}
			if active := w.active(); len(active) > 0 && random.IntN(2) == 0 {
				code := random.Int32N(2)
				w.exit(active[0], code)
				w.Delete(active[0])
				successes, failures = successes+1-code, failures+code
			}
			if w.Advance(time.Minute); w.Due() > 0 {
				w.Step(random.IntN(w.Due()))
			}
		}
		if s := w.job().Status; successes != 12 || s.Succeeded != successes || s.Failed != failures || len(w.Pods()) > 0 {
			t.Fatalf("seed %d: counted %d and %d of %d and %d, and left %d pods", seed, s.Succeeded, s.Failed, successes, failures, len(w.Pods()))
		}
	}
}

func TestMorePodsEndAtOnceThanADecisionHolds(t *testing.T) {
	w := start(t, "completions: 520, parallelism: 520, backoffLimit: 0")
	for _, p := range w.active()[:200] {
		w.exit(p, 0)
	}
	w.exit(w.active()[0], 1)
	w.expect("Failed/BackoffLimitExceeded: 0 active, 200 succeeded, 320 failed")
}

func TestIndexedPodsKnowTheirIndex(t *testing.T) {
	w := start(t, "completionMode: Indexed, completions: 4, parallelism: 3")
	p := w.index(1)
	if p.Spec.Hostname != "work-1" || !strings.HasPrefix(p.Name, "work-1-") || p.Spec.Containers[0].Env[0].Name != indexVariable {
		t.Errorf("the pod of index 1 is %v", p)
	}
	w.exit(p, 0)
	w.Settle()
	w.exit(w.index(3), 0)
	w.exit(w.index(2), 0)
	w.expect("Running: 1 active, 3 succeeded, 0 failed")
	if got := w.job().Status.CompletedIndexes; got != "1-3" {
		t.Errorf("completed %q", got)
	}
	w.edit("completions: 2, parallelism: 2")
	w.expect("Running: 1 active, 1 succeeded, 0 failed")
}

func TestEachIndexHasItsOwnRetries(t *testing.T) {
	w := start(t, "completionMode: Indexed, completions: 3, parallelism: 2, backoffLimitPerIndex: 1")
	p := w.index(0)
	w.exit(p, 1)
	w.Delete(p)
	w.Settle()
	w.exit(w.index(2), 0) // it did not wait for the back-off of index 0
	w.Settle()
	w.Advance(10 * time.Second)
	w.expect("Running: 2 active, 1 succeeded, 1 failed")
	w.exit(w.index(0), 1)
	w.expect("Running: 1 active, 1 succeeded, 2 failed")
	w.exit(w.index(1), 0)
	w.expect("Failed/FailedIndexes: 0 active, 2 succeeded, 2 failed")
	if s := w.job().Status; *s.FailedIndexes != "0" || s.CompletedIndexes != "1,2" {
		t.Errorf("failed %q, completed %q", *s.FailedIndexes, s.CompletedIndexes)
	}
}

func TestPodFailurePolicy(t *testing.T) {
	const policy = `podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]},
  {action: FailJob, onExitCodes: {operator: In, values: [42]}}, {action: FailIndex, onExitCodes: {operator: NotIn, values: [1]}}]}`
	for _, c := range []struct {
		code       int32
		conditions []corev1.PodConditionType
		want       string
	}{
		{1, nil, "Running: 1 active, 0 succeeded, 1 failed"},
		{42, nil, "Failed/PodFailurePolicy: 0 active, 0 succeeded, 1 failed"},
		{42, []corev1.PodConditionType{corev1.DisruptionTarget}, "Running: 1 active, 0 succeeded, 0 failed"},
		{2, nil, "Failed/MaxFailedIndexesExceeded: 0 active, 0 succeeded, 1 failed"},
	} {
		w := start(t, "completionMode: Indexed, backoffLimitPerIndex: 1, maxFailedIndexes: 0, "+policy)
		w.exit(w.index(0), c.code, c.conditions...)
		w.Settle()
		w.Advance(10 * time.Second)
		w.expect(c.want)
	}
}

func TestASuccessPolicyStopsTheOtherPodsWithoutFailingThem(t *testing.T) {
	w := start(t, `completionMode: Indexed, completions: 4, parallelism: 4, successPolicy: {rules: [{succeededIndexes: "0-2", succeededCount: 2}]}`)
	w.runAll()
	w.exit(w.index(3), 0)
	w.exit(w.index(0), 0)
	w.expect("Running: 2 active, 2 succeeded, 0 failed")
	w.exit(w.index(2), 0)
	w.expect("SuccessCriteriaMet/SuccessPolicy: 0 active, 3 succeeded, 0 failed")
	w.RunPods(nil)
	w.expect("Complete/SuccessPolicy: 0 active, 3 succeeded, 0 failed")
	w.expectCause(event.JobCompleted, w.last(event.JobSucceeding).ID)
}

func TestADeletedPodIsReplacedAsThePolicySays(t *testing.T) {
	w := start(t, "")
	w.runAll()
	deletion := w.Delete(w.active()[0])
	w.Settle()
	w.Advance(10 * time.Second)
	w.expect("Running: 1 active, 0 succeeded, 1 failed")
	w.expectCause("PodCreated", deletion)

	w = start(t, "podReplacementPolicy: Failed")
	w.runAll()
	w.Delete(w.active()[0])
	w.Advance(time.Hour)
	w.expect("Running: 0 active, 0 succeeded, 0 failed")
	w.exit(w.Pods()[0], 0)
	w.expect("Complete/CompletionsReached: 0 active, 1 succeeded, 0 failed")
}

func TestSuspensionStopsThePodsAndRestartsTheDeadline(t *testing.T) {
	w := start(t, "activeDeadlineSeconds: 60")
	w.runAll()
	w.Advance(59 * time.Second)
	w.edit("suspend: true")
	w.RunPods(nil)
	w.Advance(time.Hour)
	w.expect("Suspended: 0 active, 0 succeeded, 0 failed")
	w.edit("suspend: false")
	w.runAll()
	w.Advance(59 * time.Second)
	w.expect("Running: 1 active, 0 succeeded, 0 failed")
	w.Advance(time.Second)
	w.expect("FailureTarget/DeadlineExceeded: 0 active, 0 succeeded, 1 failed")
	w.RunPods(nil)
	w.expect("Failed/DeadlineExceeded: 0 active, 0 succeeded, 1 failed")
}

func TestRestartsInPlaceCountAsRetries(t *testing.T) {
	w := start(t, "backoffLimit: 2, template: {spec: {restartPolicy: OnFailure}}")
	for restarts, want := range []string{"Running: 1 active, 0 succeeded, 0 failed", "Failed/BackoffLimitExceeded: 0 active, 0 succeeded, 1 failed"} {
		p := w.active()[0]
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{ContainerID: want, RestartCount: int32(restarts + 1)}}
		w.Put(p)
		w.expect(want)
	}
}

func TestLeavesADelegatedJobAloneUntilItExpires(t *testing.T) {
	w := start(t, "managedBy: example.com/queue, ttlSecondsAfterFinished: 30")
	if len(w.Log) != 1 {
		t.Fatalf("there are %d events", len(w.Log))
	}
	job := w.job()
	job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(w.Now)}}
	end := w.Put(job)
	w.Advance(29 * time.Second)
	w.expect("Failed: 0 active, 0 succeeded, 0 failed")
	w.Advance(time.Second)
	w.Settle()
	if root := w.last("JobDeleted").Root; root != end {
		t.Errorf("the deletion has the root %d, want %d", root, end)
	}
}

func TestNoFinalizerOutlivesItsJob(t *testing.T) {
	for policy, left := range map[metav1.DeletionPropagation]int{
		metav1.DeletePropagationBackground: 0, metav1.DeletePropagationForeground: 0, metav1.DeletePropagationOrphan: 2,
	} {
		w := start(t, "parallelism: 2, podReplacementPolicy: Failed")
		w.runAll()
		w.Delete(w.job(), metav1.DeleteOptions{PropagationPolicy: &policy})
		w.RunPods(nil)
		if pods := w.Pods(); len(pods) != left || left > 0 && isTracked(pods[0]) || w.job() != nil {
			t.Errorf("%s leaves %v and %v", policy, w.job(), pods)
		}
	}
}

func TestARelabelledPodIsLetGoAndReplaced(t *testing.T) {
	w := start(t, "")
	p := w.active()[0]
	p.Labels = nil
	w.Put(p)
	w.expect("Running: 1 active, 0 succeeded, 0 failed")
	if pods := w.Pods(); len(pods) != 2 || isTracked(pods[0]) || len(pods[0].OwnerReferences) > 0 {
		t.Errorf("the pods are %v", pods)
	}
}
