package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"wake/ops/isolate"
)

func TestTheUnpackedDebRunsItsExample(t *testing.T) {
	c := newCluster(t)
	build := exec.CommandContext(t.Context(), "ops/scripts/package", c.Program, runtime.GOARCH, c.Home, "deb")
	build.Dir, build.Stderr = "../..", t.Output()
	deb, err := build.Output()
	must(t, err)
	root := filepath.Join(c.Home, "root")
	isolate.Host.Run(t, "dpkg-deb --extract "+strings.TrimSpace(string(deb))+" "+root)
	c.Program = filepath.Join(root, "usr/bin/wake")

	config := filepath.Join(root, "etc/wake/config.yaml")
	shipped, err := os.ReadFile(config)
	must(t, err)
	must(t, os.WriteFile(config, append(shipped, "node-name: packaged\nlog-format: json\n"...), 0o600))
	c.start("--config", config)
	c.await("True", `get node packaged -o jsonpath={.status.conditions[?(@.type=="Ready")].status}`)

	c.Wake("image import " + root + "/usr/share/wake/example/hello.tar")
	c.Kubectl("apply -f " + root + "/usr/share/wake/example/hello.yaml")
	c.Kubectl("rollout status deployment/hello")
	c.awaitAll("http://"+isolate.HostIP+":"+c.Kubectl("get service hello -o jsonpath={.spec.ports[0].nodePort}"), c.helloPods())

	log, err := os.ReadFile(c.logPath())
	must(t, err)
	first, _, _ := strings.Cut(string(log), "\n")
	var message struct{ Level, Msg string }
	if err := json.Unmarshal([]byte(first), &message); err != nil || message.Level == "" || message.Msg == "" {
		t.Errorf("the first message is not JSON with a level: %s", first)
	}
}
