package daemonset

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
)

// world has one DaemonSet, and nodes from n1 up. A stand-in for the scheduler binds each pod to its target, if that exists.
type world struct {
	*looptest.World
	t *testing.T
}

func start(t *testing.T, nodes int, spec string) world {
	binder := loop.Reactor{
		Name: "scheduler",
		Keys: func(_ *view.View, c view.Change) []loop.Key { return []loop.Key{c.Subject} },
		Decide: func(in loop.Input) (d loop.Decision) {
			if p, ok := view.Get(in.View, core.Pods, in.Key.Namespace, in.Key.Name); ok && p.Object.Spec.NodeName == "" && targetOf(p.Object) != "full" {
				d.Add(loop.Bind(p.Object, targetOf(p.Object)).CausedBy(p.Marks.Created))
			}
			return d
		},
	}
	w := world{looptest.New(t, New(), binder), t}
	for i := range nodes {
		w.node(fmt.Sprint("n", i+1), "")
	}
	ds := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "logs"}}
	w.parse("selector: {matchLabels: {app: logs}}, template: {metadata: {labels: {app: logs}}, spec: {containers: [{image: v1}]}}", &ds.Spec)
	w.parse(spec, &ds.Spec)
	w.Put(ds)
	w.RunPods(nil)
	return w
}

func (w world) parse(fields string, into any) {
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), into); err != nil {
		w.t.Fatal(err)
	}
}

func (w world) node(name, fields string) event.Seq {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	w.parse(fields, node)
	return w.Put(node)
}

func (w world) set() *appsv1.DaemonSet {
	ds, _ := view.Get(w.View, apps.DaemonSets, "ops", "logs")
	return ds.Object.DeepCopy()
}

func (w world) image(image string) event.Seq {
	ds := w.set()
	ds.Spec.Template.Spec.Containers[0].Image = image
	return w.Put(ds)
}

// describe reads like n1:v1, or n1:going.
func describe(p *corev1.Pod) string {
	if p.DeletionTimestamp != nil {
		return targetOf(p) + ":going"
	}
	return targetOf(p) + ":" + p.Spec.Containers[0].Image
}

func (w world) pod(description string) *corev1.Pod {
	w.t.Helper()
	w.Settle()
	pods := w.Pods()
	i := slices.IndexFunc(pods, func(p *corev1.Pod) bool { return describe(p) == description })
	if i < 0 {
		w.t.Fatalf("there is no pod %s", description)
	}
	return pods[i]
}

func (w world) want(got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Fatalf("-want +got:\n%s", diff)
	}
}

func (w world) wantPods(want string) {
	w.t.Helper()
	w.Settle()
	var have []string
	for _, p := range w.Pods() {
		have = append(have, describe(p))
	}
	slices.Sort(have)
	w.want(strings.Join(have, " "), want)
}

func TestWhichNodesGetAPodAndWhichKeepOne(t *testing.T) {
	taint := func(key, effect string) string { return "spec: {taints: [{key: " + key + ", effect: " + effect + "}]}" }
	const affinity = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: DoesNotExist}]}]}}}"
	for name, c := range map[string]struct{ pod, node, want string }{
		"cordoned":        {"", taint(corev1.TaintNodeUnschedulable, "NoSchedule"), "n1:v1 n2:v1"},
		"unreachable":     {"", taint(corev1.TaintNodeUnreachable, "NoExecute"), "n1:v1 n2:v1"},
		"preference":      {"", taint("a", "PreferNoSchedule"), "n1:v1 n2:v1"},
		"NoSchedule":      {"", taint("a", "NoSchedule"), "n1:v1"},
		"NoExecute":       {"", taint("a", "NoExecute"), "n1:going"},
		"tolerated":       {"tolerations: [{key: a, operator: Exists}]", taint("a", "NoExecute"), "n1:v1 n2:v1"},
		"no network":      {"", taint(corev1.TaintNodeNetworkUnavailable, "NoSchedule"), "n1:v1"},
		"host's network":  {"hostNetwork: true", taint(corev1.TaintNodeNetworkUnavailable, "NoSchedule"), "n1:v1 n2:v1"},
		"affinity":        {affinity, "metadata: {labels: {gpu: a}}", "n1:going"},
		"selector":        {"nodeSelector: {gpu: a}", "metadata: {labels: {gpu: b}}", ""},
		"selector is met": {"nodeSelector: {gpu: a}", "metadata: {labels: {gpu: a}}", "n1:v1 n2:v1"},
		"nodeName":        {"nodeName: n2", "", "n2:v1"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, 1, "template: {spec: {"+c.pod+"}}")
			w.node("n1", c.node)
			w.node("n2", c.node)
			w.wantPods(c.want)
		})
	}
}

func TestEachPodIsBlamedOnWhatHappenedToItsOwnNode(t *testing.T) {
	w := start(t, 2, "")
	causes := map[string]event.Seq{"n1": w.Delete(w.pod("n1:v1")), "n2": w.Delete(w.pod("n2:v1"))}
	w.wantPods("n1:going n2:going")
	causes["n3"] = w.node("n3", "")
	w.RunPods(nil)
	for p := range view.List(w.View, core.Pods, "") {
		w.want(p.Marks.Origin, causes[p.Object.Spec.NodeName])
	}
	w.want(w.set().Status.NumberAvailable, int32(3))
}

func TestARolloutKeepsToMaxUnavailable(t *testing.T) {
	w := start(t, 5, "updateStrategy: {rollingUpdate: {maxUnavailable: 30%}}")
	w.SetReady(w.pod("n4:v1"), false)
	w.Settle()
	request := w.image("v2")
	w.wantPods("n1:going n2:v1 n3:v1 n4:going n5:v1")
	w.Remove(w.pod("n1:going"))
	w.wantPods("n1:v2 n2:v1 n3:v1 n4:going n5:v1")
	w.SetReady(w.pod("n1:v2"), true)
	w.wantPods("n1:v2 n2:going n3:v1 n4:going n5:v1")
	w.RunPods(nil)
	w.wantPods("n1:v2 n2:v2 n3:v2 n4:v2 n5:v2")
	w.want(apps.RolloutOf(w.set()), apps.Rollout{Revision: 2, Complete: true})
	for _, ev := range w.Since(request) {
		w.want(ev.Root, request)
	}

	w.image("bad")
	w.RunPods(func(*corev1.Pod) bool { return false })
	w.wantPods("n1:bad n2:bad n3:v2 n4:v2 n5:v2")
	w.image("v2")
	w.RunPods(nil)
	w.wantPods("n1:v2 n2:v2 n3:v2 n4:v2 n5:v2")
}

func TestASurgeKeepsTheOldPodUntilTheNewIsAvailable(t *testing.T) {
	w := start(t, 3, "minReadySeconds: 5, updateStrategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}")
	w.Advance(time.Minute)
	w.image("v2")
	w.SetReady(w.pod("n1:v2"), true)
	w.wantPods("n1:v1 n1:v2 n2:v1 n3:v1")
	w.Advance(5 * time.Second)
	w.wantPods("n1:going n1:v2 n2:v1 n2:v2 n3:v1")
	w.SetReady(w.pod("n3:v1"), false)
	w.wantPods("n1:going n1:v2 n2:v1 n2:v2 n3:going n3:v2")
}

func TestOnDeleteReplacesOnlyWhatIsDeleted(t *testing.T) {
	w := start(t, 2, "updateStrategy: {type: OnDelete}")
	w.image("v2")
	w.Delete(w.pod("n2:v1"))
	w.RunPods(nil)
	w.wantPods("n1:v1 n2:v2")
	w.want(apps.Held(w.set()), true)
}

func TestFailedPodsBackOffOnEachNodeByItself(t *testing.T) {
	w := start(t, 2, "")
	fail := func(description string) (replaced bool) {
		pod := w.pod(description)
		pod.Status.Phase = corev1.PodFailed
		w.Put(pod)
		return w.pod(description).UID != pod.UID
	}
	w.want([]bool{fail("n1:v1"), fail("n1:v1"), fail("n2:v1")}, []bool{true, false, true})
	w.Advance(time.Second)
	w.want(fail("n1:v1"), false)
	w.Advance(time.Second)
	w.want(w.pod("n1:v1").Status.Phase, corev1.PodFailed)
	w.Advance(time.Second)
	w.want(w.pod("n1:v1").Status.Phase, corev1.PodPending)
}

func TestStrayPodsAreDeleted(t *testing.T) {
	w := start(t, 1, "")
	twin := w.pod("n1:v1")
	twin.ObjectMeta = metav1.ObjectMeta{Namespace: "ops", Name: "twin", Labels: twin.Labels}
	w.Put(twin)
	w.node("full", "")
	w.wantPods("full:v1 n1:going n1:v1")
	w.want(w.pod("n1:going").Name, "twin")
	w.Delete(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "full"}})
	w.wantPods("n1:going n1:v1")
}

func TestTheWorkOfADecisionGrowsNoFasterThanTheNodes(t *testing.T) {
	allocations := func(nodes int) float64 {
		w := start(t, nodes, "")
		in := w.Input(apps.DaemonSets.SubjectOf(w.set()))
		return testing.AllocsPerRun(1, func() { decide(in) })
	}
	if few, many := allocations(60), allocations(600); many > 10*few {
		t.Errorf("a decision allocates %v times for 60 nodes, and %v times for 600", few, many)
	}
}
