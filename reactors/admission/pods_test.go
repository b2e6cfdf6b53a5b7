package admission_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sadmission "k8s.io/apiserver/pkg/admission"
	"sigs.k8s.io/yaml"

	"wake/projections/view"
	"wake/reactors/admission"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// admit runs the mutating plugins on a pod's creation or, given the old pod, on its update.
func admit(t *testing.T, pod, old *corev1.Pod) error {
	w := looptest.New(t)
	w.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}})
	w.Put(&corev1.ServiceAccount{
		ObjectMeta:                   metav1.ObjectMeta{Namespace: "shop", Name: "quiet"},
		AutomountServiceAccountToken: new(false), ImagePullSecrets: []corev1.LocalObjectReference{{Name: "registry"}},
	})
	attributes := k8sadmission.NewAttributesRecord(pod, nil, core.Pods.GVK, "shop", "web", core.Pods.GVR(), "", k8sadmission.Create, nil, false, nil)
	if old != nil {
		attributes = k8sadmission.NewAttributesRecord(pod, old, core.Pods.GVK, "shop", "web", core.Pods.GVR(), "", k8sadmission.Update, nil, false, nil)
	}
	plugins := admission.Builtin(admission.Cluster{View: func() *view.View { return w.View }})
	return k8sadmission.NewChainHandler(plugins...).Admit(t.Context(), attributes, nil)
}

func summary(spec corev1.PodSpec) string {
	return fmt.Sprintf("account=%s volumes=%d mounts=%d pull=%v priority=%d tolerations=%d", spec.ServiceAccountName,
		len(spec.Volumes), len(spec.Containers[0].VolumeMounts), spec.ImagePullSecrets, *spec.Priority, len(spec.Tolerations))
}

func TestNewPods(t *testing.T) {
	const ownMount = "containers: [{name: a, volumeMounts: [{name: own, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}]"
	for _, c := range []struct{ spec, want string }{
		{"", "account=default volumes=1 mounts=1 pull=[] priority=0 tolerations=2"},
		{"automountServiceAccountToken: false", "volumes=0 mounts=0"},
		{"serviceAccountName: quiet", "account=quiet volumes=0 mounts=0 pull=[{registry}]"},
		{"serviceAccountName: quiet, automountServiceAccountToken: true, imagePullSecrets: [{name: own}]", "volumes=1 mounts=1 pull=[{own}]"},
		{"serviceAccountName: absent", `serviceaccount "absent" not found`},
		{"volumes: [{name: kube-api-access-abcde}]", "volumes=1 mounts=1"},
		{ownMount, "volumes=0 mounts=1"},
		{"priorityClassName: system-node-critical", "priority=2000001000"},
		{"priorityClassName: urgent", "no PriorityClass with name urgent"},
		{"priority: 5", "spec.priority is 5"},
		{"preemptionPolicy: Never", "spec.preemptionPolicy is Never"},
		{"tolerations: [{operator: Exists}]", "tolerations=1"},
		{"tolerations: [{key: node.kubernetes.io/not-ready, effect: NoExecute}]", "tolerations=2"},
		{"tolerations: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]", "tolerations=3"},
	} {
		pod := &corev1.Pod{Spec: decode[corev1.PodSpec](t, "{"+c.spec+"}")}
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "web"})[:1]
		var got string
		if err := admit(t, pod, nil); err != nil {
			got = err.Error()
		} else {
			got = summary(pod.Spec)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("{%s}: got %q, want %q", c.spec, got, c.want)
		}
	}
}

func TestAReplacedPodKeepsItsPriority(t *testing.T) {
	pod := &corev1.Pod{}
	old := &corev1.Pod{Spec: decode[corev1.PodSpec](t, "{priority: 7, preemptionPolicy: Never}")}
	if err := admit(t, pod, old); err != nil || *pod.Spec.Priority != 7 || *pod.Spec.PreemptionPolicy != corev1.PreemptNever {
		t.Fatalf("got %v, %v", pod.Spec, err)
	}
}
