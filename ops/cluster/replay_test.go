package cluster_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/ops/client"
	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// stage is a cluster with one node, whose agent the test plays, and a Service for the Deployment web.
type stage struct {
	*server
	addresses int
}

var webLabels = map[string]string{"app": "web"}

func upStage(t *testing.T) *stage {
	s := &stage{server: up(t)}
	room := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("100")}
	get(s.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: named("n2"), Status: corev1.NodeStatus{
		Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}, metav1.CreateOptions{}))
	get(s.CoreV1().Services("default").Create(t.Context(), &corev1.Service{
		ObjectMeta: named("web"), Spec: corev1.ServiceSpec{Selector: webLabels, Ports: []corev1.ServicePort{{Port: 80}}},
	}, metav1.CreateOptions{}))
	return s
}

// deploy creates web, with two pods and no history.
func (s *stage) deploy(user, image string) {
	get(s.As(user).AppsV1().Deployments("default").Create(s.t.Context(), &appsv1.Deployment{ObjectMeta: named("web"), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(2)), RevisionHistoryLimit: new(int32), Selector: &metav1.LabelSelector{MatchLabels: webLabels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: webLabels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: image}}}},
	}}, metav1.CreateOptions{}))
}

// amend patches the spec of web, and returns the event.
func (s *stage) amend(user, spec string) string {
	return get(s.As(user).AppsV1().Deployments("default").Patch(s.t.Context(), "web", types.StrategicMergePatchType,
		[]byte(`{"spec":{`+spec+`}}`), metav1.PatchOptions{})).ResourceVersion
}

func withImage(image string) string {
	return `"template":{"spec":{"containers":[{"name":"web","image":"` + image + `"}]}}`
}

func (s *stage) undeploy(user string) {
	get(0, s.As(user).AppsV1().Deployments("default").Delete(s.t.Context(), "web", metav1.DeleteOptions{}))
	s.play("no pod", func() bool {
		return len(get(s.CoreV1().Pods("default").List(s.t.Context(), metav1.ListOptions{})).Items) == 0
	})
}

// play removes pods that are deleted and makes the rest ready, but for those of the image "bad", until something holds
// and the reactors are at rest.
func (s *stage) play(what string, holds func() bool) {
	s.t.Helper()
	ctx, pods := s.t.Context(), s.CoreV1().Pods("default")
	s.Until(what, func() bool {
		for _, pod := range get(pods.List(ctx, metav1.ListOptions{})).Items {
			var err error
			if pod.DeletionTimestamp != nil {
				err = pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
			} else if pod.Spec.NodeName != "" && !core.PodReady(&pod) && pod.Spec.Containers[0].Image != "bad" {
				s.addresses++
				pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, fmt.Sprint("10.244.0.", s.addresses)
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
				_, err = pods.UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
			}
			if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				s.t.Fatal(err)
			}
		}
		settled := s.AtRest()
		// A rollout is complete before its last old pod is gone.
		return holds() && settled && !slices.ContainsFunc(get(pods.List(ctx, metav1.ListOptions{})).Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	})
}

// playUntil waits until the list of rollouts ends with want, as "revision author outcome".
func (s *stage) playUntil(want string) {
	s.t.Helper()
	s.play(want, func() bool { return strings.HasSuffix(s.rollouts(), want) })
}

func (s *stage) rollouts() string {
	var lines []string
	for _, r := range get(s.Client("", "").Rollouts(s.t.Context(), "deploy/web")) {
		lines = append(lines, fmt.Sprint(r.Revision, " ", r.Request.Actor, " ", r.Outcome))
	}
	return strings.Join(lines, ", ")
}

func revisionOfWeb(n int) client.RolloutQuery {
	return client.RolloutQuery{Target: "deploy/web", Revision: n}
}

// replay also checks what is true of every replay.
func (s *stage) replay(revision int) (*report.Replay, string) {
	s.t.Helper()
	r := get(s.Client("", "").Replay(s.t.Context(), revisionOfWeb(revision)))
	unexplained := r.Until.Sub(r.Request.Time)
	for _, spent := range r.Spent {
		unexplained -= spent.Micros.Duration()
	}
	if unexplained.Abs() > 20*time.Microsecond || r.Steps[0].Event != r.Request.Event {
		s.t.Errorf("revision %d leaves %s unexplained, and begins with %+v", revision, unexplained, r.Steps[0])
	}
	return r, shown(func(page *terminal.Page) { get(0, render.Replay(page, r, func(time.Time) error { return nil })) })
}

func shown(write func(*terminal.Page)) string {
	var text strings.Builder
	write(terminal.NewPage(&text))
	return text.String()
}

func (s *stage) replayed(user string, q client.RolloutQuery) (all []event.Event) {
	get(0, s.Client(user, "").ReplayEvents(s.t.Context(), q, func(line []byte) error {
		all = append(all, event.Event{})
		return json.Unmarshal(line, &all[len(all)-1])
	}))
	return all
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func spentOn(r *report.Replay, stage report.RolloutStage) bool {
	return slices.ContainsFunc(r.Spent, func(spent report.TimeSpent) bool { return spent.Stage == stage })
}

// permitVera gives her every reading verb on some resources of the default namespace.
func (s *server) permitVera(resources ...string) {
	const user = "vera"
	ctx, create := s.t.Context(), metav1.CreateOptions{}
	rule := rbacv1.PolicyRule{APIGroups: []string{"", "apps"}, Resources: resources, Verbs: []string{"get", "list"}}
	get(s.RbacV1().Roles("default").Create(ctx, &rbacv1.Role{ObjectMeta: named(user), Rules: []rbacv1.PolicyRule{rule}}, create))
	get(s.RbacV1().RoleBindings("default").Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named(user), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: user}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
	}, create))
}

func TestARolloutIsReplayedAfterItsDeploymentIsGoneAndItsNameReused(t *testing.T) {
	s, ctx := upStage(t), t.Context()
	s.deploy("alice", "v1")
	s.playUntil("1 alice completed")
	s.amend("bob", withImage("v2"))
	s.playUntil("2 bob completed")
	s.amend("carol", withImage("bad"))
	s.playUntil("3 carol progressing")
	s.undeploy("dave")
	s.deploy("erin", "v9")
	s.playUntil("1 alice completed, 2 bob completed, 3 carol deleted, 1 erin completed")

	r, text := s.replay(2)
	mentions(t, text, "revision 2: completed in", "has since been deleted", "Requested by bob, impersonated by admin,", "containers[name=web].image: v1 → v2", "ROUTING", "Where the time went")
	if len(r.NewPods) != 2 || len(r.OldPods) != 2 || strings.Contains(text, "carol") || strings.Contains(text, "alice") {
		t.Errorf("revision 2 is told as:\n%s", text)
	}
	for _, pod := range r.NewPods {
		if last := pod.Stages[len(pod.Stages)-1]; pod.Node != "n2" || pod.Stages[0].Stage != report.StageScheduling || last.Stage != report.StageRouting {
			t.Errorf("a new pod went through %+v", pod)
		}
	}
	events := s.replayed("", revisionOfWeb(2))
	for _, ev := range events {
		if ev.Root != events[0].ID || events[0].Actor != "bob" {
			t.Errorf("bob's rollout begins with an event by %s, and has event %d of root %d", events[0].Actor, ev.ID, ev.Root)
		}
	}
	_, text = s.replay(3)
	mentions(t, text, "revision 3: deleted by dave")

	first := get(s.Client("", "").Rollouts(ctx, "deploy/web"))[0].Request.Event
	for want, q := range map[string]client.RolloutQuery{"erin": revisionOfWeb(1), "alice": {Target: "deploy/web", Request: first}} {
		if r := get(s.Client("", "").Replay(ctx, q)); r.Request.Actor != want {
			t.Errorf("%+v finds the rollout of %s, want %s", q, r.Request.Actor, want)
		}
	}
	for want, q := range map[string]client.RolloutQuery{
		"no revision 9; its latest is 1": revisionOfWeb(9), "count from 1": revisionOfWeb(-1), "began no rollout": {Target: "deploy/web", Request: first - 1},
		"never had": {Target: "deploy/other"}, "have no rollouts": {Target: "svc/web"},
	} {
		if _, err := s.Client("", "").Replay(ctx, q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %s", q, err, want)
		}
	}

	s.permitVera("deployments")
	partial := get(s.Client("vera", "").Replay(ctx, revisionOfWeb(2)))
	if len(partial.NewPods) > 0 || partial.Hidden == 0 || slices.ContainsFunc(partial.Steps, func(step report.RolloutStep) bool { return step.Subject != r.Subject }) {
		t.Errorf("vera is told %+v", partial)
	}
	if seen := s.replayed("vera", revisionOfWeb(2)); len(seen)+partial.Hidden != len(events) {
		t.Errorf("of %d events, vera sees %d and is told of %d more", len(events), len(seen), partial.Hidden)
	}
	if _, err := s.Client("mallory", "").Replay(ctx, revisionOfWeb(2)); !apierrors.IsForbidden(err) {
		t.Errorf("a stranger gets %v", err)
	}
}

func TestRolloutsThatStallAreUndoneOrOverlapAScale(t *testing.T) {
	s := upStage(t)
	s.deploy("alice", "v1")
	s.playUntil("1 alice completed")
	s.amend("bob", `"progressDeadlineSeconds":1,`+withImage("bad"))
	s.playUntil("2 bob stalled")
	_, text := s.replay(0)
	mentions(t, text, "revision 2: stalled", "RolloutStalled", "still in setup", "spec.progressDeadlineSeconds: 600 → 1")

	s.amend("carol", `"progressDeadlineSeconds":600,`+withImage("v1"))
	s.playUntil("2 bob superseded, 3 carol completed")
	r, text := s.replay(2)
	mentions(t, text, "stalled, then superseded by carol", "deleted in setup")
	if len(r.NewPods) != 1 || len(r.OldPods) != 0 {
		t.Errorf("revision 2 is told as:\n%s", text)
	}
	r, text = s.replay(3)
	mentions(t, text, "image: bad → v1", "goes back to the template of revision 1")
	if len(r.NewPods) != 0 || len(r.OldPods) != 1 {
		t.Errorf("the undo is told as:\n%s", text)
	}

	s.amend("dave", withImage("v4"))
	s.Until("the first new pod", func() bool {
		r, _ := s.replay(0)
		return r.Revision == 4 && len(r.NewPods) == 1
	})
	s.amend("erin", `"replicas":6`)
	s.playUntil("4 dave completed")
	r, text = s.replay(4)
	mentions(t, text, "DeploymentScaled*", "patch by erin; spec.replicas: 2 → 6")
	if len(r.NewPods) >= 6 || slices.ContainsFunc(s.replayed("", revisionOfWeb(4)), func(ev event.Event) bool { return ev.Root != r.Request.Event }) {
		t.Errorf("the rollout takes the scale's pods for its own:\n%s", text)
	}
}

func TestTimeGoesToAPauseAndToRecreate(t *testing.T) {
	s := upStage(t)
	s.deploy("alice", "v1")
	s.playUntil("1 alice completed")
	s.amend("bob", `"paused":true,"strategy":{"type":"Recreate","rollingUpdate":null},`+withImage("v2"))
	s.amend("carol", `"template":{"metadata":{"annotations":{"note":"\u001b[2J"}}}`)
	s.amend("dave", `"paused":false`)
	s.Until("old pods that stop", func() bool {
		r, _ := s.replay(0)
		return len(r.OldPods) == 2
	})
	s.amend("erin", `"paused":true`)
	s.Until("a pause", func() bool { return strings.HasSuffix(s.rollouts(), "2 carol paused") })
	s.amend("erin", `"paused":false`)
	s.playUntil("1 alice completed, 2 carol completed")

	r, text := s.replay(2)
	mentions(t, text, "image: v1 → v2", `annotations.note: set to "\x1b[2J"`, "DeploymentResumed*", "DeploymentPaused*", "patch by dave")
	if !spentOn(r, report.StagePaused) || !spentOn(r, report.StageStopping) || len(r.NewPods) != 2 {
		t.Errorf("it is told as:\n%s", text)
	}
}
