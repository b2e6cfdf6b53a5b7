package deployment_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/apps"
	"wake/schemas/event"
	"wake/schemas/kind"
)

func annotated(key, value string) edit {
	return func(d *appsv1.Deployment) { metav1.SetMetaDataAnnotation(&d.ObjectMeta, key, value) }
}

var (
	rollsBack = annotated(apps.RollbackOnFailure, "true")
	restarts  = annotated(apps.RestartOnConfigChange, "true")
)

// passDeadline lets more than the default progress deadline go by.
func (w world) passDeadline() {
	w.run()
	w.Advance(11 * time.Minute)
	w.run()
}

// by lists what a reactor has done since an event.
func (w world) by(reactor string, since event.Seq) (events []*event.Event) {
	for _, e := range w.Since(since) {
		if e.Actor == "wake:"+reactor {
			events = append(events, e)
		}
	}
	return events
}

func (w world) wantOne(reactor string, since event.Seq, saying string) *event.Event {
	w.t.Helper()
	events := w.by(reactor, since)
	if len(events) != 1 || !strings.Contains(events[0].Data.Reason, saying) {
		w.t.Fatalf("%s made %d events, want one that says %q: %+v", reactor, len(events), saying, events)
	}
	return events[0]
}

func (w world) wantNone(reactor string, since event.Seq) {
	w.t.Helper()
	for _, e := range w.by(reactor, since) {
		w.t.Errorf("%s made %s: %s", reactor, e.Type, e.Data.Reason)
	}
}

func TestAStalledRolloutIsUndoneBecauseOfItsStall(t *testing.T) {
	const changeCause = "kubernetes.io/change-cause"
	w := running(t, rollsBack, annotated(changeCause, "first"))
	for _, want := range []string{"v1#3=3 bad#2=0", "v1#5=3 bad#4=0"} { // a second try is a rollout of its own
		apply := w.apply(image(broken), annotated(changeCause, "second"))
		w.passDeadline()
		w.wantSets(want)
		rollback := w.wantOne("rollback", apply, "made no progress for 600s")
		if w.Event(rollback.Cause).Type != event.TypePrefix+event.RolloutStalled || rollback.Root != apply {
			t.Errorf("the rollback has cause %d and root %d; the apply was %d", rollback.Cause, rollback.Root, apply)
		}
		if got := w.sets()[0].Annotations[changeCause]; got != "first" {
			t.Errorf("the change cause of the good template has become %q", got)
		}
	}
}

func TestARollbackPassesOverARevisionThatNeverWorked(t *testing.T) {
	w := running(t, rollsBack, recreate)
	w.apply(image(broken))
	w.run()
	w.apply(func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Args = []string{"again"} })
	w.passDeadline()
	w.wantSets("v1#4=3 bad#2=0 bad#3=0")
}

func TestARollbackThatStallsIsNotUndone(t *testing.T) {
	w := running(t, rollsBack, recreate)
	w.apply(image(broken))
	w.run()
	w.Advance(11 * time.Minute)
	nothingWorks := func(*corev1.Pod) bool { return false }
	w.RunPods(nothingWorks)
	since := w.View.Seq()
	for range 3 {
		w.Advance(2 * time.Hour)
		w.RunPods(nothingWorks)
	}
	w.wantSets("v1#3=3 bad#2=0")
	w.wantOne("rollback", since, "is itself a rollback")
}

func TestAFirstRolloutHasNothingToGoBackTo(t *testing.T) {
	w := running(t, rollsBack, image(broken))
	w.passDeadline()
	w.wantOne("rollback", 0, "no earlier one")
}

func TestOnlyAStallAfterOptingInIsUndone(t *testing.T) {
	w := running(t)
	w.apply(image(broken))
	w.passDeadline()
	w.apply(rollsBack)
	w.passDeadline()
	w.SetReady(w.Pods()[0], false)
	w.run()
	w.wantNone("rollback", 0)
}

func configured(d *appsv1.Deployment) {
	spec := &d.Spec.Template.Spec
	spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "login"}}
	spec.Volumes = []corev1.Volume{{Name: "token", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "token"}}}}
	spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}}}
}

func configMap(name, value, label string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: map[string]string{"label": label}},
		Data:       map[string]string{"key": value},
	}
}

func secret(name, value, label string) *corev1.Secret {
	same := configMap(name, value, label)
	return &corev1.Secret{ObjectMeta: same.ObjectMeta, StringData: same.Data}
}

func TestAnEditOfConfigurationRollsThePodsAndIsTheirRoot(t *testing.T) {
	w := newWorld(t)
	w.apply(restarts, configured)
	w.Settle()
	w.Put(configMap("settings", "a", "x")) // the pods have been waiting for these
	w.Put(secret("token", "a", "x"))
	w.run()
	w.Put(configMap("settings", "a", "y"))
	w.Put(secret("token", "a", "y"))
	w.Put(configMap("unused", "a", "x"))
	w.Put(secret("login", "a", "x"))
	w.Put(secret("login", "b", "x"))
	w.run()
	w.Delete(configMap("settings", "", ""))
	w.run()
	w.wantNone("restart", 0)

	for _, c := range []struct {
		source kind.Object
		saying string
	}{
		{configMap("settings", "b", "x"), "ConfigMap settings"}, // made anew, under running pods
		{configMap("settings", "c", "x"), "ConfigMap settings"},
		{secret("token", "b", "z"), "Secret token"},
	} {
		edit := w.Put(c.source)
		w.run()
		w.wantOne("restart", edit, c.saying)
		w.wantRoots(podCreated, edit, roots{edit: 3})
	}
}

func TestOptingInDoesNotRollForAnEarlierEdit(t *testing.T) {
	w := running(t, configured)
	w.Put(configMap("settings", "a", "x"))
	w.Put(configMap("settings", "b", "x"))
	w.run()
	w.apply(restarts)
	w.Put(configMap("settings", "b", "y"))
	w.run()
	w.wantSets("v1#1=3")
}

func TestAnEditThatBreaksThePodsIsRolledOutAndBackOnce(t *testing.T) {
	w := running(t, configured, restarts, rollsBack)
	edit := w.Put(configMap("settings", "fatal", "x"))
	for range 3 {
		w.RunPods(func(*corev1.Pod) bool { return false })
		w.Put(configMap("settings", "fatal", w.Now.String()))
		w.Advance(time.Hour)
	}
	w.wantSets("v1#3=3 v1#2=0")
	w.wantOne("restart", edit, "settings")
	w.wantOne("rollback", edit, "revision 2")
}

func TestAStuckRolloutIsToldOfSoonAndOnce(t *testing.T) {
	w := running(t)
	apply := w.apply(image(broken))
	w.run()
	pod := w.Pods()[3]
	wait := func(reason string) event.Seq {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "web", State: corev1.ContainerState{
			Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: "r: not found"},
		}}}
		defer w.Settle()
		return w.Put(pod)
	}
	evidence := wait("ErrImagePull")
	w.wantNone("stuck", 0)

	w.Advance(10 * time.Second)
	w.Settle()
	for range 20 {
		wait("ImagePullBackOff")
		w.SetReady(w.Pods()[0], false)
		w.SetReady(w.Pods()[0], true)
		wait("ErrImagePull")
		w.Advance(time.Minute)
	}
	note := w.wantOne("stuck", apply, "ImagePullBackOff: the image's tag or name is wrong: bad: r: not found")
	if note.Cause != evidence || !note.Data.Notices[0].Warning {
		t.Errorf("the note is %+v, want a warning caused by %d", note, evidence)
	}
}
