package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"wake/ops/isolate"
)

const containerIDs = "get pods -l app=hello -o jsonpath={.items[*].status.containerStatuses[*].containerID}"

func TestContainersOutliveACrashAndAreAdopted(t *testing.T) {
	c := startCluster(t)
	url := c.deployHello()
	pods, containers := c.helloPods(), c.Kubectl(containerIDs)
	c.Kubectl("create configmap acknowledged")

	c.signal(syscall.SIGKILL)
	c.awaitAll(url, pods)

	c.start()
	c.want("configmap/acknowledged", "get configmap acknowledged -o name")
	c.await("adopted", "exec "+pods[0]+" -- /hello echo adopted")
	c.want("listening on :8080", "logs "+pods[0])
	c.want(containers, containerIDs)
	c.Kubectl("delete pod " + pods[0])
	c.await("2", "get deployment hello -o jsonpath={.status.readyReplicas}")
	c.awaitAll(url, c.helloPods())
}

func TestProjectionsAreRebuiltFromTheLog(t *testing.T) {
	const everything = "get deployments,replicasets,pods,services,endpointslices,secrets -o yaml"
	c := startCluster(t)
	c.Kubectl("create secret generic password --from-literal=word=swordfish")
	c.deployHello()
	before := c.Kubectl(everything)

	c.signal(syscall.SIGTERM)
	if !c.server.ProcessState.Success() {
		t.Errorf("at SIGTERM the server ended with %v", c.server.ProcessState)
	}
	projections := filepath.Join(c.dataDir(), "projections")
	_, err := os.Stat(projections)
	must(t, err)
	must(t, os.RemoveAll(projections))
	c.start()
	c.want(before, everything)
}

func TestASecondServerOnTheSameDataIsRefused(t *testing.T) {
	c := startCluster(t)
	if _, err := c.Try("", c.upArguments("--port", "7443")...); err == nil || !strings.Contains(complaintOf(err), c.dataDir()) {
		t.Errorf("got %v, want a refusal that names the directory", err)
	}
	c.deployHello()
}

// complaintOf is what a command that failed printed, without the command line.
func complaintOf(err error) string {
	_, complaint, _ := strings.Cut(err.Error(), "exit status")
	return complaint
}

func TestWithoutAnAgentNoRootIsNeeded(t *testing.T) {
	const nobody = 65534
	c := newCluster(t)
	c.User = &syscall.Credential{Uid: nobody, Gid: nobody}
	must(t, os.Chown(c.Home, nobody, nobody))
	if _, err := c.Try("", c.upArguments()...); err == nil || !strings.Contains(complaintOf(err), "--no-agent") {
		t.Errorf("with an agent: got %v, want a refusal that suggests --no-agent", err)
	}
	c.start("--no-agent")
	c.Kubectl("create deployment web --image=nginx --replicas=2")
	c.await("Pending Pending", "get pods -o jsonpath={.items[*].status.phase}")
}

func TestDownLeavesTheHostAsItWasAndKeepsHistory(t *testing.T) {
	isolate.EachIPTables(t, func(t *testing.T) {
		const foreign = "POSTROUTING -s 172.17.0.0/16 -j MASQUERADE"
		isolate.Host.Run(t, "iptables -P FORWARD DROP")
		isolate.Host.Run(t, "iptables -t nat -A "+foreign)
		defer isolate.Host.Run(t, "iptables -P FORWARD ACCEPT")
		defer isolate.Host.Run(t, "iptables -t nat -D "+foreign)
		c := newCluster(t)
		before := hostState(t)

		c.start()
		c.loadImage()
		c.Apply(`
{apiVersion: v1, kind: Pod, metadata: {name: busy}, spec: {shareProcessNamespace: true, volumes: [{name: v, emptyDir: {medium: Memory}}],
  containers: [{name: web, image: IMAGE, ports: [{containerPort: 8080, hostPort: 8088}], volumeMounts: [{name: v, mountPath: /v, subPath: a}]}]}}`)
		url := c.deployHello()
		c.awaitAll("http://"+isolate.HostIP+":8088", []string{"busy"})
		isolate.Host.Run(t, "iptables -t nat -C "+foreign)
		history := c.events("deployment/hello")

		c.Wake("down --data-dir " + c.dataDir())
		<-c.exited
		isolate.Await(t, func() error { return differences(before, hostState(t)) })

		c.start()
		if kept := c.events("deployment/hello"); len(kept) < len(history) || !slices.Equal(kept[:len(history)], history) {
			t.Errorf("the history was %v, and is now %v", history, kept)
		}
		c.awaitAll(url, c.helloPods())
	})
}

func TestAMistakeInAUsersFileIsNamed(t *testing.T) {
	c := newCluster(t)
	c.start("--no-agent")
	_, err := c.Try(`{"apiVersion": "apps/v1", "kind": "Deploymnet", "metadata": {"name": "a"}}`, "kubectl", "apply", "-f", "-")
	if want := `no matches for kind "Deploymnet"`; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("applying an unknown kind gave %v, want %s", err, want)
	}
	c.Kubectl("config set-context wake --cluster=absent")
	if _, err := c.Try("", "log"); err == nil || !strings.Contains(err.Error(), "current-context") {
		t.Errorf("a context without a cluster gave %v, want the context blamed", err)
	}
}

func TestAMistakenCommandFailsAndHarmsNothing(t *testing.T) {
	c := newCluster(t)
	c.start("--no-agent")
	precious := filepath.Join(t.TempDir(), "precious.yaml")
	if err := os.WriteFile(precious, []byte("kind: Pod\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		`unknown command "rm"`: {"node", "rm", "n2"},
		"wake plan -f":         {"plan", precious},
		"is left alone":        {"backup", precious},
	} {
		if _, err := c.Try("", args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("wake %v gave %v, want %s", args, err, want)
		}
	}
	if content, err := os.ReadFile(precious); string(content) != "kind: Pod\n" {
		t.Errorf("the file now has %q: %v", content, err)
	}
}
