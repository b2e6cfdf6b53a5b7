package attach_test

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/attach"
	"wake/reactors/loop"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/kind"
	"wake/schemas/storage"
)

type world struct {
	*looptest.World
	t *testing.T
}

const mounted = "status: {volumesInUse: ['kubernetes.io/csi/disk.example.com^vol-1']}"

// start has two nodes, and the claim data bound to a CSI volume with an access mode.
func start(t *testing.T, mode string) world {
	w := world{looptest.New(t, attach.New()), t}
	w.write(core.Nodes.Kind, "n1", "")
	w.write(core.Nodes.Kind, "n2", "")
	w.write(core.PersistentVolumeClaims.Kind, "data", "metadata: {uid: u1}, spec: {volumeName: disk}")
	w.write(core.PersistentVolumes.Kind, "disk",
		"spec: {accessModes: ["+mode+"], claimRef: {namespace: shop, name: data, uid: u1}, csi: {driver: disk.example.com, volumeHandle: vol-1}}")
	return w
}

func (w world) write(k *kind.Kind, name, fields string) kind.Object {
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
	return obj
}

func (w world) pod(name, node string) kind.Object {
	return w.write(core.Pods.Kind, name, "spec: {nodeName: "+node+", volumes: [{persistentVolumeClaim: {claimName: data}}]}")
}

func (w world) attachedTo(want ...string) {
	w.t.Helper()
	w.Settle()
	var nodes []string
	for a := range view.List(w.View, storage.VolumeAttachments, "") {
		nodes = append(nodes, a.Object.Spec.NodeName)
	}
	if slices.Sort(nodes); !slices.Equal(nodes, want) {
		w.t.Fatalf("it is attached to %v, want %v", nodes, want)
	}
}

func (w world) told(pod, want string) {
	w.t.Helper()
	w.Settle()
	if note, _ := w.View.Lookup(core.Pods.Subject("shop", pod)).LastNote("FailedAttachVolume"); !strings.Contains(note.Reason, want) {
		w.t.Errorf("pod %s was told %q, want %q", pod, note.Reason, want)
	}
}

func TestAVolumeMovesOnlyOnceItsNodeCannotBeUsingIt(t *testing.T) {
	for name, release := range map[string]func(w world){
		"unmounted": func(w world) { w.write(core.Nodes.Kind, "n1", "status: {volumesInUse: []}") },
		"removed":   func(w world) { w.Remove(w.write(core.Nodes.Kind, "n1", "")) },
		"out of service": func(w world) {
			w.write(core.Nodes.Kind, "n1", "spec: {taints: [{key: node.kubernetes.io/out-of-service, effect: NoExecute}]}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, "ReadWriteOnce")
			w.attachedTo()
			old := w.pod("old", "n1")
			w.attachedTo("n1")
			w.write(core.Nodes.Kind, "n1", mounted)
			w.Remove(old)
			w.pod("new", "n2")
			w.attachedTo("n1")
			w.told("new", "still attached to node n1")
			release(w)
			w.attachedTo("n2")
		})
	}
}

func TestADetachmentGuardsTheNodeThatItSawUnmounted(t *testing.T) {
	w := start(t, "ReadWriteOnce")
	pod := w.pod("db", "n1")
	w.attachedTo("n1")
	w.Remove(pod)
	node := w.View.Lookup(core.Nodes.Subject("", "n1"))
	d := attach.New().Decide(w.Input(core.PersistentVolumes.Subject("", "disk")))
	if want := (loop.Guard{Subject: node.Subject, Version: node.Version}); len(d.Changes) != 1 || !slices.Contains(d.Guards, want) {
		t.Errorf("it makes %d changes under the guards %v", len(d.Changes), d.Guards)
	}
}

func TestAnAttachmentDoesNotOutlastItsVolume(t *testing.T) {
	w := start(t, "ReadWriteOnce")
	pod := w.pod("db", "n1")
	w.attachedTo("n1")
	w.write(core.Nodes.Kind, "n1", mounted)
	w.Remove(pod)
	w.Remove(w.write(core.PersistentVolumes.Kind, "disk", ""))
	w.attachedTo("n1")
	w.write(core.Nodes.Kind, "n1", "status: {volumesInUse: []}")
	w.attachedTo()
}

func TestWhoNeedsAnAttachment(t *testing.T) {
	w := start(t, "ReadWriteMany")
	w.pod("a", "n1")
	w.pod("b", "n1")
	w.pod("c", "n2")
	w.attachedTo("n1", "n2")
	w.write(core.Pods.Kind, "c", "status: {phase: Succeeded}")
	w.attachedTo("n1")

	for a := range view.List(w.View, storage.VolumeAttachments, "") {
		w.write(a.Kind, a.Subject.Name, "status: {attachError: {message: no slot left}}")
	}
	w.told("b", "no slot left")

	w.write(storage.CSIDrivers.Kind, "disk.example.com", "spec: {attachRequired: false}")
	w.attachedTo()
}
