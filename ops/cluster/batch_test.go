package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/ops/client"
	"wake/ops/cluster/clustertest"
	"wake/schemas/batch"
	"wake/schemas/report"
)

var oneOff = batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
	RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "work:1"}},
}}}

// succeed ends a Job's pod once it runs, and waits for the Job to be complete.
func (s *server) succeed(job string) {
	s.t.Helper()
	ctx, pods := s.t.Context(), s.CoreV1().Pods("default")
	s.Until(job+" complete", func() bool {
		for _, pod := range get(pods.List(ctx, metav1.ListOptions{LabelSelector: "job-name=" + job, FieldSelector: "status.phase=Running"})).Items {
			get(pods.Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"status":{"phase":"Succeeded"}}`), metav1.PatchOptions{}, "status"))
		}
		return batch.Ending(get(s.BatchV1().Jobs("default").Get(ctx, job, metav1.GetOptions{}))) != nil
	})
}

func TestAScheduledPodLeadsToItsTickAndTheDecisionsRepeat(t *testing.T) {
	s, ctx := &server{clustertest.UpWithNode(t), t}, t.Context()
	cronJobs := s.BatchV1().CronJobs("default")
	get(cronJobs.Create(ctx, &batchv1.CronJob{ObjectMeta: named("often"), Spec: batchv1.CronJobSpec{
		Schedule: "@every 1s", ConcurrencyPolicy: batchv1.ForbidConcurrent, TimeZone: new("Asia/Kolkata"), JobTemplate: batchv1.JobTemplateSpec{Spec: oneOff},
	}}, metav1.CreateOptions{}))
	pod := s.newPods(1)[0]
	get(cronJobs.Patch(ctx, "often", types.MergePatchType, []byte(`{"spec":{"suspend":true}}`), metav1.PatchOptions{}))
	job := get(s.BatchV1().Jobs("default").List(ctx, metav1.ListOptions{})).Items[0].Name
	s.succeed(job)
	for _, target := range []string{pod, "job/" + job} {
		s.wantFate(target, report.TurnMade, "wake:cronjob")
		s.wantWhy("", target, "CronJobTicked", "+05:30")
	}
	s.wantWhy("", "cronjob/often", "it is suspended")

	checked := map[string]int{}
	get(0, s.Client("", "").CheckLog(ctx, "", func(v report.Verdict) error {
		if checked[v.Reactor]++; !v.Same && v.Reactor != "assumed" {
			t.Errorf("a decision does not repeat: %+v", v)
		}
		return nil
	}))
	if checked["job"] == 0 || checked["cronjob"] == 0 {
		t.Errorf("these were checked: %v", checked)
	}
}

func TestARestoredJobRunsAgainUnlessItsWholeNamespaceIsRestored(t *testing.T) {
	s, ctx := &server{clustertest.UpWithNode(t), t}, t.Context()
	jobs, admin := s.BatchV1().Jobs("default"), s.Client("", "")
	get(jobs.Create(ctx, &batchv1.Job{ObjectMeta: named("migrate"), Spec: oneOff}, metav1.CreateOptions{}))
	s.succeed("migrate")
	then := s.Head()
	get(0, jobs.Delete(ctx, "migrate", metav1.DeleteOptions{}))
	s.Until("the Job's end", func() bool { return len(get(jobs.List(ctx, metav1.ListOptions{})).Items) == 0 })
	orphan := s.newPods(1)

	checkRestoration(t, get(admin.Restore(ctx, client.RestoreQuery{Target: "ns/default", To: then})), true, "migrate it had finished, and is not run again")
	q := client.RestoreQuery{Target: "job/migrate", To: then}
	checkRestoration(t, get(admin.Restore(ctx, q)), true, "create migrate it had finished, and runs again")
	s.newPods(2, orphan...)
	get(jobs.Patch(ctx, "migrate", types.MergePatchType, []byte(`{"spec":{"backoffLimit":1}}`), metav1.PatchOptions{}))
	s.succeed("migrate")
	checkRestoration(t, get(admin.Restore(ctx, q)), true, "update migrate spec.backoffLimit: 1 → 6[")
}

func TestAPlanShowsOneRunOfACronJob(t *testing.T) {
	s := clustertest.UpWithNode(t)
	const spec = "{parallelism: 2, activeDeadlineSeconds: 5, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}"
	cronJob := func(schedule string) string {
		return fmt.Sprintf("kind: CronJob\nspec: {schedule: '%s', jobTemplate: {spec: %s}}", schedule, spec)
	}
	for _, manifest := range []string{"kind: Job\nspec: " + spec, cronJob("* * * * *"), cronJob("@yearly")} {
		plan := get(planOf(t, s, "", "apiVersion: batch/v1\nmetadata: {name: work}\n"+manifest))
		if len(plan.Pods) != 2 || plan.Pods[0].Fate != report.PodStarts || len(plan.Problems) > 0 {
			t.Errorf("%s\ngives %v, %v and %v", manifest, plan.Writes, plan.Pods, plan.Problems)
		}
	}
}

func TestEphemeralContainersMayOnlyBeAdded(t *testing.T) {
	s, ctx := up(t), t.Context()
	pods := s.CoreV1().Pods("default")
	get(pods.Create(ctx, &corev1.Pod{ObjectMeta: named("web"), Spec: oneOff.Template.Spec}, metav1.CreateOptions{}))
	patch := func(containers string, subresource ...string) (*corev1.Pod, error) {
		body := `{"metadata":{"labels":{"a":"b"}},"spec":{"ephemeralContainers":[` + containers + `]}}`
		return pods.Patch(ctx, "web", types.MergePatchType, []byte(body), metav1.PatchOptions{}, subresource...)
	}
	const look = `{"name":"look","image":"tools","targetContainerName":"main"}`
	if _, err := patch(look); err == nil {
		t.Error("one was added without the subresource")
	}
	if pod := get(patch(look, "ephemeralcontainers")); pod.Generation != 2 || len(pod.Labels) > 0 || pod.Spec.EphemeralContainers[0].ImagePullPolicy == "" {
		t.Errorf("the pod is now %v", pod)
	}
	for containers, want := range map[string]string{
		``:                                    "spec.ephemeralContainers: Forbidden",
		`{"name":"look","image":"other"}`:     "spec.ephemeralContainers: Forbidden",
		look + `,{"name":"main","image":"a"}`: "[1].name: Duplicate",
		look + `,{"name":"b","image":"a","targetContainerName":"look"}`:   "[1].targetContainerName: Not found",
		look + `,{"name":"b","image":"a","ports":[{"containerPort":80}]}`: "[1].ports: Forbidden",
	} {
		if _, err := patch(containers, "ephemeralcontainers"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("[%s] gives %v, want %s", containers, err, want)
		}
	}

	then := s.Head()
	get(0, pods.Delete(ctx, "web", metav1.DeleteOptions{}))
	checkRestoration(t, get(s.Client("", "").Restore(ctx, client.RestoreQuery{Target: "pod/web", To: then})), true, "create web")
}

func TestCopiedEndpointsAreServedButAreNoNews(t *testing.T) {
	s, ctx := &server{clustertest.UpWithNode(t), t}, t.Context()
	endpoints, before := s.CoreV1().Endpoints("default"), s.Head()
	get(s.CoreV1().Services("default").Create(ctx, &corev1.Service{
		ObjectMeta: named("web"), Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "web"}, Ports: []corev1.ServicePort{{Port: 80}}},
	}, metav1.CreateOptions{}))
	get(s.AppsV1().Deployments("default").Create(ctx, clustertest.Deployment("web", "web:1", 1), metav1.CreateOptions{}))
	get(endpoints.Create(ctx, &corev1.Endpoints{ObjectMeta: named("mine")}, metav1.CreateOptions{}))
	s.Until("the pod's address", func() bool {
		all := get(endpoints.List(ctx, metav1.ListOptions{})).Items
		return len(all) == 3 && all[0].Name == "kubernetes" && len(all[2].Subsets) == 1 && len(all[2].Subsets[0].Addresses) == 1
	})

	var inDiff []string
	get(0, s.Client("", "default").Diff(ctx, client.DiffQuery{From: before}, func(d report.Difference) error {
		if d.Resource == "endpoints" {
			inDiff = append(inDiff, d.Name)
		}
		return nil
	}))
	if fmt.Sprint(inDiff) != "[mine]" {
		t.Errorf("the diff has the Endpoints %v", inDiff)
	}
	if asked, _, err := s.diff("", "default", client.DiffQuery{Target: "endpoints/web", From: before}); asked != "web added" {
		t.Errorf("asked for by name, they give %q (%v)", asked, err)
	}
	for _, step := range get(s.Client("", "").Replay(ctx, client.RolloutQuery{Target: "deploy/web"})).Steps {
		if step.Subject.Resource == "endpoints" {
			t.Errorf("the replay has %v", step)
		}
	}
}
