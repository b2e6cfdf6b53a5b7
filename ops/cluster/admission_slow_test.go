package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/ops/client"
	"wake/reactors/loop"
	"wake/schemas/core"
)

// staller is a webhook that holds every review until it is let go, and then approves.
type staller struct {
	*reviewer
	letGo func()
}

func newStaller(t *testing.T) staller {
	released := make(chan struct{})
	s := staller{letGo: sync.OnceFunc(func() { close(released) })}
	s.reviewer = newReviewer(t, func(r *review) verdict {
		<-released
		return approve(r)
	})
	t.Cleanup(s.letGo)
	return s
}

func (s *server) untilAsked(r *reviewer, times int) {
	s.t.Helper()
	s.Until(fmt.Sprint(times, " reviews"), func() bool { return len(r.reviews()) >= times })
}

// wantNoTimeout shows that what went on did so while the webhook was still being waited for.
func (s *server) wantNoTimeout() {
	s.t.Helper()
	refusals := client.LogQuery{Types: []string{"FailedCreate", "FailedBind", "FailedDelete", "FailedUpdateStatus"}, AllNamespaces: true}
	if found := get(s.log("", "", refusals)); found != "" {
		s.t.Errorf("a call ran into its timeout: %s", found)
	}
}

func TestMoreStalledKeysThanWorkersHoldUpNoOther(t *testing.T) {
	const stalled = 40
	s, slow := upWithNode(t), newStaller(t)
	s.mutateWith("slow", when(slow.hook("slow", "pods"), "request.operation == 'CREATE' && request.name.startsWith('slow')"))
	for i := range stalled {
		s.launch(fmt.Sprint("slow", i), 1)
	}
	s.untilAsked(slow.reviewer, stalled)
	s.launch("web", 3)
	s.RolledOut("default", "web")
	slow.letGo()
	s.RolledOut("default", "slow0")
	s.wantNoTimeout()
}

func TestAStalledBindingHoldsUpNoOtherPod(t *testing.T) {
	s, slow := upWithNode(t), newStaller(t)
	s.validateWith("slow", when(slow.hook("slow", "pods/binding"), "request.name.startsWith('slow')"))
	s.launch("slow", 5)
	s.untilAsked(slow.reviewer, 5)
	s.launch("web", 20)
	s.RolledOut("default", "web")
	if slices.ContainsFunc(s.podsOfApp("slow"), func(p corev1.Pod) bool { return p.Spec.NodeName != "" }) {
		t.Error("a pod was bound before the webhook had answered")
	}
	slow.letGo()
	s.RolledOut("default", "slow")
	if asked := len(slow.reviews()); asked != 5 {
		t.Errorf("the webhook was asked %d times about 5 pods", asked)
	}
	s.wantNoTimeout()
	s.wantNoDecisionToDiffer()
}

func TestAStalledBindingKeepsItsRoomUnlessALaterDecisionGivesThatAway(t *testing.T) {
	s, slow := upWithNode(t), newStaller(t)
	s.validateWith("slow", when(slow.hook("slow", "pods/binding"), "request.name == 'slow'"))
	pods := s.CoreV1().Pods("default")
	fillNode := func(name, class string) {
		get(0, s.CoreV1().RESTClient().Post().Namespace("default").Resource("pods").Body(fmt.Appendf(nil, `{"metadata": {"name": %q},
			"spec": {"priorityClassName": %q, "preemptionPolicy": "PreemptLowerPriority", "containers": [{"name": "a", "image": "a", "resources": {"requests": {"cpu": "3"}}}]}}`,
			name, class)).Do(t.Context()).Error())
	}
	untilScheduled := func(name string, want corev1.ConditionStatus) {
		t.Helper()
		s.Until(name+" scheduled: "+string(want), func() bool {
			c := core.PodCondition(&get(pods.Get(t.Context(), name, metav1.GetOptions{})).Status, corev1.PodScheduled)
			return c != nil && c.Status == want
		})
	}
	fillNode("slow", "")
	s.untilAsked(slow.reviewer, 1)
	fillNode("late", "")
	untilScheduled("late", corev1.ConditionFalse)
	fillNode("urgent", "system-cluster-critical")
	untilScheduled("urgent", corev1.ConditionTrue)
	slow.letGo()
	untilScheduled("slow", corev1.ConditionFalse)
	s.wantNoTimeout()
}

func TestADecisionsCreationsWaitSideBySideAndCountOneByOne(t *testing.T) {
	s, slow := upWithNode(t), newStaller(t)
	s.launch("web", 8)
	s.RolledOut("default", "web")
	var first sync.Once
	hook := newReviewer(t, func(r *review) verdict {
		stall := true
		if first.Do(func() { stall = false }); stall {
			return slow.judge(r)
		}
		return approve(r)
	})
	t.Cleanup(slow.letGo)
	s.validateWith("slow", when(hook.hook("slow", "pods"), "request.operation == 'CREATE'"))
	get(s.AppsV1().Deployments("default").Patch(t.Context(), "web", types.MergePatchType, []byte(`{"spec": {"replicas": 16}}`), metav1.PatchOptions{}))
	s.untilAsked(hook, 8)
	if made := len(s.podsOfApp("web")); made != 9 {
		t.Errorf("there are %d pods, want the 8 from before and the one that was approved", made)
	}
	slow.letGo()
	s.RolledOut("default", "web")
	if asked := len(hook.reviews()); asked != 8 {
		t.Errorf("the webhook was asked %d times about 8 pods", asked)
	}
	s.wantNoTimeout()
	s.wantNoDecisionToDiffer()
}

func TestAStalledDeletionHoldsUpNothingElseInATerminatingNamespace(t *testing.T) {
	s, slow, ctx := up(t), newStaller(t), t.Context()
	get(s.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named("team")}, metav1.CreateOptions{}))
	maps := s.CoreV1().ConfigMaps("team")
	for _, name := range []string{"a", "b", "c"} {
		get(maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: named(name)}, metav1.CreateOptions{}))
	}
	s.validateWith("slow", when(slow.hook("slow", "configmaps"), "request.name == 'a'"))
	get(0, s.CoreV1().Namespaces().Delete(ctx, "team", metav1.DeleteOptions{}))
	s.Until("only the stalled one left", func() bool { return len(get(maps.List(ctx, metav1.ListOptions{})).Items) == 1 })
	slow.letGo()
	s.Until("the namespace's end", func() bool { return errorOf(s.CoreV1().Namespaces().Get(ctx, "team", metav1.GetOptions{})) != nil })
	s.wantNoTimeout()
}

func TestAWriteThatLosesARaceWhileItWaitsIsReviewedAgain(t *testing.T) {
	s, slow, ctx := up(t), newStaller(t), t.Context()
	get(0, s.tryConfigMap("shared", nil))
	s.validateWith("slow", when(slow.hook("slow", "configmaps"), "'slow' in object.data"))
	set := func(key string) (*corev1.ConfigMap, error) {
		return s.CoreV1().ConfigMaps("default").Patch(ctx, "shared", types.MergePatchType, fmt.Appendf(nil, `{"data": {%q: "x"}}`, key), metav1.PatchOptions{})
	}
	var waiting sync.WaitGroup
	waiting.Go(func() {
		if written, err := set("slow"); err != nil || len(written.Data) != 2 {
			t.Errorf("got %v (%v), want both keys", written, err)
		}
	})
	s.untilAsked(slow.reviewer, 1)
	get(set("quick"))
	slow.letGo()
	waiting.Wait()
	if asked := slow.reviews(); len(asked) != 2 || !strings.Contains(string(asked[1].Object.Raw), `"quick"`) {
		t.Errorf("the webhook was asked %d times, want a second time about what was stored", len(asked))
	}
}

func TestAnAgentsStalledWriteHoldsUpNoOtherOfItsWrites(t *testing.T) {
	f, slow, ctx := upFleet(t), newStaller(t), t.Context()
	s, agent := &server{f.Server, t}, f.linked("n2")
	s.validateWith("slow", when(slow.hook("slow", "pods/status"), "request.name == 'slow'"))
	run := func(name string) error {
		pod := get(s.CoreV1().Pods("default").Create(ctx, &corev1.Pod{
			ObjectMeta: named(name), Spec: corev1.PodSpec{NodeName: "n2", Containers: []corev1.Container{{Name: "a", Image: "a"}}},
		}, metav1.CreateOptions{}))
		pod.Status.Phase = corev1.PodRunning
		return errorOf(agent.Commit(ctx, loop.UpdateStatus(core.Pods, pod)))
	}
	stalled := make(chan error, 1)
	go func() { stalled <- run("slow") }()
	s.untilAsked(slow.reviewer, 1)
	get(0, run("quick"))
	slow.letGo()
	get(0, <-stalled)
	if who := slow.reviews()[0].UserInfo; who.Username != "system:node:n2" || !slices.Contains(who.Groups, "system:nodes") {
		t.Errorf("the webhook saw the user %+v", who)
	}
}

func TestAPlanWaitsOnlyOnceForAWebhookThatDoesNotAnswer(t *testing.T) {
	s, slow := upWithNode(t), newStaller(t)
	hook := slow.hook("slow", "pods")
	hook.TimeoutSeconds = new(int32(1))
	s.validateWith("slow", hook)
	plan := get(planOf(t, s.Server, "", workload("web", "replicas: 2", "containers: [{name: main, image: 'web:1'}]")))
	if len(plan.Problems) != 1 || !strings.Contains(plan.Problems[0].Message, `failed calling webhook "slow.example.com"`) || len(slow.reviews()) > 1 {
		t.Errorf("after %d calls, the plan foresees %+v", len(slow.reviews()), plan.Problems)
	}
}
