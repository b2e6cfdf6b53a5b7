package loop

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Verb is what a change does. Each matches an API request, and obeys the same rules.
type Verb string

// The verbs. All but VerbCreate and VerbNote require the object's uid and resourceVersion to be current.
const (
	VerbCreate         Verb = "Create"
	VerbUpdate         Verb = "Update"
	VerbUpdateStatus   Verb = "UpdateStatus"
	VerbUpdateMetadata Verb = "UpdateMetadata"
	VerbBind           Verb = "Bind"
	VerbFinalize       Verb = "Finalize"
	VerbDelete         Verb = "Delete"
	VerbNote           Verb = "Note"
)

// Change is one thing that a reactor wants done, and becomes one event. Several changes in a decision may be to one
// object: each names the version in the view, and each sees the ones before.
type Change struct {
	Verb Verb
	Kind *kind.Kind `json:"-"`
	// Object is never written to, so a deletion or note may use the view's own.
	Object kind.Object
	// Options apply to a deletion.
	Options metav1.DeleteOptions `json:",omitzero"`

	// Type is the event's type without its prefix. If empty, it follows from the kind and the change.
	Type    string         `json:",omitempty"`
	Cause   event.Seq      `json:",omitempty"`
	Reason  string         `json:",omitempty"`
	Notices []event.Notice `json:",omitempty"`

	// Tied means that if this change is refused, the one before it is dropped too.
	Tied bool `json:",omitempty"`
}

// Together ties changes, so that if one is refused, none of them is committed.
func Together(changes ...Change) []Change {
	for i := range changes {
		changes[i].Tied = i > 0
	}
	return changes
}

// Create makes a new object, which has its name already.
func Create[T kind.Object](k kind.Of[T], obj T) Change {
	return Change{Verb: VerbCreate, Kind: k.Kind, Object: obj}
}

// Update replaces an object but for its status. It must not be used on what a view has trimmed or sealed.
func Update[T kind.Object](k kind.Of[T], obj T) Change {
	return Change{Verb: VerbUpdate, Kind: k.Kind, Object: obj}
}

// UpdateStatus writes through the status subresource, which also takes annotations.
func UpdateStatus[T kind.Object](k kind.Of[T], obj T) Change {
	return Change{Verb: VerbUpdateStatus, Kind: k.Kind, Object: obj}
}

// UpdateMetadata takes only obj's labels, owner references and finalizers, so it is safe on any kind.
func UpdateMetadata(k *kind.Kind, obj kind.Object) Change {
	return Change{Verb: VerbUpdateMetadata, Kind: k, Object: obj}
}

// Bind puts a pod on a node.
func Bind(pod *corev1.Pod, node string) Change {
	identity := metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion}
	return Change{Verb: VerbBind, Kind: core.Pods.Kind, Object: &corev1.Pod{ObjectMeta: identity, Spec: corev1.PodSpec{NodeName: node}}}
}

// Finalize writes a namespace's spec.finalizers.
func Finalize(ns *corev1.Namespace) Change {
	return Change{Verb: VerbFinalize, Kind: core.Namespaces.Kind, Object: ns}
}

// Delete asks for an object's deletion, with its usual grace period and with background propagation.
func Delete(k *kind.Kind, obj kind.Object) Change {
	return Change{Verb: VerbDelete, Kind: k, Object: obj}
}

// Note records something about an object without changing it, and shows it in `kubectl describe`.
// A note that repeats an earlier one is dropped, so a reactor need not remember what it said.
func Note(k *kind.Kind, obj kind.Object, notice event.Notice) Change {
	return Change{Verb: VerbNote, Kind: k, Object: obj, Type: notice.Reason, Reason: notice.Message, Notices: []event.Notice{notice}}
}

// Subject names the changed object.
func (c Change) Subject() event.Subject { return c.Kind.SubjectOf(c.Object) }

// As sets the event's type to one of package event's constants.
func (c Change) As(eventType string) Change {
	c.Type = eventType
	return c
}

// CausedBy names the event that made the change necessary. Without one, the change is a root.
func (c Change) CausedBy(cause event.Seq) Change {
	c.Cause = cause
	return c
}

// Because gives the reason, in words for someone on call.
func (c Change) Because(format string, args ...any) Change {
	c.Reason = fmt.Sprintf(format, args...)
	return c
}

// Noticing adds lines for `kubectl describe`, which cost no event of their own.
func (c Change) Noticing(notices ...event.Notice) Change {
	c.Notices = append(c.Notices[:len(c.Notices):len(c.Notices)], notices...)
	return c
}

// Immediately makes a deletion skip the grace period.
func (c Change) Immediately() Change {
	c.Options.GracePeriodSeconds = new(int64)
	return c
}
