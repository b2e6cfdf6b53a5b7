package admission_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	k8sadmission "k8s.io/apiserver/pkg/admission"

	"wake/projections/view"
	"wake/reactors/admission"
	"wake/reactors/loop/looptest"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// underLimits creates an object in a namespace with a LimitRange of those items, and gives the refusal's reason.
func underLimits(t *testing.T, items string, k *kind.Kind, obj kind.Object) string {
	w := looptest.New(t)
	w.Put(decode[*corev1.Namespace](t, "metadata: {name: shop}"))
	w.Put(decode[*corev1.LimitRange](t, "{metadata: {namespace: shop, name: rules}, spec: {limits: ["+items+"]}}"))
	k.Default(obj)
	chain := k8sadmission.NewChainHandler(admission.Builtin(admission.Cluster{
		View: func() *view.View { return w.View }, Guard: func(context.Context, event.Guard) {},
	})...)
	a := k8sadmission.NewAttributesRecord(obj, nil, k.GVK, "shop", "a", k.GVR(), "", k8sadmission.Create, nil, false, nil)
	if err := errors.Join(chain.Admit(t.Context(), a, nil), chain.Validate(t.Context(), a, nil)); err != nil {
		_, reason, _ := strings.Cut(err.Error(), " is forbidden: ")
		return reason
	}
	return ""
}

func TestALimitRangeFillsInWhatContainersLeaveOut(t *testing.T) {
	pod := decode[*corev1.Pod](t, "spec: {initContainers: [{name: i}], containers: [{name: c, resources: {limits: {memory: 20Mi}}}]}")
	if refusal := underLimits(t, "{type: Container, default: {cpu: 200m, memory: 64Mi}, defaultRequest: {cpu: 100m}}", core.Pods.Kind, pod); refusal != "" {
		t.Fatal(refusal)
	}
	r := pod.Spec.Containers[0].Resources
	if got := fmt.Sprint(r.Requests.Cpu(), r.Limits.Cpu(), r.Requests.Memory(), r.Limits.Memory()); got != "100m 200m 20Mi 20Mi" {
		t.Errorf("the container has %s", got)
	}
	const want = "LimitRanger plugin set: cpu request for container c; cpu limit for container c; " +
		"cpu, memory request for init container i; cpu, memory limit for init container i"
	if got := pod.Annotations["kubernetes.io/limit-ranger"]; got != want {
		t.Errorf("the annotation is %q", got)
	}
}

func TestALimitRangeRefusesWhatIsOutOfBounds(t *testing.T) {
	for _, tc := range []struct{ item, first, second, want string }{
		{"type: Container, min: {cpu: 10m}, max: {cpu: 1}", "requests: {cpu: 10m}", "limits: {cpu: 1}", ""},
		{"type: Container, min: {cpu: 10m}", "", "requests: {cpu: 1m}", "minimum cpu usage per Container is 10m, but request is 1m"},
		{"type: Container, max: {cpu: 1}", "limits: {cpu: 2}", "", "maximum cpu usage per Container is 1, but limit is 2"},
		{"type: Container, default: {cpu: 300m}, maxLimitRequestRatio: {cpu: 3}", "requests: {cpu: 100m}", "", ""},
		{"type: Container, default: {cpu: 1}, maxLimitRequestRatio: {cpu: 4}", "requests: {cpu: 100m}", "",
			"cpu max limit to request ratio per Container is 4, but provided ratio is 10.000000"},
		{"type: Pod, max: {cpu: 1}", "limits: {cpu: 600m}", "limits: {cpu: 600m}", "maximum cpu usage per Pod is 1, but limit is 1200m"},
		{"type: Pod, max: {cpu: 1}", "limits: {cpu: 1}", "requests: {cpu: 1}", "maximum cpu usage per Pod is 1, but request is 2"},
		{"type: Pod, min: {cpu: 10m}", "requests: {cpu: 10m}", "limits: {cpu: 1m}", "minimum cpu usage per Pod is 10m, but limit is 1m"},
		{"type: Pod, min: {cpu: 10m}, max: {memory: 1Gi}", "", "",
			"[minimum cpu usage per Pod is 10m.  No request is specified, maximum memory usage per Pod is 1Gi.  No limit is specified]"},
		{"type: Pod, maxLimitRequestRatio: {cpu: 2}", "requests: {cpu: 1}", "",
			"cpu max limit to request ratio per Pod is 2, but no limit is specified or limit is 0"},
	} {
		pod := decode[*corev1.Pod](t, fmt.Sprintf("spec: {containers: [{name: a, resources: {%s}}, {name: b, resources: {%s}}]}", tc.first, tc.second))
		if got := underLimits(t, "{"+tc.item+"}", core.Pods.Kind, pod); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.item, got, tc.want)
		}
	}
	for size, want := range map[string]string{
		"1Mi": "minimum storage usage per PersistentVolumeClaim is 1Gi, but request is 1Mi",
		"2Gi": "",
		"3Gi": "maximum storage usage per PersistentVolumeClaim is 2Gi, but request is 3Gi",
	} {
		claim := decode[*corev1.PersistentVolumeClaim](t, "spec: {resources: {requests: {storage: "+size+"}}}")
		if got := underLimits(t, "{type: PersistentVolumeClaim, min: {storage: 1Gi}, max: {storage: 2Gi}}", core.PersistentVolumeClaims.Kind, claim); got != want {
			t.Errorf("a claim of %s: got %q, want %q", size, got, want)
		}
	}
}
