package volumes

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
)

const claimed = `volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]`

// bind makes the claim data, and a volume that names it.
func (f *fixture) bind(spec string) {
	f.put(core.PersistentVolumeClaims.Kind, "data", `metadata: {namespace: shop, name: data, uid: u1}, spec: {volumeName: disk}`)
	f.put(core.PersistentVolumes.Kind, "disk", `metadata: {name: disk}, spec: {claimRef: {namespace: shop, name: data, uid: u1}, `+spec+`}`)
}

func TestAClaimLeadsToItsVolumeWhichOutlastsThePod(t *testing.T) {
	f, disk := newPod(t, claimed), filepath.Join(t.TempDir(), "disk")
	f.fails(f.trySync(), `persistentvolumeclaim "data" not found`)
	_, err := f.tryMounts()
	f.fails(err, "has yet to lead to a volume")

	f.bind(`hostPath: {path: ` + disk + `, type: DirectoryOrCreate}`)
	f.sync()
	f.write(f.start()+"/data/row", "kept")

	f.restartAgent()
	f.pod.Spec.Volumes[0].PersistentVolumeClaim.ReadOnly = true
	f.sync()
	f.fails(os.WriteFile(f.start()+"/data/row", nil, 0o600), "read-only")
	f.must(f.set.Remove())
	f.is(f.read(disk+"/row"), "kept")
}

func TestVolumesThatCannotBeMounted(t *testing.T) {
	const elsewhere = `nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: Exists}]}]}}`
	dir := t.TempDir()
	for spec, want := range map[string]string{
		`local: {path: ` + dir + `/absent}`:                "a directory that exists",
		`local: {path: ` + dir + `}, ` + elsewhere:         "rules this node out",
		`hostPath: {path: ` + dir + `}, volumeMode: Block`: "volumeMode Block",
		`nfs: {}`: "use hostPath or local",
	} {
		f := newPod(t, claimed)
		f.bind(spec)
		f.fails(f.trySync(), want)
	}

	f := newPod(t, claimed)
	f.bind(`hostPath: {path: ` + dir + `}`)
	f.put(core.PersistentVolumeClaims.Kind, "data", `metadata: {namespace: shop, name: data, uid: u2}, spec: {volumeName: disk}`)
	f.fails(f.trySync(), "is not bound")
}

func TestALocalVolumeIsHandedToTheFSGroup(t *testing.T) {
	disk, outside := t.TempDir(), filepath.Join(t.TempDir(), "file")
	f := newPod(t, claimed+`, securityContext: {fsGroup: 7, fsGroupChangePolicy: OnRootMismatch}`)
	f.write(disk+"/table/row", "")
	f.write(outside, "")
	f.must(os.Symlink(outside, disk+"/link"))
	f.bind(`local: {path: ` + disk + `}`)
	f.sync()
	f.is([]string{f.access(disk + "/table"), f.access(disk + "/table/row"), f.access(outside)}, "[2770 0:7 660 0:7 600 0:0]")

	f.must(os.Chmod(disk+"/table/row", 0o600))
	f.restartAgent()
	f.sync()
	f.is(f.access(disk+"/table/row"), "600 0:7")
}

func TestNoFileKeepsAPodFromItsFSGroupsVolume(t *testing.T) {
	const latin1 = "/caf\xe9/row"
	f, disk := newPod(t, claimed+`, securityContext: {fsGroup: 7}`), t.TempDir()
	f.write(disk+latin1, "")
	f.write(disk+"/snapshot/row", "")
	f.must(unix.Mount(disk+"/snapshot", disk+"/snapshot", "", unix.MS_BIND, ""))
	t.Cleanup(func() { f.must(detach(disk + "/snapshot")) })
	f.must(unix.MountSetattr(unix.AT_FDCWD, disk+"/snapshot", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
	f.bind(`local: {path: ` + disk + `}`)
	f.sync()
	f.is([]string{f.access(disk + latin1), f.access(disk + "/snapshot/row")}, "[660 0:7 600 0:0]")
}

func TestAReadWriteOncePodClaimWaitsForTheOlderPod(t *testing.T) {
	f := newPod(t, claimed+`, nodeName: n1`)
	arrive := func(pod *corev1.Pod) {
		editor := f.view.Edit()
		facts := &view.Facts{Kind: core.Pods.Kind, Subject: core.Pods.SubjectOf(pod)}
		facts.Marks.Created = f.view.Seq() + 1
		editor.Set(&view.Any{Object: pod.DeepCopy(), Facts: facts})
		f.view = editor.Done(facts.Marks.Created)
	}
	f.bind(`hostPath: {path: ` + t.TempDir() + `}`)
	f.put(core.PersistentVolumeClaims.Kind, "data",
		`metadata: {namespace: shop, name: data, uid: u1}, spec: {volumeName: disk, accessModes: [ReadWriteOncePod]}`)
	other := f.pod.DeepCopy()
	other.Name = "other"
	arrive(other)
	arrive(&f.pod)
	f.fails(f.trySync(), "ReadWriteOncePod, and pod other uses it")

	arrive(other) // it is made anew, and so is the younger
	f.sync()
}
