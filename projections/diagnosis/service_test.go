package diagnosis_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/schemas/core"
	"wake/schemas/event"
)

func (w *world) expose(namespace string, selector map[string]string, target string) event.Subject {
	s := &corev1.Service{ObjectMeta: meta("web"), Spec: corev1.ServiceSpec{
		Selector: selector, Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.Parse(target)}},
	}}
	s.Namespace = namespace
	w.Put(s)
	return core.Services.SubjectOf(s)
}

func TestAServiceThatMatchesNothingIsShownTheNearMiss(t *testing.T) {
	w := newWorld(t)
	w.deploy(container(func(c *corev1.Container) {
		c.Ports = []corev1.ContainerPort{{Name: "metrics", ContainerPort: 9100}, {Name: "http", ContainerPort: 8080}}
	}))
	w.show(running(true))
	other := w.Pods()[0]
	other.ObjectMeta = meta("a-decoy")
	other.Labels = map[string]string{"app": "webdav"}
	w.Put(other)

	for _, c := range []struct{ namespace, key, value, target, want string }{
		{"shop", "app", "webapi", "8080", ``},
		{"shop", "app", "webapi", "http", ``},
		{"shop", "app", "web-api", "8080", `stuck Selector x1: its selector app=web-api matches no pod; the nearest is pod/web-.*, with app=webapi => .*set selector.*`},
		{"shop", "app.kubernetes.io/name", "webapi", "8080", `stuck Selector x1: .* with app=webapi => .*`},
		{"shop", "tier", "cache", "8080", `stuck Selector x1: its selector tier=cache matches no pod => .*--show-labels.`},
		{"elsewhere", "app", "webapi", "8080", `stuck Selector x1: .* matches, but is in namespace shop, .*`},
		{"shop", "app", "webapi", "80", `stuck TargetPort x1: port 80 goes to targetPort 80/TCP, .* they have 8080/TCP \(http\), 9100/TCP \(metrics\) => .*`},
		{"shop", "app", "webapi", "htp", `stuck TargetPort x1: .* targetPort htp/TCP, .* they have 8080/TCP \(http\), .*`},
	} {
		w.want(w.expose(c.namespace, map[string]string{c.key: c.value}, c.target), c.want)
	}
	w.want(w.expose("shop", nil, "80"), `stuck Selector x1: it has no selector.*`)

	w.input.MayRead = func(s event.Subject) bool { return s.Namespace == "elsewhere" }
	w.want(w.expose("elsewhere", labels, "8080"), `stuck Selector x1: its selector app=webapi matches no pod => .*`)
}

func TestAServiceIsTracedToItsPodsOrTheirAbsence(t *testing.T) {
	w := newWorld(t)
	w.deploy(func(spec *appsv1.DeploymentSpec) { spec.Replicas = new(int32) })
	service := w.expose("shop", labels, "80")
	w.want(service, `stuck NoPods x1: .* since deployment/web has none => .*\nwarning NoPods x1: it is scaled to 0.*`)

	w.deploy()
	w.show(w.after(waiting("CrashLoopBackOff", ""), "Error", 1))
	w.want(service, `stuck CrashLoopBackOff x2: .*\nhint TargetPort x1: .*cannot be checked.*`)
}
