package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"wake/ops/isolate"
)

// awaitRefusal repeats a kubectl command until it fails with those words.
func (c *cluster) awaitRefusal(want, line string) {
	c.t.Helper()
	isolate.Await(c.t, func() error {
		if _, err := c.Try("", strings.Fields("kubectl "+line)...); !strings.Contains(fmt.Sprint(err), want) {
			return fmt.Errorf("kubectl %s gave %w, want %q", line, err, want)
		}
		return nil
	})
}

func TestAFullDiskRefusesCreatesWhileTheRestGoesOn(t *testing.T) {
	disk := isolate.MountDisk(t, filepath.Join(os.TempDir(), "disk"), 640<<20) // enough for the node to leave DiskPressure
	c := newCluster(t)
	must(t, os.Symlink(string(disk), c.dataDir()))
	c.start()
	c.loadImage()
	url := c.deployHello()
	c.Kubectl("create configmap first")
	c.Kubectl("create configmap second")

	disk.Fill(t, 28<<20)
	c.awaitRefusal("nothing new is created below 32 MiB", "create configmap refused")
	c.Kubectl("delete configmap first")
	c.await("node.kubernetes.io/disk-pressure", "get nodes -o jsonpath={.items[*].spec.taints[*].key}")
	pods := c.helloPods()
	survivor := pods[0]
	itsContainer := "get pod " + survivor + " -o jsonpath={.status.containerStatuses[*].containerID}"
	container := c.Kubectl(itsContainer)
	c.Kubectl("delete pod " + pods[1])
	c.await("Pending", "get pods --field-selector metadata.name!="+survivor+" -o jsonpath={.items[*].status.phase}")

	// The reserve makes room for deletions.
	disk.Fill(t, 0)
	c.Kubectl("delete configmap second")

	disk.Fill(t, 0)
	c.awaitRefusal("is full, so nothing can be changed", "delete pod "+survivor)
	c.want("listening on :8080", "logs "+survivor)
	c.awaitAll(url, []string{survivor})

	disk.Free(t)
	c.await("configmap/third created", "create configmap third")
	c.await("2", "get deployment hello -o jsonpath={.status.readyReplicas}")
	c.awaitAll(url, c.helloPods())
	c.want(container, itsContainer)
	c.Wake("verify")
}

func TestAnAgentAdoptsPodsWhoseEventsWereTrimmed(t *testing.T) {
	c := startCluster(t)
	url := c.deployHello()
	pods, containers := c.helloPods(), c.Kubectl(containerIDs)

	c.signal(syscall.SIGKILL)
	c.start("--retention", "1s")
	isolate.Await(t, func() error {
		if left := c.events("pods"); len(left) > 0 {
			return fmt.Errorf("the log still has %v", left)
		}
		return nil
	})
	c.signal(syscall.SIGKILL)
	c.start("--retention", "1s")
	c.await("adopted", "exec "+pods[0]+" -- /hello echo adopted")
	c.want(containers, containerIDs)

	c.Kubectl("rollout restart deployment/hello")
	c.Kubectl("rollout status deployment/hello")
	c.await("", "get pods -o name --ignore-not-found "+strings.Join(pods, " "))
	c.awaitAll(url, c.helloPods())
	c.Wake("verify")
}
