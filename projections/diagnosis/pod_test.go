package diagnosis_test

import (
	"errors"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/diagnosis"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

func TestADeploymentIsTracedToWhatItsContainersSuffer(t *testing.T) {
	pull := func(answer string) corev1.ContainerStatus {
		return waiting("ImagePullBackOff", `Back-off pulling image "web:v1": ErrImagePull: failed to pull and unpack image "docker.io/library/web:v1": `+answer)
	}
	creating, looping := waiting("ContainerCreating", ""), waiting("CrashLoopBackOff", "back-off 10s")
	for name, c := range map[string]struct {
		status corev1.ContainerStatus
		// exit and code are how the run before ended, if there was one.
		exit         string
		code         int32
		note, saying string
		want         string
	}{
		"well":     {status: running(true)},
		"starting": {status: creating, want: `waiting ContainerCreating x2: node n1 has yet to start it => wait.*`},
		"pulling":  {status: creating, note: "Pulling", saying: `Pulling image "web:v1"`, want: `waiting ContainerCreating x2: its node is pulling image "web:v1" => wait`},
		"a missing volume source": {status: creating, note: "FailedMount", saying: `volume "v": configmap "settings" not found`,
			want: `stuck ContainerCreating x2: volume "v": configmap "settings" not found => create it .*`},
		"no addresses": {status: creating, note: "FailedCreatePodSandBox", saying: "failed to allocate for range 0: no IP addresses available in range set: 10.244.0.1-10.244.0.6",
			want: `stuck ContainerCreating x2: the node is out of pod addresses: .* => delete some .*`},
		"a missing key": {status: waiting("CreateContainerConfigError", "couldn't find key a in ConfigMap shop/settings"),
			want: `stuck ContainerCreating x2: container main cannot be started: couldn't find key a .* => add that key.*`},
		"a wrong tag": {status: pull("mirror m: not found; registry-1.docker.io: connection refused"),
			want: `stuck ImagePullBackOff x2: the image's tag or name is wrong: web:v1: mirror m: not found; .* => correct the image.*`},
		"credentials": {status: pull("mirror m: not found; r: pull access denied, repository does not exist or may require authorization"),
			want: `stuck ImagePullBackOff x2: the registry wants other credentials: .* => .*imagePullSecrets.*`},
		"a rate limit": {status: pull("r: unexpected status from HEAD request: 429 Too Many Requests"),
			want: `stuck ImagePullBackOff x2: the registry's rate limit has been reached: .* => wait.*`},
		"no registry":                   {status: pull("r:4290: connection refused"), want: `stuck ImagePullBackOff x2: the registry cannot be reached.*`},
		"a crash loop":                  {status: looping, exit: "Error", code: 3, want: `stuck CrashLoopBackOff x2: container main exited with code 3 => .*kubectl logs pod/web-.* --previous.`},
		"a crash loop, between crashes": {status: running(false), exit: "Error", code: 3, want: `stuck CrashLoopBackOff x2: container main exited with code 3 => .*`},
		"a crash that is over":          {status: running(true), exit: "Error", code: 3, want: `warning Restarted x2: container main exited with code 3 => .*`},
		"a program that ends":           {status: looping, exit: "Completed", want: `stuck CrashLoopBackOff x2: container main exited with code 0 => .*foreground.*`},
		"out of memory": {status: looping, exit: "OOMKilled", code: 137,
			want: `stuck OOMKilled x2: container main ran out of memory and was killed at its limit of 20Mi => raise .*`},
		"a liveness probe": {status: looping, exit: "Error", code: 143, note: "Unhealthy", saying: "Liveness probe failed: timeout",
			want: `stuck CrashLoopBackOff x2: container main exited with code 143 after: Liveness probe failed: timeout => .*timeoutSeconds`},
		"not ready": {status: running(false), note: "Unhealthy", saying: "Readiness probe failed: dial tcp 10.244.0.2:8099: connection refused",
			want: `stuck NotReady x2: container main runs but is not ready: Readiness .*8099.* => nothing listens.*`},
		"not ready yet": {status: running(false), want: `waiting NotReady x2: container main runs, and has yet to pass its readiness probe => wait`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.deploy(container(func(c *corev1.Container) {
				c.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("20Mi")}
				c.LivenessProbe = &corev1.Probe{}
			}))
			if c.note != "" {
				w.notes = []event.Notice{{Reason: c.note, Message: c.saying}}
			}
			if c.exit != "" {
				c.status = w.after(c.status, c.exit, c.code)
			}
			w.show(c.status)
			w.want(web, c.want)
		})
	}
}

func TestACrashIsForgivenInTime(t *testing.T) {
	w := newWorld(t)
	w.deploy()
	w.show(w.after(running(true), "OOMKilled", 137))
	w.want(web, `warning OOMKilled x2: .* => it has no limit.*`)
	w.Advance(time.Hour)
	w.want(web, ``)
}

func TestADeploymentWithNoPodOnANodeSaysWhy(t *testing.T) {
	w := newWorld(t)
	w.Refuse = func(c loop.Change) error {
		if c.Verb == loop.VerbCreate {
			return errors.New("the admission webhook says no")
		}
		return nil
	}
	w.deploy()
	w.want(web, `stuck Admission x1: a creation is refused by admission: the admission webhook says no => .*webhook.*`)

	w.Refuse = func(c loop.Change) error {
		if c.Kind == core.Pods.Kind {
			return errors.New(`serviceaccount "runner" not found`)
		}
		return nil
	}
	w.Advance(time.Minute)
	w.Settle()
	w.want(web, `stuck Admission x1: .*"runner" not found => create that ServiceAccount.*`)

	w.Refuse = nil
	w.Advance(time.Minute)
	w.Settle()
	for _, pod := range w.Pods() {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "0/1 nodes are available: 1 Insufficient cpu."}}
		w.Put(pod)
	}
	w.want(web, `stuck Pending x2: 0/1 nodes are available: 1 Insufficient cpu. => lower the pod's requests.*`)

	w.deploy(func(spec *appsv1.DeploymentSpec) { spec.Replicas = new(int32) })
	w.want(web, "warning NoPods x1: it is scaled to 0.*kubectl scale deployment/web -n shop --replicas=1`")
}

func TestAPauseThatHoldsATemplateBackIsNamed(t *testing.T) {
	w, pause := newWorld(t), func(spec *appsv1.DeploymentSpec) { spec.Paused = true }
	w.deploy()
	w.show(running(true))
	w.deploy(pause)
	w.want(web, ``)
	w.deploy(pause, container(func(c *corev1.Container) { c.Image = "web:v2" }))
	w.want(web, `warning Paused x1: .*rollout resume deployment/web.*`)
}

func TestAPodIsOnOldConfigurationFromAnEditOfTheDataUntilItsNextStart(t *testing.T) {
	w := newWorld(t)
	settings := &corev1.ConfigMap{ObjectMeta: meta("settings"), Data: map[string]string{"color": "red"}}
	w.Put(settings)
	w.deploy(container(func(c *corev1.Container) {
		c.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}}}
	}))
	w.show(running(true))
	settings.Labels = labels
	w.Put(settings)
	w.want(web, ``)

	settings.Data["color"] = "blue"
	w.Put(settings)
	w.want(web, `warning OldConfiguration x2: .*configmap/settings has changed since it started.* => .*rollout restart.*`)
	w.input.MayRead = func(s event.Subject) bool { return s.Resource != "configmaps" }
	w.want(web, `hint Hidden x1: you may not read the configmaps .*`)

	again := running(true)
	again.ContainerID = "c2"
	w.show(again)
	w.want(web, ``)
}

func TestASlowDeletionIsTracedToSIGTERMAndThenToTheNode(t *testing.T) {
	w := newWorld(t)
	w.deploy()
	w.show(running(true))
	pod, asked := w.Pods()[0], w.Now
	subject := core.Pods.SubjectOf(pod)
	w.Delete(pod)
	w.want(subject, `waiting Terminating x1: .*`)
	w.Advance(10 * time.Second)
	w.want(subject, `warning Terminating x1: container main has not exited on SIGTERM, .* 30s ends => .*PID 1.*`)
	w.Advance(time.Minute)
	w.want(subject, `stuck Terminating x1: .*node n1 has not said that it stopped => .*--force.*`)
	lost := corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}}
	w.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}, Status: lost})
	w.want(subject, `warning Terminating x1: its node n1 is lost, .* => .*wake node remove n1.*`)

	for exit, ignored := range map[corev1.ContainerStateTerminated]bool{
		{Reason: "Error", ExitCode: 137, FinishedAt: metav1.NewTime(w.Now)}:                   true,
		{Reason: "Error", ExitCode: 143, FinishedAt: metav1.NewTime(w.Now)}:                   false,
		{Reason: "OOMKilled", ExitCode: 137, FinishedAt: metav1.NewTime(w.Now)}:               false,
		{Reason: "Error", ExitCode: 137, FinishedAt: metav1.NewTime(asked.Add(-time.Second))}: false,
	} {
		pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &exit}
		if got := diagnosis.OfDeleted(core.Pods.Kind, pod, asked); (len(got) == 1) != ignored {
			t.Errorf("after %+v, the findings are %+v", exit, got)
		}
	}
}

func TestAPodOnANodeThatIsDownBlamesTheNode(t *testing.T) {
	w := newWorld(t)
	w.deploy()
	w.show(running(true))
	w.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}, Status: corev1.NodeStatus{
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, Message: "it has fallen silent"}},
	}})
	w.want(web, `stuck Node x1: node n1 is not ready: it has fallen silent => .*`)
}

func TestANamespaceIsTracedToTheFinalizerThatHoldsItsContent(t *testing.T) {
	w := newWorld(t)
	namespace, held := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, &corev1.ConfigMap{ObjectMeta: meta("held")}
	held.Finalizers = []string{"example.com/backup"}
	w.Put(namespace)
	w.Put(held)
	w.want(core.ConfigMaps.SubjectOf(held), ``)
	w.Delete(namespace)
	w.Delete(held)
	w.want(core.Namespaces.SubjectOf(namespace), `stuck Finalizer x1: .*example.com/backup => .*kubectl edit configmap/held -n shop.*\nwaiting Finalizer x1: .*`)
}

func TestTheWalkStopsAtWhatMayNotBeRead(t *testing.T) {
	w := newWorld(t)
	w.deploy()
	w.show(waiting("InvalidImageName", "confidential"))
	w.input.MayRead = func(s event.Subject) bool { return s.Resource != "pods" }
	w.want(web, `hint Hidden x1: you may not read the pods that this depends on, so they were not examined => [^\n]*`)
}

func TestAnEphemeralContainerThatCannotStartIsAHint(t *testing.T) {
	w := newWorld(t)
	w.deploy()
	w.show(running(true))
	pod := w.Pods()[0]
	pod.Spec.EphemeralContainers = []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon{Name: "debugger", Image: "bussybox"}}}
	show := func(status corev1.ContainerStatus) {
		status.Name = "debugger"
		pod.Status.EphemeralContainerStatuses = []corev1.ContainerStatus{status}
		w.Put(pod.DeepCopy())
	}
	show(waiting("ContainerCreating", ""))
	w.want(web, "")
	show(waiting("ErrImagePull", "not found"))
	w.want(web, "hint ImagePullBackOff x1: ephemeral container debugger waits: .*bussybox: not found => .*kubectl debug pod/.*")
}
