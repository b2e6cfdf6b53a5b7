package edge

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/routes"
	"wake/reactors/loop"
)

// The types of the conditions that several kinds have. Each is also its own reason while it is true.
const accepted, programmed, resolvedRefs = "Accepted", "Programmed", "ResolvedRefs"

// conditions writes one list of an object's status.
type conditions struct {
	list       *[]metav1.Condition
	generation int64
	now        metav1.Time
}

func conditionsOf(in loop.Input, obj metav1.Object, list *[]metav1.Condition) conditions {
	return conditions{list, obj.GetGeneration(), metav1.NewTime(in.Now).Rfc3339Copy()}
}

func (c conditions) set(name string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(c.list, metav1.Condition{
		Type: name, Status: status, Reason: reason, Message: message, ObservedGeneration: c.generation, LastTransitionTime: c.now,
	})
}

// unless sets a condition that holds if there is no fault, and returns its message.
func (c conditions) unless(name string, fault *routes.Fault, otherwise string) string {
	if fault != nil {
		c.set(name, false, fault.Reason, fault.Message)
		return fault.Message
	}
	c.set(name, true, name, otherwise)
	return otherwise
}

// only sets a condition that is there only while it has a fault to tell of.
func (c conditions) only(name string, holds bool, fault *routes.Fault) {
	if fault == nil {
		meta.RemoveStatusCondition(c.list, name)
	} else {
		c.set(name, holds, fault.Reason, fault.Message)
	}
}
