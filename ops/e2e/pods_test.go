package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"wake/ops/isolate"
)

func TestLookingIntoAPod(t *testing.T) {
	c := startCluster(t)
	c.Kubectl("create configmap settings --from-literal=color=red")
	c.Apply(`
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {volumes: [{name: settings, configMap: {name: settings}}],
  containers: [{name: web, image: IMAGE, volumeMounts: [{name: settings, mountPath: /settings}]}]}}`)
	c.await("Running", "get pod web -o jsonpath={.status.phase}") // which port-forward insists on
	c.await("listening on :8080", "logs web")

	if echoed, err := c.Try("from stdin", "kubectl", "exec", "-i", "web", "--", "/hello", "cat"); echoed != "from stdin" {
		t.Errorf("exec -i printed %q (%v)", echoed, err)
	}
	var exit *exec.ExitError
	if _, err := c.Try("", "kubectl", "exec", "web", "--", "/hello", "exit", "7"); !errors.As(err, &exit) || exit.ExitCode() != 7 {
		t.Errorf("exec gave %v, want exit status 7", err)
	}

	c.want("red", "exec web -- /hello cat /settings/color")
	c.Kubectl(`patch configmap settings -p {"data":{"color":"blue"}}`)
	c.await("blue", "exec web -- /hello cat /settings/color")

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	forward := c.Command(ctx, "kubectl", "port-forward", "web", "9000:8080")
	must(t, forward.Start())
	isolate.Await(t, func() error {
		pod, err := whoAnswers(isolate.Host, "http://127.0.0.1:9000")
		if err == nil && pod != "web" {
			t.Errorf("port-forward led to %q", pod)
		}
		return err
	})
	stop()
	_ = forward.Wait() // it was killed
}

func TestASecretThatAPodUsesIsNowhereOnDisk(t *testing.T) {
	const secret = "correct-horse-battery"
	c := startCluster(t)
	c.Apply(`{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {WORD: ` + secret + `}}`)
	c.Apply(`
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {volumes: [{name: db, secret: {secretName: db}}], containers: [
  {name: one, image: IMAGE, env: [{name: WORD, valueFrom: {secretKeyRef: {name: db, key: WORD}}}], volumeMounts: [{name: db, mountPath: /db}]},
  {name: all, image: IMAGE, args: [sleep], envFrom: [{secretRef: {name: db}}]}]}}`)
	c.await(secret, "exec web -c one -- /hello env WORD")
	c.await(secret, "exec web -c all -- /hello env WORD")
	c.signal(syscall.SIGTERM)

	device := func(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Dev }
	disk, err := os.Stat(c.dataDir())
	must(t, err)
	must(t, filepath.Walk(c.dataDir(), func(path string, info fs.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() || device(info) != device(disk) { // a volume is a tmpfs
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(secret)) || bytes.Contains(content, base64.StdEncoding.AppendEncode(nil, []byte(secret))) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
}
