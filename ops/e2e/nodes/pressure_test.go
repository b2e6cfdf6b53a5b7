package nodes

import (
	"fmt"
	"testing"

	"wake/ops/testbed"
)

func TestPressureEvictsTheHogAlone(t *testing.T) {
	c := newCluster(t)
	c.n3.Run("mount -t tmpfs -o size=400m tmpfs " + c.n3.DataDir)
	c.start("--node-grace", "1m")
	c.deploy("")

	c.hog(c.n3, "{}", 200)
	c.awaitEviction(c.n3, "ephemeral-storage", "disk-pressure")

	c.hog(c.n2, "{medium: Memory}", 300)
	c.Await("listening on :8080", "logs hog-n2")
	c.n2.LeaveMemory(80 << 20)
	c.awaitEviction(c.n2, "memory", "memory-pressure")
	c.awaitServing("n1 n2 n3")
	c.want("the failed pods", c.Kubectl("get pods --field-selector status.phase=Failed -o name"), "pod/hog-n2\npod/hog-n3")
}

// hog starts a pod that fills an emptyDir with that many MiB.
func (c *cluster) hog(h *testbed.Host, emptyDir string, size int) {
	c.t.Helper()
	c.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: hog-%s}, spec: {nodeName: %[1]s, volumes: [{name: a, emptyDir: %s}],
		containers: [{name: hog, image: IMAGE, args: [fill, /a/file, "%d", --, serve], volumeMounts: [{name: a, mountPath: /a}]}]}}`, h.Name, emptyDir, size))
}

func (c *cluster) awaitEviction(h *testbed.Host, resource, taint string) {
	c.t.Helper()
	c.Await("Evicted", "get pod hog-"+h.Name+" -o jsonpath={.status.reason}")
	c.wantWithin(c.Wake("why pod/hog-"+h.Name), "The node was low on resource: "+resource)
	c.Await("node.kubernetes.io/"+taint, "get node "+h.Name+" -o jsonpath={.spec.taints[*].key}")
	c.awaitOn(h, "ls "+h.DataDir+"/agent/pods", c.Kubectl("get pod hog-"+h.Name+" -o jsonpath={.metadata.uid}"), false)
}
