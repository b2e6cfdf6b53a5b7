package pods

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"wake/reactors/loop/looptest"
	"wake/schemas/core"
)

const server = `containers: [{name: app, IMAGE, readinessProbe: {httpGet: {port: 8080}}}]`

func gone(pod *corev1.Pod) bool { return pod == nil }

// awaitNothingLeft polls, since clearing up comes after the last event.
func (f *fixture) awaitNothingLeft() {
	f.t.Helper()
	must(f.t, wait.PollUntilContextTimeout(f.t.Context(), 10*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		left, err := f.supervisor.survey(ctx)
		return len(left) == 0, err
	}))
}

func TestAPodBecomesReadyAndLeavesNothingWhenDeleted(t *testing.T) {
	f := newFixture(t)
	f.create("web", server)
	pod := f.await("web", core.PodReady)
	if !strings.HasPrefix(pod.Status.PodIP, "10.244.0.") || !strings.HasPrefix(pod.Status.ContainerStatuses[0].ImageID, "wake.local/hello@sha256:") {
		t.Errorf("the status is %v", pod.Status)
	}
	f.write(func(w *looptest.World) { w.Delete(pod) })
	f.await("web", gone)
	f.awaitNothingLeft()
}

func TestContainersShareVolumesAndTheirSandboxAndLeaveMessages(t *testing.T) {
	f := newFixture(t)
	f.create("job", `
restartPolicy: Never
volumes: [{name: v, emptyDir: {}}]
initContainers:
- {name: prepare, IMAGE, args: [write, /v/f, prepared, --, write, /dev/termination-log, done], volumeMounts: [{name: v, mountPath: /v}]}
- {name: sidecar, IMAGE, restartPolicy: Always, startupProbe: {tcpSocket: {port: 8080}}}
containers:
- name: app
  IMAGE
  args: [cat, /v/f, --, fetch, "http://$(IP):8080", --, exit, "4"]
  env: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
  volumeMounts: [{name: v, mountPath: /v}]
  terminationMessagePolicy: FallbackToLogsOnError`)
	status := f.await("job", core.PodFinished).Status
	prepare, app := status.InitContainerStatuses[0].State.Terminated, status.ContainerStatuses[0].State.Terminated
	if status.Phase != corev1.PodFailed || !strings.HasPrefix(prepare.Message, "done") || app.ExitCode != 4 ||
		!strings.HasPrefix(app.Message, "prepared") || !strings.Contains(app.Message, "Hello from job") {
		t.Errorf("the status is %v", status)
	}
	if log := f.awaitLog("job", "sidecar"); !strings.HasSuffix(log, "stopping\n") {
		t.Errorf("the sidecar printed %q", log)
	}
}

func TestAPodStartsWhenWhatItLacksAppears(t *testing.T) {
	f := newFixture(t)
	f.create("web", `containers: [{name: app, IMAGE, envFrom: [{configMapRef: {name: late}}]}]`)
	f.await("web", func(pod *corev1.Pod) bool {
		statuses := pod.Status.ContainerStatuses
		return len(statuses) > 0 && statuses[0].State.Waiting.Reason == "CreateContainerConfigError"
	})
	f.write(func(w *looptest.World) {
		w.Put(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "late"}})
	})
	f.await("web", core.PodReady)
}

func TestAPodThatDoesNotFitIsRejectedAndTakesNoRoom(t *testing.T) {
	f := newFixture(t)
	f.stop()
	f.create("huge", `containers: [{name: app, IMAGE, resources: {requests: {cpu: 3}}}]`)
	f.create("large", `containers: [{name: app, IMAGE, resources: {requests: {cpu: 2}}}]`)
	f.create("late", `containers: [{name: app, IMAGE, resources: {requests: {cpu: 1}}}]`)
	f.start()
	f.await("large", core.PodReady)
	for _, name := range []string{"huge", "late"} {
		if reason := f.await(name, core.PodFinished).Status.Reason; reason != "OutOfcpu" {
			t.Errorf("%s failed as %q", name, reason)
		}
	}
}

func TestANewAgentAdoptsPodsAndRemovesOrphans(t *testing.T) {
	f := newFixture(t)
	f.create("kept", server)
	f.create("orphan", server)
	kept, orphan := f.await("kept", core.PodReady), f.await("orphan", core.PodReady)
	f.stop()
	f.write(func(w *looptest.World) { w.Remove(orphan) })
	f.start()

	// Only an adopted container can be stopped and be seen to exit.
	f.write(func(w *looptest.World) { w.Delete(kept) })
	f.await("kept", gone)
	f.awaitNothingLeft()
	f.write(func(w *looptest.World) {
		last := w.Log[len(w.Log)-3:]
		if last[0].Actor != looptest.User || last[1].Type != "wake.PodSucceeded" || last[1].Cause != last[0].ID {
			t.Errorf("the log ends with %s, %s and %s", last[0].Type, last[1].Type, last[2].Type)
		}
	})
}

func TestPodsReturnAfterABootAndKeepCounting(t *testing.T) {
	f := newFixture(t)
	f.create("web", server)
	f.await("web", core.PodReady)
	f.stop()
	f.losePower()
	f.start()
	pod := f.await("web", func(pod *corev1.Pod) bool {
		return core.PodReady(pod) && pod.Status.ContainerStatuses[0].RestartCount == 1
	})
	if last := pod.Status.ContainerStatuses[0].LastTerminationState.Terminated; last.ExitCode != 255 || last.Reason != "Unknown" {
		t.Errorf("the last state is %v", last)
	}
}
