package scheduler_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/loop/looptest"
	"wake/reactors/scheduler"
	"wake/schemas/core"
	"wake/schemas/kind"
)

// decode reads the inside of a YAML flow mapping over obj. Fixtures are constants, so a bad one panics.
func decode[T any](obj T, fields string) T {
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), obj); err != nil {
		panic(fmt.Sprintf("fixture {%s}: %v", fields, err))
	}
	return obj
}

func labelSet(text string) labels.Set {
	set, err := labels.ConvertSelectorToLabelsMap(text)
	if err != nil {
		panic(err)
	}
	return set
}

// node is ready and has 4 cpus, 8Gi and room for 110 pods, unless fields say otherwise.
func node(name, labelText, fields string) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labelSet(labelText)}}
	n.Labels[corev1.LabelHostname] = name
	return decode(decode(n, "status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}, conditions: [{type: Ready, status: 'True'}]}"), fields)
}

func pod(name, labelText, spec string) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: labelSet(labelText)}}
	p.Spec.Containers = []corev1.Container{{Name: "app"}}
	decode(&p.Spec, spec)
	return p
}

func with(p *corev1.Pod, fields string) *corev1.Pod { return decode(p, fields) }

func requests(list string) string {
	return "containers: [{name: app, resources: {requests: {" + list + "}}}]"
}

const owned = "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: web, controller: true}]}"

func required(side, terms string) string {
	return "affinity: {" + side + ": {requiredDuringSchedulingIgnoredDuringExecution: [" + terms + "]}}"
}

func preferred(side, term string) string {
	return "affinity: {" + side + ": {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 50, podAffinityTerm: " + term + "}]}}"
}

// term is about the pods labelled app=<app>.
func term(topologyKey, app, more string) string {
	return "{topologyKey: " + topologyKey + ", labelSelector: {matchLabels: {app: " + app + "}}, " + more + "}"
}

func spreadByZone(action, more string) string {
	return "topologySpreadConstraints: [" + term("zone", "web", "maxSkew: 1, whenUnsatisfiable: "+action+", "+more) + "]"
}

type objects = []kind.Object

func newWorld(t testing.TB, all ...kind.Object) *looptest.World {
	w := looptest.New(t, scheduler.New())
	for _, obj := range all {
		w.Put(obj)
	}
	return w
}

func current(w *looptest.World, name string) *corev1.Pod {
	entry, _ := view.Get(w.View, core.Pods, "default", name)
	return entry.Object.DeepCopy()
}

// fate is the pod's node, or else what it was told.
func fate(w *looptest.World, name string) string {
	p := current(w, name)
	if condition := core.PodCondition(&p.Status, corev1.PodScheduled); p.Spec.NodeName == "" && condition != nil {
		return condition.Message
	}
	return p.Spec.NodeName
}

func podsByNode(w *looptest.World) map[string]int {
	counts := map[string]int{}
	for p := range view.List(w.View, core.Pods, "") {
		counts[p.Object.Spec.NodeName]++
	}
	return counts
}
