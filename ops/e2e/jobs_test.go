package e2e

import (
	"strings"
	"syscall"
	"testing"

	"wake/ops/example"
)

func TestAJobRunsItsIndexesAndAFailedOneIsExplained(t *testing.T) {
	c := startCluster(t)
	c.Apply(`
{apiVersion: batch/v1, kind: Job, metadata: {name: parts}, spec: {completionMode: Indexed, completions: 2, backoffLimit: 0, template: {spec: {
  restartPolicy: Never, containers: [{name: work, image: IMAGE, args: [exit, $(JOB_COMPLETION_INDEX), lost, database]}]}}}}`)
	c.await("FailureTarget Failed", "get job parts -o jsonpath={.status.conditions[*].type}")
	c.want("0/1", "get job parts -o jsonpath={.status.completedIndexes}/{.status.failed}")
	if answer, _ := c.Try("", "why", "job/parts"); !strings.Contains(answer, "backoffLimit") || !strings.Contains(answer, "lost database") {
		t.Errorf("wake why says:\n%s", answer)
	}
	c.Kubectl("delete job parts --cascade=foreground")
	c.want("", "get pods -o name")
}

func TestDebuggingAPodAcrossARestart(t *testing.T) {
	const firstProcess = " -- /hello cat /proc/1/cmdline"
	c := startCluster(t)
	c.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: IMAGE, command: [/hello, serve]}]}}`)
	debug := "debug web --profile=baseline --image=" + example.Image
	c.Kubectl(debug + " -c once -- /hello exit 4 seen")
	c.Kubectl(debug + " -c beside --target=web -i --attach=false -- /hello cat")
	c.await("/hello\x00serve\x00", "exec web -c beside"+firstProcess)
	c.await("4", "get pod web -o jsonpath={.status.ephemeralContainerStatuses[0].state.terminated.exitCode}")
	c.await("seen", "logs web -c once")

	c.signal(syscall.SIGKILL)
	c.start()
	c.await("/hello\x00serve\x00", "exec web -c beside"+firstProcess)
	if _, err := c.Try("typed\n", "kubectl", "attach", "web", "-c", "beside", "-i"); err != nil {
		t.Error(err)
	}
	c.await("typed", "logs web -c beside")
	c.await("0 0 0", "get pod web -o jsonpath={..restartCount}")
	c.Kubectl("delete pod web --grace-period=1")
}
