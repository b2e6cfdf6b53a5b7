// Package kind describes a kind of API object: its names, its rules and what the log needs to know of it.
// Each API group's package defines its kinds with Define; everything else in Wake is generic over Kind.
package kind

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/event"
)

// Object is any API object with standard metadata.
type Object interface {
	metav1.Object
	runtime.Object
}

// Names is how a kind appears in discovery and in URLs.
type Names struct {
	GVK        schema.GroupVersionKind
	Plural     string
	Singular   string // if it is not the kind in lower case
	ShortNames []string
	Categories []string
	Namespaced bool
}

// Rules are a kind's behaviour, as pure functions. Any may be nil in a definition.
// In a Kind none is nil, except where a comment gives nil a meaning.
type Rules[T Object] struct {
	// Default fills in what a manifest leaves out. It runs on decoding and after mutation, so it is idempotent.
	Default func(obj T)
	// PrepareCreate and PrepareUpdate reset what a client may not set, such as status and generation.
	PrepareCreate func(obj T)
	PrepareUpdate func(obj, old T)
	// Validate checks a new object, metadata included. ValidateUpdate checks a changed one in full.
	Validate       func(obj T) field.ErrorList
	ValidateUpdate func(obj, old T) field.ErrorList
	// Warn names the fields that are set but that Wake does not act on, and other likely mistakes.
	Warn func(obj T) []string
	// PrepareStatus resets what a write to /status may not change. Nil means that there is no such subresource.
	PrepareStatus  func(obj, old T)
	ValidateStatus func(obj, old T) field.ErrorList
	// GracePeriod gives the seconds that a deletion waits, given those requested. Nil means never graceful.
	GracePeriod func(obj T, requested *int64) int64

	// Fields are the selectable fields besides the name and namespace. Every object gives the same keys.
	Fields func(obj T) fields.Set
	// Cells is one row under Definition.Columns.
	Cells func(obj T, now time.Time) []any

	// EventType names an update in the domain's words, or returns "" for <Kind>Updated.
	EventType func(obj, old T) string
	// Claims are the values that no other object may hold at the same time.
	Claims func(obj T) []string
	// Node is the node that the object belongs to, if any.
	Node func(obj T) string
	// Facets are the parts whose last change a view remembers.
	Facets func(obj T) Facets
	// Indexes are the terms under which a view finds the object, besides its owners, labels and node.
	Indexes func(obj T) []string
	// Trim drops what no reactor reads, before the object enters the servers' view.
	Trim func(obj T)
}

// Facets are parts of an object, compared semantically between versions. A kind leaves nil those that it lacks.
type Facets struct {
	Spec     any // what is wanted of the object; the generation will do, if it counts only that
	Template any // what its children are made from
	Scale    any // how many children it wants
	Ready    any // whether it can do its job
	Progress any // where its work stands: which runs a pod's containers are on, or whether a rollout has stalled
	Options  any // what it asks for through Wake's own annotations, or a Node through NoExecute taints
}

// Traits are the switches in which kinds differ.
type Traits struct {
	// Sealed kinds have their data and annotations encrypted on the log.
	Sealed bool
	// Unviewed kinds are read by no reactor, and stay out of memory.
	Unviewed bool
	// Custom kinds come from CustomResourceDefinitions. Their objects are unstructured, and keep their apiVersion and kind.
	// One resource may have several, so they are compared by Resource.
	Custom bool
	// CreateOnUpdate lets a PUT create the object.
	CreateOnUpdate bool
	// RequireVersion refuses an update that names no resourceVersion.
	RequireVersion bool
}

// Definition is a kind as its package writes it.
type Definition[T Object] struct {
	Names
	Traits
	Rules[T]
	Columns []metav1.TableColumnDefinition
}

// Kind is a definition with its Go type erased.
type Kind struct {
	Definition[Object]
	New     func() Object
	NewList func() runtime.Object
	// Encode gives an object as the log holds it: JSON with its apiVersion and kind. It briefly writes to the object.
	Encode func(Object) ([]byte, error)
	// Decode is its inverse. It applies no defaults, and leaves apiVersion and kind empty, as clients' decoders do.
	Decode func([]byte) (Object, error)

	resource string
}

// Of is a Kind that remembers its Go type, for typed reads and writes.
type Of[T Object] struct{ *Kind }

// Resource is the kind's part of a subject: pods, or deployments.apps.
func (k *Kind) Resource() string { return k.resource }

// GVR is the kind's group, version and plural.
func (k *Kind) GVR() schema.GroupVersionResource { return k.GVK.GroupVersion().WithResource(k.Plural) }

// Subject names the object of this kind with that name. A kind without namespaces ignores the namespace.
func (k *Kind) Subject(namespace, name string) event.Subject {
	if !k.Namespaced {
		namespace = ""
	}
	return event.Subject{Resource: k.resource, Namespace: namespace, Name: name}
}

// SubjectOf names obj.
func (k *Kind) SubjectOf(obj metav1.Object) event.Subject {
	return k.Subject(obj.GetNamespace(), obj.GetName())
}

// Reference refers to obj in a notice.
func (k *Kind) Reference(obj metav1.Object) event.Reference {
	return event.Reference{
		APIVersion: k.GVK.GroupVersion().String(), Kind: k.GVK.Kind,
		Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(),
	}
}

// TypeOf names the event that turns old into obj. Either is nil where the object does not exist.
func (k *Kind) TypeOf(obj, old Object) string {
	switch {
	case old == nil:
		return k.GVK.Kind + event.Created
	case obj == nil:
		return k.GVK.Kind + event.Deleted
	case obj.GetDeletionTimestamp() != nil && old.GetDeletionTimestamp() == nil:
		return k.GVK.Kind + event.DeletionRequested
	}
	return cmp.Or(k.EventType(obj, old), k.GVK.Kind+event.Updated)
}
