package cluster_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"wake/ops/render"
	"wake/ops/terminal"
	"wake/projections/why"
	"wake/schemas/apps"
	"wake/schemas/report"
)

func (s *server) why(user, target string) *report.Why {
	return get(s.Client(user, "").Why(s.t.Context(), target, why.DefaultRestarts))
}

// wantWhy checks that `wake why` says some things to a user once the cluster has settled, and gives all that it says.
func (s *server) wantWhy(user, target string, phrases ...string) string {
	s.t.Helper()
	s.Settle()
	var text strings.Builder
	render.Why(terminal.NewPage(&text), s.why(user, target), time.Now())
	for _, phrase := range phrases {
		if !strings.Contains(text.String(), phrase) {
			s.t.Errorf("why %s does not say %q:\n%s", target, phrase, &text)
		}
	}
	return text.String()
}

// wantFate checks an object's turn and who is at the root of it, and that each link is the cause of the next.
func (s *server) wantFate(target string, turn report.Turn, actor string) {
	s.t.Helper()
	answer := s.why("", target)
	if root := answer.Chain[0].Event; answer.Turn != turn || root.Actor != actor || root.Cause != 0 {
		s.t.Errorf("%s was %s because of %s, want %s because of %s", target, answer.Turn, root.Actor, turn, actor)
	}
	for i, link := range answer.Chain[1:] {
		if link.Event.Cause != answer.Chain[i].ID {
			s.t.Errorf("the chain of %s breaks at event %d", target, link.ID)
		}
	}
}

// newPods waits until there are so many pods, some of them not among those known, and gives those.
func (s *server) newPods(total int, known ...string) (fresh []string) {
	s.t.Helper()
	s.Until(fmt.Sprint(total, " pods"), func() bool {
		settled := s.AtRest()
		pods := get(s.CoreV1().Pods("default").List(s.t.Context(), metav1.ListOptions{})).Items
		fresh = nil
		for _, pod := range pods {
			if name := "pod/" + pod.Name; !slices.Contains(known, name) {
				fresh = append(fresh, name)
			}
		}
		return settled && len(pods) == total && (total == 0 || len(fresh) > 0)
	})
	return fresh
}

// recreating is a Deployment that needs no ready pod to roll, and takes its environment from the Secret token.
func recreating(annotations map[string]string) *appsv1.Deployment {
	labels := map[string]string{"app": "web"}
	token := corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "token"}}}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web", Annotations: annotations}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels}, Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "web", Image: "web:v1", EnvFrom: []corev1.EnvFromSource{token}}},
		}},
	}}
}

func TestWhyFindsWhoIsBehindEachPod(t *testing.T) {
	s, ctx := up(t), t.Context()
	patch := func(user, patch string) {
		get(s.As(user).AppsV1().Deployments("default").Patch(ctx, "web", types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}))
	}
	get(s.As("alice").AppsV1().Deployments("default").Create(ctx, recreating(nil), metav1.CreateOptions{}))
	first := s.newPods(1)[0]
	s.wantFate(first, report.TurnMade, "alice")
	s.wantWhy("", "deploy/web", "deployment/web is stuck (Pending): no nodes available", "add a node")

	get(0, s.As("carol").CoreV1().Pods("default").Delete(ctx, strings.TrimPrefix(first, "pod/"), metav1.DeleteOptions{}))
	replacement := s.newPods(1, first)[0]
	s.wantFate(first, report.TurnDeleted, "carol")
	s.wantFate(replacement, report.TurnMade, "carol")

	patch("dave", `{"spec":{"replicas":2}}`)
	extra := s.newPods(2, replacement)[0]
	s.wantFate(extra, report.TurnMade, "dave")
	s.wantFate("deploy/web", report.TurnChanged, "dave")

	patch("bob", `{"spec":{"template":{"spec":{"containers":[{"name":"web","image":"web:v2"}]}}}}`)
	updated := s.newPods(2, replacement, extra)[0]
	s.wantFate(updated, report.TurnMade, "bob")
	s.wantWhy("", extra, "because bob changed deployment/web", "image: web:v1 → web:v2", "because dave changed deployment/web (spec.replicas: 1 → 2)")

	get(0, s.As("erin").AppsV1().Deployments("default").Delete(ctx, "web", metav1.DeleteOptions{}))
	s.newPods(0)
	s.wantFate(updated, report.TurnDeleted, "erin")
	get(s.As("frank").AppsV1().Deployments("default").Create(ctx, recreating(nil), metav1.CreateOptions{}))
	s.wantWhy("", "deploy/web", "was made by frank", "An earlier one of that name was deleted by erin")

	if _, err := s.Client("", "").Why(ctx, "pod/never", 0); !apierrors.IsNotFound(err) {
		t.Errorf("a pod that never was gives %v", err)
	}
	if _, err := s.Client("", "").Why(ctx, updated, why.MaxRestarts+1); !apierrors.IsBadRequest(err) {
		t.Errorf("too many restarts give %v", err)
	}
}

func (s *server) allow(user string, resources ...string) {
	ctx, create := s.t.Context(), metav1.CreateOptions{}
	get(s.RbacV1().Roles("default").Create(ctx, &rbacv1.Role{ObjectMeta: named(user), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"*"}, Resources: resources, Verbs: []string{"get", "list"}},
	}}, create))
	get(s.RbacV1().RoleBindings("default").Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named(user), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: user}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
	}, create))
}

func TestWhyHidesTheLinksThatMayNotBeRead(t *testing.T) {
	s, ctx := up(t), t.Context()
	s.allow("vera", "pods", "deployments")
	get(s.CoreV1().Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: named("token")}, metav1.CreateOptions{}))
	get(s.AppsV1().Deployments("default").Create(ctx, recreating(map[string]string{apps.RestartOnConfigChange: "true"}), metav1.CreateOptions{}))
	first := s.newPods(1)[0]
	get(s.As("mallory").CoreV1().Secrets("default").Patch(ctx, "token", types.MergePatchType, []byte(`{"stringData":{"key":"hunter2"}}`), metav1.PatchOptions{}))
	pod := s.newPods(1, first)[0]

	if text := s.wantWhy("", pod, "because mallory changed secret/token (data: changed)"); strings.Contains(text, "hunter2") {
		t.Errorf("a Secret's value is shown:\n%s", text)
	}
	s.wantWhy("vera", pod, "which is hidden from you", "hidden: you may not read its object", "DeploymentRevised deployment/web")
	s.wantWhy("vera", "deploy/web", "you may not read the replicasets.apps")
	answer := s.why("vera", pod)
	if all := string(get(json.Marshal(answer))); strings.Contains(all, "mallory") || strings.Contains(all, `"subject":"replicasets`) {
		t.Errorf("vera is told %s", all)
	}
	if root, want := string(get(json.Marshal(answer.Events()[0]))), fmt.Sprintf(`{"id":"%d","hidden":true}`, answer.Chain[0].ID); root != want {
		t.Errorf("the root is printed as %s, want %s", root, want)
	}
	for _, target := range []string{"secret/token", "secret/never"} {
		if _, err := s.Client("vera", "").Why(ctx, target, 0); !apierrors.IsForbidden(err) {
			t.Errorf("vera asks for %s, and gets %v", target, err)
		}
	}
}

func TestWhyListsEachRestartAmongAnyOtherEvents(t *testing.T) {
	s, ctx, random := up(t), t.Context(), rand.New(rand.NewPCG(1, 2))
	s.allow("vera", "pods")
	pods := s.CoreV1().Pods("default")
	pod := get(pods.Create(ctx, &corev1.Pod{ObjectMeta: named("app"), Spec: corev1.PodSpec{
		NodeName: "far", Containers: []corev1.Container{{Name: "a", Image: "a"}, {Name: "b", Image: "b"}},
	}}, metav1.CreateOptions{}))
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "a", State: running}, {Name: "b", State: running}}
	// tell writes the status, and then up to 16 versions that do not matter.
	tell := func() (version string) {
		pod = get(pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{}))
		version = pod.ResourceVersion
		for range random.IntN(5) * random.IntN(5) {
			pod.Annotations = map[string]string{"noise": pod.ResourceVersion}
			pod = get(pods.Update(ctx, pod, metav1.UpdateOptions{}))
		}
		return version
	}
	crash := func(i int, code int32) string {
		status := &pod.Status.ContainerStatuses[i]
		status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: code}
		return tell()
	}
	var want []string
	for code := range int32(12) {
		i := random.IntN(2)
		exit := crash(i, code)
		status := &pod.Status.ContainerStatuses[i]
		status.State, status.RestartCount = running, status.RestartCount+1
		label := fmt.Sprintf("%s#%d", status.Name, status.RestartCount)
		want = append(want, fmt.Sprintf("%s at %s after %s: exited with code %d", label, tell(), exit, code))
	}
	wantRestarts := func(limit int) {
		t.Helper()
		answer := get(s.Client("", "").Why(ctx, "pod/app", limit))
		var got []string
		for _, r := range answer.Restarts {
			got = append(got, fmt.Sprintf("%s#%d at %d after %d: %s", r.Container, r.Count, r.ID, r.Exit, r.Reason))
		}
		if latest := want[len(want)-min(limit, len(want)):]; !slices.Equal(got, latest) || answer.RestartCount != len(want) {
			t.Errorf("of %d restarts, got\n%s\nwant\n%s", answer.RestartCount, strings.Join(got, "\n"), strings.Join(latest, "\n"))
		}
	}
	crash(0, 42)
	for _, limit := range []int{100, 5, 0} {
		wantRestarts(limit)
	}
	s.wantWhy("", "pod/app", "is stuck (CrashLoopBackOff): container a exited with code 42", "was restarted", "node far has no agent connected")
	s.wantWhy("vera", "pod/app", "you may not get pods/log")

	get(0, pods.Delete(ctx, "app", metav1.DeleteOptions{GracePeriodSeconds: new(int64)}))
	wantRestarts(100)
	s.wantWhy("", "pod/app", "was deleted by admin", "It was made by admin")
}

func TestWhyNamesWhoChangedOrDeletedAPodsConfiguration(t *testing.T) {
	s, ctx := up(t), t.Context()
	settings := &corev1.ConfigMap{ObjectMeta: named("settings"), Data: map[string]string{"color": "red"}}
	get(s.CoreV1().ConfigMaps("default").Create(ctx, settings, metav1.CreateOptions{}))
	color := &corev1.ConfigMapKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}, Key: "color"}
	pod := get(s.CoreV1().Pods("default").Create(ctx, &corev1.Pod{ObjectMeta: named("app"), Spec: corev1.PodSpec{
		NodeName: "far", Containers: []corev1.Container{{Name: "a", Image: "a", Env: []corev1.EnvVar{{Name: "COLOR", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: color}}}}},
	}}, metav1.CreateOptions{}))
	show := func(state corev1.ContainerState) {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "a", ContainerID: "c://1", State: state}}
		pod = get(s.CoreV1().Pods("default").UpdateStatus(ctx, pod, metav1.UpdateOptions{}))
	}
	set := func(key, value string) {
		settings.Data[key] = value
		get(s.As("bob").CoreV1().ConfigMaps("default").Update(ctx, settings, metav1.UpdateOptions{}))
	}
	show(corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	set("unused", "1")
	if text := s.wantWhy("", "pod/app"); strings.Contains(text, "old configuration") {
		t.Errorf("a key that the pod does not use has changed, and why says\n%s", text)
	}
	set("color", "blue\n\x1b[2J  9  forged")
	text := s.wantWhy("", "pod/app", "still runs on old configuration", `bob changed configmap/settings (data.color: red → "blue\n\x1b[2J  9  forged")`)
	if strings.Contains(text, "\x1b") {
		t.Errorf("a value reached the terminal as it was:\n%q", text)
	}

	get(0, s.As("carol").CoreV1().ConfigMaps("default").Delete(ctx, "settings", metav1.DeleteOptions{}))
	show(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: `configmap "settings" not found`}})
	s.wantWhy("", "pod/app", "carol deleted configmap/settings")
	s.wantFate("cm/settings", report.TurnDeleted, "carol")
}
