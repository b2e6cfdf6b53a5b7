package cluster_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"

	"wake/ops/cluster/clustertest"
	"wake/ops/render"
	"wake/schemas/event"
	"wake/schemas/report"
)

func planOf(t *testing.T, s *clustertest.Server, user, manifests string) (*report.Plan, error) {
	path := filepath.Join(t.TempDir(), "manifests.yaml")
	get(0, os.WriteFile(path, []byte(manifests), 0o600))
	return s.Client(user, "").Plan(t.Context(), &resource.FilenameOptions{Filenames: []string{path}})
}

func workload(name, spec, pod string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec: {%[2]s, selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%[3]s}}}
`, name, spec, pod)
}

func describeWrites(writes []report.Write) (lines []string) {
	for _, w := range writes {
		words := []string{string(w.Action), w.Subject.Name}
		for _, change := range w.Changes {
			words = append(words, render.Change(change))
		}
		lines = append(lines, strings.TrimSpace(strings.Join(slices.Concat(words, w.Warnings, []string{w.Error}), " ")))
	}
	return lines
}

func TestAPlanTellsWhatWouldHappenAndAppendsNothing(t *testing.T) {
	s := clustertest.UpWithNode(t)
	get(s.AppsV1().Deployments("default").Create(t.Context(), clustertest.Deployment("web", "web:1", 2), metav1.CreateOptions{}))
	get(s.CoreV1().Secrets("default").Create(t.Context(), &corev1.Secret{ObjectMeta: named("key"), StringData: map[string]string{"k": "hunter1"}}, metav1.CreateOptions{}))
	bindRole(t, s, "view", "vera")
	s.RolledOut("default", "web")
	head := s.Settle()

	const plain, secret = "containers: [{name: main, image: 'web:1'}]", "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {k: hunter2}\n"
	for name, c := range map[string]struct {
		user, manifests string
		want            []string
		fails           bool
	}{
		"a rollout that waits between its steps": {
			manifests: workload("web", "replicas: 2, minReadySeconds: 90", "containers: [{name: main, image: 'web:2'}]"),
			want:      []string{"image: web:1 → web:2", "starts@n1 stops@n1 starts@n1 stops@n1", event.RolloutCompleted},
		},
		"a new namespace with what its pods need, saved on Windows": {
			manifests: "\ufeff" + strings.ReplaceAll("---\n---\napiVersion: v1\nkind: Namespace\nmetadata: {name: new}\n---\n"+strings.NewReplacer("{name: key}", "{name: key, namespace: new}", "{name: api}", "{name: api, namespace: new}").Replace(
				workload("api", "replicas: 1", plain+", volumes: [{name: v, secret: {secretName: key}}]")+"---\n"+secret), "\n", "\r\n"),
			want: []string{"[create new create api create key] starts@n1 "},
		},
		"a Secret": {manifests: secret, want: []string{"update key data.k: changed"}},
		"pods that do not fit": {
			manifests: workload("big", "replicas: 2", "containers: [{name: main, image: x, resources: {requests: {cpu: 3}}}]"),
			want:      []string{"starts@n1", "pending@0/1 nodes are available: 1 Insufficient cpu"}, fails: true,
		},
		"a missing ConfigMap": {
			manifests: workload("api", "replicas: 1", plain+", volumes: [{name: v, configMap: {name: absent}}]"),
			want:      []string{"pending@n1it needs configmaps/absent"}, fails: true,
		},
		"pods that admission refuses": {
			manifests: workload("api", "replicas: 1", plain+", serviceAccountName: nobody"), want: []string{`serviceaccount "nobody" not found`}, fails: true,
		},
		"a quantity that would take minutes to read": {
			manifests: workload("api", "replicas: 1", "containers: [{name: main, image: x, resources: {requests: {cpu: '1e-999999999'}}}]"),
			want:      []string{"refused api", "exponent must be between"}, fails: true,
		},
		"an invalid value":   {manifests: workload("api", "replicas: -1", plain), want: []string{"refused api", "spec.replicas"}, fails: true},
		"an unknown field":   {manifests: workload("web", "replica: 1", plain), want: []string{`unknown field "spec.replica"`}, fails: true},
		"an ignored field":   {manifests: workload("api", "replicas: 0", plain+", hostUsers: false"), want: []string{"create api spec.template.spec.hostUsers: not supported"}},
		"a user who may not": {user: "vera", manifests: workload("web", "replicas: 3", plain) + "---\n" + secret, want: []string{`"vera" cannot patch`, `"vera" cannot get`}, fails: true},
	} {
		plan := get(planOf(t, s, c.user, c.manifests))
		told := fmt.Sprint(describeWrites(plan.Writes)) + " "
		for _, pod := range plan.Pods {
			told += string(pod.Fate) + "@" + pod.Node + pod.Reason + " "
		}
		told += fmt.Sprint(plan.Problems)
		for _, ev := range plan.Events {
			told += " " + ev.Type
		}
		for _, want := range c.want {
			if !strings.Contains(told, want) || plan.Fails() != c.fails {
				t.Errorf("%s: fails: %v, want %v and %q in %s", name, plan.Fails(), c.fails, want, told)
			}
		}
		if whole := string(get(json.Marshal(plan))); strings.Contains(whole, "hunter") || strings.Contains(whole, "aHVudGVy") {
			t.Errorf("%s: the plan holds a Secret's value", name)
		}
	}
	for manifests, want := range map[string]string{
		"# nothing\n": "hold no object", "kind: [": "manifests.yaml", "apiVersion: v1\nkind: Pod\n": "no metadata.name",
		"apiVersion: batch/v1\nkind: Unknown\nmetadata: {name: a}\n": "Unknown", strings.Repeat("---\n"+secret, report.MaxPlanObjects+1): "at most 1000 objects",
	} {
		if _, err := planOf(t, s, "", manifests); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40q gives %v, want %s", manifests, err, want)
		}
	}
	if s.Head() != head {
		t.Errorf("the log went from %s to %s", head, s.Head())
	}
}

func TestAPlanForeseesTheEventsOfTheRealThing(t *testing.T) {
	s := clustertest.UpWithNode(t)
	plan := get(planOf(t, s, "", workload("web", "replicas: 3", "containers: [{name: main, image: 'web:1'}]")))
	created := get(s.AppsV1().Deployments("default").Create(t.Context(), clustertest.Deployment("web", "web:1", 3), metav1.CreateOptions{}))
	s.RolledOut("default", "web")

	// How often a status is written depends on timing.
	milestones := func(events []*event.Event, root string) (types []string) {
		for _, ev := range events {
			if ev.Root.String() == root && !strings.HasSuffix(ev.Type, event.Updated) && !strings.HasSuffix(ev.Type, event.RolloutProgressed) {
				types = append(types, ev.Type+" by "+ev.Actor)
			}
		}
		slices.Sort(types)
		return types
	}
	planned, happened := milestones(plan.Events, plan.Events[0].ID.String()), milestones(wholeLog(t, s), created.ResourceVersion)
	if !slices.Equal(planned, happened) || len(planned) < 12 {
		t.Errorf("planned  %v\nhappened %v", planned, happened)
	}
}
