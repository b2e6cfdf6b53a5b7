package namespace

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/loop"
	"wake/schemas/core"
)

// patience is how long a deletion may take before anyone wonders why.
const patience = 3 * time.Second

type condition = corev1.NamespaceCondition

// report writes the conditions when they are worth an event: when a deletion is first slow, and from then on when
// it is stuck, but not for each pod that stops in its own good time. busy says that there is more to delete.
func (t *teardown) report(busy bool) loop.Decision {
	slow := t.Object.DeletionTimestamp.Add(patience)
	switch {
	case len(t.content) == 0:
		if len(t.Object.Spec.Finalizers)+len(t.Object.Finalizers) == 1 {
			return loop.Decision{} // it goes with this decision
		}
	case busy:
		if t.refusal() == nil {
			return loop.Decision{}
		}
	case t.in.Now.Before(slow):
		return loop.Decision{WakeAt: slow}
	case len(t.Object.Status.Conditions) > 0:
		if quiet := t.lastGraceEnds(); t.in.Now.Before(quiet) {
			return loop.Decision{WakeAt: quiet}
		}
	}
	return loop.Decision{Changes: t.writeConditions(busy)}
}

// lastGraceEnds is when every object that is being deleted should have gone by itself.
func (t *teardown) lastGraceEnds() time.Time {
	var last time.Time
	for _, object := range t.content {
		if due := object.Object.GetDeletionTimestamp(); due != nil && due.After(last) {
			last = due.Time
		}
	}
	return last
}

func (t *teardown) writeConditions(busy bool) []loop.Change {
	next := t.Object.DeepCopy()
	var obstacles []string
	for _, c := range t.conditions(busy) {
		t.set(&next.Status, c)
		if c.Status == corev1.ConditionTrue {
			obstacles = append(obstacles, c.Message)
		}
	}
	if equality.Semantic.DeepEqual(next.Status, t.Object.Status) {
		return nil
	}
	if len(obstacles) == 0 {
		obstacles = []string{"nothing is left in it"}
	}
	return []loop.Change{loop.UpdateStatus(core.Namespaces, next).CausedBy(t.Marks.Deleting).Because("%s", strings.Join(obstacles, "; "))}
}

func (t *teardown) conditions(busy bool) []condition {
	resources, finalizers := map[string]int{}, map[string]int{}
	for _, object := range t.content {
		resources[object.Kind.Plural+"."+object.Kind.GVK.Group]++
		for _, finalizer := range object.Object.GetFinalizers() {
			finalizers[finalizer]++
		}
	}
	// The catalog is always at hand, so the first two never fail. They are here for the tools that look for them.
	discovery := fine(corev1.NamespaceDeletionDiscoveryFailure, "ResourcesDiscovered", "All resources successfully discovered")
	parsing := fine(corev1.NamespaceDeletionGVParsingFailure, "ParsedGroupVersions", "All kinds are known")
	deletion := fine(corev1.NamespaceDeletionContentFailure, "ContentDeleted", "No deletion has been refused")
	content := fine(corev1.NamespaceContentRemaining, "ContentRemoved", "All content successfully removed")
	held := fine(corev1.NamespaceFinalizersRemaining, "ContentHasNoFinalizers", "No content is held by a finalizer")
	if note := t.refusal(); note != nil && busy {
		fail(&deletion, "ContentDeletionFailed", "Failed to delete all content: "+note.Reason)
	}
	if len(resources) > 0 {
		fail(&content, "SomeResourcesRemain", "Some resources are remaining: "+tally(resources, "has"))
	}
	if len(finalizers) > 0 {
		fail(&held, "SomeFinalizersRemain", "Some content in the namespace has finalizers remaining: "+tally(finalizers, "in"))
	}
	return []condition{discovery, parsing, deletion, content, held}
}

func fine(conditionType corev1.NamespaceConditionType, reason, message string) condition {
	return condition{Type: conditionType, Status: corev1.ConditionFalse, Reason: reason, Message: message}
}

func fail(c *condition, reason, message string) {
	c.Status, c.Reason, c.Message = corev1.ConditionTrue, reason, message
}

func tally(counts map[string]int, link string) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %s %d resource instances", name, link, counts[name]))
	}
	return strings.Join(parts, ", ")
}

func (t *teardown) set(status *corev1.NamespaceStatus, c condition) {
	c.LastTransitionTime = metav1.NewTime(t.in.Now.Truncate(time.Second))
	i := slices.IndexFunc(status.Conditions, func(was condition) bool { return was.Type == c.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, c)
		return
	}
	if was := status.Conditions[i]; was.Status == c.Status {
		c.LastTransitionTime = was.LastTransitionTime
	}
	status.Conditions[i] = c
}
