package nodes

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"wake/ops/isolate"
	"wake/ops/testbed"
	"wake/schemas/report"
)

func TestThreeServersThatRunPods(t *testing.T) {
	c := newCluster(t)
	c.n1.Up()
	c.n2.Join(c.n1, "server")
	c.n3.Join(c.n1, "server")
	c.awaitReplicas(c.n1, 3)
	c.AwaitNodes()
	c.deploy("")
	const identities = " get pods -o jsonpath={.items[*].status.containerStatuses[*].containerID}"
	containers := c.Kubectl(identities)

	t.Log("logs, exec and metrics reach a pod through any server")
	for _, h := range c.hosts() {
		c.Await("listening on :8080", through(h)+" logs deployment/n3")
		c.Await("here", through(h)+" exec deployment/n2 -- /hello echo here")
		c.wantWithin(c.Kubectl(through(h)+" top nodes"), "n1 ", "n2 ", "n3 ")
	}

	t.Log("a replica loses a block, and is mended")
	for i := range 20 { // enough for three blocks
		_, err := c.Try(fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"big%d"},"data":{"k":%q}}`, i, strings.Repeat("x", 1e6)), "kubectl", "create", "-f", "-")
		c.must(err)
	}
	leader, others := c.awaitReplicas(c.n1, 3)
	damaged := others[0]
	blocks := filepath.Join(damaged.DataDir, "replica/jetstream/LOG/streams/WAKE/msgs")
	c.awaitOn(damaged, "ls "+blocks, "3.blk", true) // the others are a quorum without it
	damaged.Stop(syscall.SIGTERM)
	c.must(errors.Join(os.Remove(filepath.Join(blocks, "2.blk")), os.Remove(filepath.Join(blocks, "index.db"))))
	damaged.Start()
	select {
	case <-damaged.Exited():
	case <-time.After(2 * time.Minute):
	}
	c.wantWithin(damaged.Log(), "the log is damaged at event", "wake mend --data-dir "+damaged.DataDir)
	damaged.Run("wake mend --data-dir " + damaged.DataDir)
	damaged.Start()
	leader, others = c.awaitReplicas(leader, 3)
	c.awaitServing("n1 n2 n3")
	c.want("the containers", c.Kubectl(identities), containers)

	t.Log("the leader loses power, and the others go on")
	leader.PowerOff()
	c.awaitReplicas(others[0], 2)
	c.Await("here", through(others[0])+" exec deployment/"+others[1].Name+" -- /hello echo here")
	backup := filepath.Join(t.TempDir(), "backup")
	c.Wake("backup " + backup + " " + through(others[0]))

	t.Log("the quorum is lost, and the backup is restored on a new machine")
	others[0].PowerOff()
	others[1].PowerOff()
	c.Host("n4", testbed.Near).Up("--restore", backup, "--no-agent")
	c.wantWithin(c.Wake("log deployment/n3"), "DeploymentCreated", "RolloutCompleted")
	c.want("the last ConfigMap", c.Kubectl("get configmap big19 -o name"), "configmap/big19")
	c.Wake("verify")
}

func through(h *testbed.Host) string { return "--server " + h.URL() }

// awaitReplicas waits until a server says that so many hold the log.
func (c *cluster) awaitReplicas(ask *testbed.Host, want int) (leader *testbed.Host, others []*testbed.Host) {
	c.t.Helper()
	var status report.Status
	isolate.Await(c.t, func() error {
		printed, err := c.Try("", strings.Fields("status -o json "+through(ask))...)
		if err == nil {
			err = json.Unmarshal([]byte(printed), &status)
		}
		if err == nil && status.Replicas != want {
			err = fmt.Errorf("want %d replicas in %s", want, printed)
		}
		return err
	})
	i := slices.IndexFunc(c.hosts(), func(h *testbed.Host) bool { return h.Name == status.Leader })
	return c.hosts()[i], slices.Delete(c.hosts(), i, i+1)
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
