package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"wake/ops/example"
	"wake/ops/isolate"
)

const claimSpec = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"

// awaitText waits until a command of wake's prints something.
func (c *cluster) awaitText(want, line string) {
	c.t.Helper()
	isolate.Await(c.t, func() error {
		// "wake why" fails when it has found something.
		if got, err := c.Try("", strings.Fields(line)...); !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
			return errors.Join(fmt.Errorf("wake %s printed %q, without %q", line, got, want), err)
		}
		return nil
	})
}

func TestAProvisionedVolumeOutlastsAllButItsClaim(t *testing.T) {
	c := startCluster(t)
	c.Apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {` + claimSpec + `}}`)
	c.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: db}, spec: {securityContext: {runAsUser: 5, fsGroup: 7},
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: scratch, ephemeral: {volumeClaimTemplate: {spec: {` + claimSpec + `}}}}],
  containers: [{name: db, image: IMAGE, args: [sleep], volumeMounts: [{name: data, mountPath: /data}, {name: scratch, mountPath: /scratch}]}]}}`)
	c.await("Running", "get pod db -o jsonpath={.status.phase}")
	c.Kubectl("exec db -- /hello write /data/row kept -- write /scratch/row lost")
	pathOf := func(claim string) string {
		return c.Kubectl("get pv " + c.Kubectl("get pvc "+claim+" -o jsonpath={.spec.volumeName}") + " -o jsonpath={.spec.local.path}")
	}
	data, scratch := pathOf("data"), pathOf("db-scratch")
	row, err := os.Stat(data + "/row")
	must(t, err)
	if group := row.Sys().(*syscall.Stat_t).Gid; group != 7 {
		t.Errorf("the file's group is %d, not the fsGroup", group)
	}

	// The claims go while the node is away.
	c.Wake("down --data-dir " + c.dataDir())
	<-c.exited
	c.start("--no-agent")
	c.Kubectl("delete pod db --force --grace-period=0")
	c.Kubectl("delete pvc data")
	c.await("wake/erase-data wake/erase-data", "get pv -o jsonpath={.items[*].metadata.finalizers[*]}")
	_, err = os.Stat(data + "/row")
	must(t, err)
	c.signal(syscall.SIGTERM)
	c.start()
	c.await("", "get pv -o name")
	for _, path := range []string{data, scratch} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is still there: %v", path, err)
		}
	}
}

// driver has the mounts of a stock driver's manifest. DATA is where it keeps its volumes.
const driver = `
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.wake.test},
  spec: {podInfoOnMount: true, fsGroupPolicy: File, volumeLifecycleModes: [Persistent, Ephemeral]}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disks}, provisioner: disk.wake.test, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: kube-system}, stringData: {k: stage}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {k: inline}}
---
{apiVersion: v1, kind: Pod, metadata: {name: driver}, spec: {
  containers: [{name: driver, image: 'wake.local/driver:1', securityContext: {privileged: true}, env: [{name: NODE, value: i-1}], volumeMounts: [
    {name: socket, mountPath: /csi}, {name: registry, mountPath: /registration}, {name: data, mountPath: /data},
    {name: pods, mountPath: /var/lib/kubelet/pods, mountPropagation: Bidirectional},
    {name: plugins, mountPath: /var/lib/kubelet/plugins, mountPropagation: Bidirectional}]}],
  volumes: [
    {name: registry, hostPath: {path: /var/lib/kubelet/plugins_registry, type: Directory}},
    {name: socket, hostPath: {path: /var/lib/kubelet/plugins/disk.wake.test, type: DirectoryOrCreate}},
    {name: pods, hostPath: {path: /var/lib/kubelet/pods, type: Directory}},
    {name: plugins, hostPath: {path: /var/lib/kubelet/plugins, type: Directory}},
    {name: data, hostPath: {path: DATA, type: DirectoryOrCreate}}]}}`

// The test plays the provisioner's and the attacher's parts.
func TestACSIVolumeFromItsClaimToItsDetachment(t *testing.T) {
	var archive strings.Builder
	must(t, example.WriteDriverArchive(t.Context(), &archive))
	c := startCluster(t)
	_, err := c.Try(archive.String(), "image", "import", "-")
	must(t, err)
	c.Apply("---" + strings.Replace(driver, "DATA", c.Home+"/disks", 1))
	c.await("i-1", "get csinodes -o jsonpath={.items[*].spec.drivers[*].nodeID}")
	node := c.Kubectl("get nodes -l disk.wake.test/zone=a -o jsonpath={.items[*].metadata.name}")

	c.Apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: disks, ` + claimSpec + `}}`)
	c.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: db}, spec: {securityContext: {runAsUser: 5, fsGroup: 7},
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],
  containers: [{name: db, image: IMAGE, args: [sleep], volumeMounts: [{name: data, mountPath: /data}, {name: data, mountPath: /part, subPath: part}]}]}}`)
	c.await(node+",disk.wake.test",
		`get pvc data -o jsonpath={.metadata.annotations.volume\.kubernetes\.io/selected-node},{.metadata.annotations.volume\.kubernetes\.io/storage-provisioner}`)
	c.Apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {
  storageClassName: disks, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], mountOptions: [noatime], claimRef: {namespace: default, name: data},
  csi: {driver: disk.wake.test, volumeHandle: vol-1, nodeStageSecretRef: {namespace: kube-system, name: key}}}}`)
	c.await("disk,"+node, "get volumeattachments -o jsonpath={.items[*].spec.source.persistentVolumeName},{.items[*].spec.nodeName}")
	attachment := c.Kubectl("get volumeattachments -o name")
	c.Kubectl("patch " + attachment + ` --type merge --subresource status -p {"status":{"attachError":{"message":"no-slot"}}}`)
	c.awaitText("is not attached: no-slot", "why pod/db")
	c.awaitText("FailedAttachVolume", "kubectl describe pod db")
	c.Kubectl("patch " + attachment + ` --type merge --subresource status -p {"status":{"attached":true,"attachmentMetadata":{"lun":"3"}}}`)
	c.await("Running", "get pod db -o jsonpath={.status.phase}")
	c.Kubectl("exec db -- /hello write /part/row kept")
	c.want("kubernetes.io/csi/disk.wake.test^vol-1", "get nodes -o jsonpath={.items[*].status.volumesInUse[*]}")

	c.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: inline}, spec: {restartPolicy: Never,
  volumes: [{name: v, csi: {driver: disk.wake.test, readOnly: true, volumeAttributes: {greeting: hi}, nodePublishSecretRef: {name: key}}}],
  containers: [{name: main, image: IMAGE, args: [cat, /v/told], volumeMounts: [{name: v, mountPath: /v}]}]}}`)
	c.await("Succeeded", "get pod inline -o jsonpath={.status.phase}")
	c.want("hi", "logs inline")
	c.Kubectl("delete pod inline")
	c.await("registered true\nstage vol-1 map[lun:3] map[k:stage] [noatime]\npublish vol-1 db map[] false\n"+
		"publish inline inline map[k:inline] true\nunpublish inline", "logs driver")

	// After "wake down" nothing is mounted, and the volume is mounted again once the driver is back.
	c.Wake("down --data-dir " + c.dataDir())
	<-c.exited
	noMounts := func() {
		if mounts := isolate.Host.Run(t, "cat /proc/self/mounts"); strings.Contains(mounts, "/var/lib/kubelet") {
			t.Errorf("a volume is still mounted:\n%s", mounts)
		}
	}
	noMounts()
	c.start()
	c.await("kept", "exec db -- /hello cat /data/part/row")

	// An agent that did not mount the volume unmounts it.
	c.signal(syscall.SIGKILL)
	c.start()
	c.awaitText("false registered true", "kubectl logs driver")
	c.Kubectl("delete pod db")
	c.awaitText("unpublish vol-1 unstage vol-1", "kubectl logs driver")
	noMounts()
	c.await("", "get volumeattachments -o name")
	c.Kubectl("delete pod driver")
	c.await("", "get csinodes -o jsonpath={.items[*].spec.drivers[*].name}")
}
