package health_test

import (
	"slices"
	"testing"

	"wake/projections/health"
	"wake/schemas"
)

// The timeline learns whether a kind has a condition by asking about an empty object, which has no defaults.
func TestAnEmptyObjectSaysWhetherItsKindHasACondition(t *testing.T) {
	var got []string
	for _, k := range schemas.Builtin.All() {
		if _, ok := health.Of(k.New()); ok {
			got = append(got, k.GVK.Kind)
		}
	}
	slices.Sort(got)
	want := []string{"CronJob", "DaemonSet", "Deployment", "Job", "Node", "Pod", "ReplicaSet", "StatefulSet"}
	if !slices.Equal(got, want) {
		t.Errorf("the kinds with a condition are %v, want %v", got, want)
	}
}
