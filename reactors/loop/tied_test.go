package loop

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
)

func TestTiedChangesAreNeverParted(t *testing.T) {
	c := Delete(core.Pods.Kind, &corev1.Pod{})
	d := Decision{Changes: slices.Concat([]Change{c, c}, Together(c, c), []Change{c})}
	for refused, want := range []int{0, 1, 2, 2, 4} {
		if kept := Refused(Input{View: view.Empty()}, d, &Refusal{Index: refused, Err: errors.New("no")}).Changes; len(kept) != want {
			t.Errorf("the refusal of change %d keeps %d, want %d", refused, len(kept), want)
		}
		if spread := continues(d.Changes, refused); spread != (refused == 0) {
			t.Errorf("change %d may be committed apart from the next: %v", refused, spread)
		}
	}
}
