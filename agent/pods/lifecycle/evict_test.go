package lifecycle_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"wake/agent/pods/lifecycle"
)

func TestTheOrderOfEviction(t *testing.T) {
	for name, want := range map[corev1.ResourceName]string{
		corev1.ResourceMemory:           "lowly greedy over tiny important full modest",
		corev1.ResourceEphemeralStorage: "lowly greedy over important full modest",
	} {
		usage := func(pod string, priority int32, requestedMi, usedMi int64) lifecycle.Usage {
			requests := corev1.ResourceList{name: *resource.NewQuantity(requestedMi<<20, resource.BinarySI)}
			p := &corev1.Pod{Spec: corev1.PodSpec{Priority: &priority, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}}}
			p.Name = pod
			return lifecycle.Usage{Pod: p, Bytes: usedMi << 20}
		}
		left := []lifecycle.Usage{
			usage("critical", 2_000_000_000, 0, 900), usage("modest", 0, 900, 500), usage("full", 0, 500, 500), usage("important", 10, 0, 800),
			usage("tiny", 0, 0, 1), usage("over", 0, 500, 550), usage("greedy", 0, 0, 100), usage("lowly", -1, 0, 20), usage("waiting", -1, 0, 0),
		}
		var order []string
		for victim, _, found := lifecycle.Victim(name, left); found; victim, _, found = lifecycle.Victim(name, left) {
			order, left = append(order, victim.Name), slices.DeleteFunc(left, func(u lifecycle.Usage) bool { return u.Pod == victim })
		}
		if got := strings.Join(order, " "); got != want {
			t.Errorf("for %s: got %s, want %s", name, got, want)
		}
	}
}
