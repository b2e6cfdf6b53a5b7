package diagnosis_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/binding"
	"wake/reactors/daemonset"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/reactors/statefulset"
	"wake/schemas/apps"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

const setSpec = "selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: v1}]}}"

var (
	db   = apps.StatefulSets.Subject("shop", "db")
	logs = apps.DaemonSets.Subject("shop", "logs")
)

func newSetsWorld(t *testing.T) *world {
	return &world{t: t, World: looptest.New(t, statefulset.New(), daemonset.New(), binding.Claims(), binding.Volumes())}
}

// write makes or edits an object with the fields in a line of YAML.
func (w *world) write(k *kind.Kind, name, fields string) kind.Object {
	subject, obj := k.Subject("shop", name), k.New()
	if have := w.View.Lookup(subject); have != nil {
		obj = have.Object.DeepCopyObject().(kind.Object)
	}
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), obj); err != nil {
		w.t.Fatal(err)
	}
	obj.SetNamespace(subject.Namespace)
	obj.SetName(name)
	w.Put(obj)
	w.Settle()
	return obj
}

func TestAStatefulSetIsFollowedDownToItsClaims(t *testing.T) {
	w := newSetsWorld(t)
	w.write(core.PersistentVolumes.Kind, "a", "spec: {capacity: {storage: 9Gi}, storageClassName: slow}")
	w.write(core.PersistentVolumes.Kind, "b", "spec: {capacity: {storage: 1Gi}}")
	w.write(apps.StatefulSets.Kind, "db", "spec: {"+setSpec+", replicas: 2, podManagementPolicy: Parallel,"+
		" volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 2Gi}}}}]}")
	w.want(db, `stuck Unbound x2: no PersistentVolume fits it: b has 1Gi, less than 2Gi; a is of class "slow", not "" => create one .* at least 2Gi .*`)

	w.input.MayRead = func(s event.Subject) bool { return s.Namespace != "" }
	w.want(db, "stuck Unbound x2: no PersistentVolume fits it => .*\nhint Hidden .* persistentvolumes .*")
	w.input.MayRead = nil

	pv := w.write(core.PersistentVolumes.Kind, "b", "spec: {capacity: {storage: 2Gi}}")
	w.write(apps.StatefulSets.Kind, "db", "spec: {replicas: 1}")
	w.RunPods(nil)
	w.want(db, "")

	pvc, _ := view.Get(w.View, core.PersistentVolumeClaims, "shop", "data-db-0")
	w.Remove(pv)
	w.Settle()
	w.want(pvc.Subject, "stuck Lost x1: its volume b is gone.*")
	w.Delete(pvc.Object)
	w.Settle()
	w.want(pvc.Subject, "stuck Finalizer x1: it is being deleted, but pod/db-0 still uses it => .*\nwaiting .*")
}

func TestARolloutThatWaitsForSomeoneSaysSo(t *testing.T) {
	w := newSetsWorld(t)
	image := func(image, more string) {
		w.write(apps.StatefulSets.Kind, "db", "spec: {template: {spec: {containers: [{name: main, image: "+image+"}]}}, "+more+"}")
		w.RunPods(func(p *corev1.Pod) bool { return p.Spec.Containers[0].Image != "bad" })
	}
	w.write(apps.StatefulSets.Kind, "db", "spec: {replicas: 2, "+setSpec+"}")
	w.RunPods(nil)
	image("v2", "updateStrategy: {rollingUpdate: {partition: 1}}")
	w.want(db, "warning Paused x1: its partition is 1, .*")
	image("bad", "")
	image("v3", "")
	w.want(db, "warning Paused x1: it has an earlier template, .* `kubectl delete pod/db-1 -n shop`\n.*")
}

func TestADaemonSetSaysWhyItHasNoPods(t *testing.T) {
	w := newSetsWorld(t)
	w.write(core.Nodes.Kind, "n1", "spec: {taints: [{key: gpu, effect: NoSchedule}]}")
	w.write(apps.DaemonSets.Kind, "logs", "spec: {"+setSpec+"}")
	w.want(logs, "warning NoPods x1: no node is eligible for it: n1 has the untolerated taint gpu:NoSchedule => .*")

	w.Refuse = func(c loop.Change) error {
		if c.Kind == core.Pods.Kind {
			return errors.New("exceeded quota")
		}
		return nil
	}
	w.write(core.Nodes.Kind, "n2", "")
	w.want(logs, "stuck Admission x1: .*exceeded quota => .*")
}
