package provision_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/binding"
	"wake/reactors/ephemeral"
	"wake/reactors/garbage"
	"wake/reactors/loop/looptest"
	"wake/reactors/provision"
	"wake/reactors/scheduler"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/storage"
)

// world runs all that takes a claim to its volume. It has the nodes n1, in zone a, and n2, in zone b, each with room for one pod.
type world struct {
	*looptest.World
	t *testing.T
}

func start(t *testing.T) world {
	w := world{looptest.New(t, provision.Class(), provision.Volumes(), provision.Reclaim(), binding.Claims(), binding.Volumes(),
		binding.Attributes(), scheduler.New(), ephemeral.New(), garbage.New(schemas.Builtin)), t}
	for i, zone := range []string{"a", "b"} {
		name := fmt.Sprint("n", i+1)
		w.write(core.Nodes.Kind, name, "metadata: {labels: {kubernetes.io/hostname: "+name+", zone: "+zone+"}, annotations: {wake/volume-folder: /data}},"+
			"status: {allocatable: {pods: 1}, conditions: [{type: Ready, status: 'True'}]}")
	}
	return w
}

// write makes or edits an object with the fields in some lines of YAML, and settles.
func (w world) write(k *kind.Kind, name string, layers ...string) kind.Object {
	w.t.Helper()
	subject, obj := k.Subject("shop", name), k.New()
	if have := w.View.Lookup(subject); have != nil {
		obj = have.Object.DeepCopyObject().(kind.Object)
	}
	for _, fields := range layers {
		if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), obj); err != nil {
			w.t.Fatal(err)
		}
	}
	obj.SetNamespace(subject.Namespace)
	obj.SetName(name)
	w.Put(obj)
	w.Settle()
	return obj
}

const sized = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"

func (w world) claim(name, spec string) kind.Object {
	return w.write(core.PersistentVolumeClaims.Kind, name, "spec: {"+sized+", "+spec+"}")
}

func (w world) pod(name, spec string, claims ...string) kind.Object {
	var volumes []string
	for _, claim := range claims {
		volumes = append(volumes, "{name: "+claim+", persistentVolumeClaim: {claimName: "+claim+"}}")
	}
	return w.write(core.Pods.Kind, name, "spec: {containers: [{name: main}], volumes: ["+strings.Join(volumes, ",")+"]}", "spec: {"+spec+"}")
}

func (w world) disk(name, class, zone string) {
	w.write(core.PersistentVolumes.Kind, name, "spec: {storageClassName: '"+class+"', accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},"+
		"nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: ["+zone+"]}]}]}}}")
}

func (w world) class(name, fields string) {
	w.write(storage.StorageClasses.Kind, name, "volumeBindingMode: WaitForFirstConsumer, provisioner: disk.example.com", fields)
}

func (w world) get(claim string) *corev1.PersistentVolumeClaim {
	pvc, _ := view.Get(w.View, core.PersistentVolumeClaims, "shop", claim)
	return pvc.Object.DeepCopy()
}

func (w world) volumes() (all []*corev1.PersistentVolume) {
	w.Settle()
	for pv := range view.List(w.View, core.PersistentVolumes, "") {
		all = append(all, pv.Object.DeepCopy())
	}
	return all
}

// fate is a pod's node, or else what it was told.
func (w world) fate(pod, want string) {
	w.t.Helper()
	w.Settle()
	p, _ := view.Get(w.View, core.Pods, "shop", pod)
	got := p.Object.Spec.NodeName
	if got == "" {
		got = core.PodCondition(&p.Object.Status, corev1.PodScheduled).Message
	}
	if got != want && (len(want) == len("n1") || !strings.Contains(got, want)) {
		w.t.Fatalf("pod %s: %s\nwant: %s", pod, got, want)
	}
}

func (w world) is(got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Fatalf("got %v, want %v", got, want)
	}
}

func TestAVolumeIsMadeWhereItsPodFitsAndWaitsToBeErased(t *testing.T) {
	w := start(t)
	pvc := w.claim("data", "")
	w.is(len(w.volumes()), 0)
	arrival := w.View.Seq() + 1
	pod := w.pod("db", "nodeSelector: {zone: b}", "data")
	w.fate("db", "n2")
	pv := w.volumes()[0]
	w.is([]any{core.LocalNode(pv), pv.Spec.Local.Path, pv.Status.Phase}, "[n2 /data/"+pv.Name+" Bound]")
	for _, e := range w.Since(arrival) {
		w.is(e.Root, arrival)
	}

	w.Remove(pod)
	pod = w.pod("again", "nodeSelector: {zone: a}", "data")
	w.fate("again", "didn't match PersistentVolume's node affinity")
	w.Remove(pod)
	deletion := w.Delete(pvc)
	w.is(core.Condemned(w.volumes()[0]), true)
	w.is(w.Event(w.View.Seq()).Root, deletion)
}

func TestDataIsErasedOnlyUnderThePolicyDelete(t *testing.T) {
	for policy, want := range map[string]string{"Delete": "[true]", "Retain": "[]"} {
		w := start(t)
		pvc, pod := w.claim("data", ""), w.pod("db", "", "data")
		w.Delete(w.volumes()[0])
		w.is(core.Condemned(w.volumes()[0]), false)
		w.write(core.PersistentVolumes.Kind, w.volumes()[0].Name, "spec: {persistentVolumeReclaimPolicy: "+policy+"}")
		w.Remove(pod)
		w.Delete(pvc)
		condemned := []bool{}
		for _, pv := range w.volumes() {
			condemned = append(condemned, core.Condemned(pv))
		}
		w.is(condemned, want)
	}
}

func TestABoundVolumeIsNotErasedEvenWithoutItsProtection(t *testing.T) {
	w := start(t)
	pvc, pod := w.claim("data", ""), w.pod("db", "", "data")
	w.Delete(w.volumes()[0])
	w.write(core.PersistentVolumes.Kind, w.volumes()[0].Name, "metadata: {finalizers: [wake/erase-data]}")
	w.is(core.Condemned(w.volumes()[0]), false)
	w.Remove(pod)
	w.Delete(pvc)
	w.is(core.Condemned(w.volumes()[0]), true)
}

func TestARetainedVolumeCanServeAnotherClaimUnderThePolicyDelete(t *testing.T) {
	w := start(t)
	w.class("kept", "provisioner: wake/local, reclaimPolicy: Retain")
	pvc := w.claim("data", "storageClassName: kept")
	w.Remove(w.pod("db", "", "data"))
	w.Delete(pvc)
	pv := w.volumes()[0]
	w.is(pv.Status.Phase, corev1.VolumeReleased)
	w.write(core.PersistentVolumes.Kind, pv.Name, "spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {name: next, uid: ''}}")
	w.claim("next", "storageClassName: kept")
	w.is([]any{w.volumes()[0].Status.Phase, w.volumes()[0].DeletionTimestamp == nil}, "[Bound true]")
}

func TestTheDefaultClassPartsNoClaimFromAClasslessVolume(t *testing.T) {
	w := start(t)
	w.claim("asks", "storageClassName: wake")
	w.claim("data", "")
	w.is(*w.get("data").Spec.StorageClassName, "wake")
	w.disk("disk", "", "a")
	w.is([]string{w.get("asks").Spec.VolumeName, w.get("data").Spec.VolumeName}, "[ disk]")
}

func TestTheNewestDefaultClassCountsAndWakesOwnDisplacesNone(t *testing.T) {
	w := start(t)
	w.class("mine", "metadata: {annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}")
	w.Delete(w.write(storage.StorageClasses.Kind, "wake"))
	w.claim("data", "")
	w.is([]any{*w.get("data").Spec.StorageClassName, w.View.Lookup(storage.StorageClasses.Subject("", "wake")) != nil}, "[mine true]")
}

func TestAPodThatNamesItsNodeGetsAVolumeThere(t *testing.T) {
	w := start(t)
	w.claim("data", "")
	w.pod("db", "nodeName: n2", "data")
	w.is(core.LocalNode(w.volumes()[0]), "n2")
}

func TestWhatADirectoryCannotGiveIsRefused(t *testing.T) {
	for _, spec := range []string{"volumeMode: Block", "selector: {}", "dataSource: {kind: PersistentVolumeClaim, name: old}"} {
		w := start(t)
		w.claim("data", spec)
		w.pod("db", "", "data")
		w.is([]int{len(w.volumes()), len(w.Typed("ProvisioningFailed", 0))}, "[0 1]")
	}
}

func TestAPodHoldsItsRoomUntilTheProvisionerAnswers(t *testing.T) {
	w := start(t)
	w.class("fast", "")
	w.claim("data", "storageClassName: fast")
	w.pod("db", "", "data")
	first := w.get("data").Annotations[core.SelectedNode]
	w.is(w.get("data").Annotations[core.Provisioner], "disk.example.com")
	other := w.pod("other", "nodeSelector: {kubernetes.io/hostname: "+first+"}")
	w.fate("other", "Too many pods")
	w.Remove(other)

	turnedDown := w.get("data")
	delete(turnedDown.Annotations, core.SelectedNode)
	w.Put(turnedDown)
	w.Settle()
	w.is(w.get("data").Annotations[core.SelectedNode], "")
	w.Advance(time.Minute)
	second := map[string]string{"n1": "n2", "n2": "n1"}[first]
	w.fate("db", "being made ready for "+second)
	w.write(core.PersistentVolumes.Kind, "made", "spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, claimRef: {namespace: shop, name: data}}")
	w.fate("db", second)
}

func TestVolumesMadeByHandAreChosenWithTheNode(t *testing.T) {
	w := start(t)
	w.class("local", "provisioner: kubernetes.io/no-provisioner")
	w.disk("a1", "local", "a")
	w.disk("b1", "local", "b")
	w.claim("data", "storageClassName: local")
	w.claim("logs", "storageClassName: local")
	w.pod("db", "", "data", "logs")
	w.fate("db", "2 node(s) didn't find available persistent volumes to bind")
	w.disk("b2", "local", "b")
	w.fate("db", "n2")
	w.is([]string{w.get("data").Spec.VolumeName, w.get("logs").Spec.VolumeName}, "[b1 b2]")
}

func TestAVolumeIsAskedForOnlyWhereItCanBeMade(t *testing.T) {
	register := func(w world, node string, limit int) {
		w.write(storage.CSINodes.Kind, node, fmt.Sprintf("spec: {drivers: [{name: disk.example.com, nodeID: a, allocatable: {count: %d}}]}", limit))
	}
	for objection, arrange := range map[string]func(w world){
		"didn't find available persistent volumes": func(w world) {
			w.class("fast", "allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [b]}]}]")
		},
		"did not have the volume's CSI driver": func(w world) { register(w, "n2", 1) },
		"exceed max volume count":              func(w world) { register(w, "n1", 0); register(w, "n2", 1) },
		"did not have enough free storage": func(w world) {
			w.write(storage.CSIDrivers.Kind, "disk.example.com", "spec: {storageCapacity: true}")
			w.write(storage.CSIStorageCapacities.Kind, "a", "storageClassName: fast, capacity: 9Gi, maximumVolumeSize: 1Mi, nodeTopology: {}")
			w.write(storage.CSIStorageCapacities.Kind, "b", "storageClassName: fast, capacity: 1Gi, nodeTopology: {matchLabels: {zone: b}}")
		},
	} {
		w := start(t)
		w.class("fast", "")
		arrange(w)
		w.claim("data", "storageClassName: fast")
		pod := w.pod("db", "nodeSelector: {zone: a}", "data")
		w.fate("db", objection)
		w.Remove(pod)
		w.pod("db", "", "data")
		w.fate("db", "being made ready for n2")
	}
}

func TestAVolumeLimitCountsEachClaimOnce(t *testing.T) {
	w := start(t)
	w.class("fast", "")
	w.write(core.Nodes.Kind, "n1", "status: {allocatable: {pods: 9}}")
	w.write(storage.CSINodes.Kind, "n1", "spec: {drivers: [{name: disk.example.com, nodeID: a, allocatable: {count: 1}}]}")
	w.claim("data", "storageClassName: fast")
	w.claim("more", "storageClassName: fast")
	w.pod("a", "", "data")
	w.pod("b", "", "data")
	w.pod("c", "", "more")
	w.fate("b", "being made ready for n1")
	w.fate("c", "1 node(s) exceed max volume count")
}

func TestAnEphemeralVolumeHasAClaimOfItsOwnThatGoesWithThePod(t *testing.T) {
	w := start(t)
	stranger := w.claim("db-scratch", "")
	pod := w.pod("db", "volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {"+sized+"}}}}], nodeSelector: {zone: a}")
	w.fate("db", "was not made for this pod")
	w.Delete(stranger)
	w.fate("db", "n1")
	w.Remove(pod)
	w.is(core.Condemned(w.volumes()[0]), true)
	w.is(len(w.Typed(event.VolumeProvisioned, 0)), 1)
}

func TestAClassOfAttributesOutlastsItsClaims(t *testing.T) {
	w := start(t)
	class, pvc := w.write(storage.VolumeAttributesClasses.Kind, "gold"), w.claim("data", "volumeAttributesClassName: gold")
	left := func() int {
		w.Settle()
		return len(slices.Collect(view.List(w.View, storage.VolumeAttributesClasses, "")))
	}
	w.Delete(class)
	w.is(left(), 1)
	w.Delete(pvc)
	w.is(left(), 0)
}
