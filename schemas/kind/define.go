package kind

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

// Define makes a kind from its definition. The first type argument is the list's struct, as in
// Define[corev1.PodList](Definition[*corev1.Pod]{…}); the others are inferred.
func Define[List any, ListPtr interface {
	*List
	runtime.Object
}, Struct any, T interface {
	*Struct
	Object
}](d Definition[T]) Of[T] {
	k := &Kind{
		Definition: Definition[Object]{Names: d.Names, Traits: d.Traits, Rules: erase(d.Rules), Columns: d.Columns},
		New:        func() Object { return T(new(Struct)) },
		NewList:    func() runtime.Object { return ListPtr(new(List)) },
		resource:   d.GVK.GroupVersion().WithResource(d.Plural).GroupResource().String(),
	}
	k.Encode, k.Decode = k.encode, k.decode
	return Of[T]{k}
}

func erase[T Object](r Rules[T]) Rules[Object] {
	erased := Rules[Object]{
		Default:        edit(r.Default),
		PrepareCreate:  edit(r.PrepareCreate),
		PrepareUpdate:  editPair(r.PrepareUpdate),
		Validate:       read(r.Validate),
		ValidateUpdate: readPair(r.ValidateUpdate),
		Warn:           read(r.Warn),
		ValidateStatus: readPair(r.ValidateStatus),
		Fields:         read(r.Fields),
		EventType:      readPair(r.EventType),
		Claims:         read(r.Claims),
		Node:           read(r.Node),
		Facets:         read(r.Facets),
		Indexes:        read(r.Indexes),
		Cells:          func(Object, time.Time) []any { return nil },
	}
	if r.Cells != nil {
		erased.Cells = func(obj Object, now time.Time) []any { return r.Cells(obj.(T), now) }
	}
	if r.Trim != nil {
		erased.Trim = edit(r.Trim)
	}
	if r.PrepareStatus != nil {
		erased.PrepareStatus = editPair(r.PrepareStatus)
	}
	if r.GracePeriod != nil {
		erased.GracePeriod = func(obj Object, requested *int64) int64 { return r.GracePeriod(obj.(T), requested) }
	}
	return erased
}

func edit[T Object](rule func(T)) func(Object) {
	if rule == nil {
		return func(Object) {}
	}
	return func(obj Object) { rule(obj.(T)) }
}

func editPair[T Object](rule func(T, T)) func(Object, Object) {
	if rule == nil {
		return func(Object, Object) {}
	}
	return func(obj, old Object) { rule(obj.(T), old.(T)) }
}

func read[T Object, R any](rule func(T) R) func(Object) R {
	if rule == nil {
		return func(Object) (zero R) { return zero }
	}
	return func(obj Object) R { return rule(obj.(T)) }
}

func readPair[T Object, R any](rule func(T, T) R) func(Object, Object) R {
	if rule == nil {
		return func(Object, Object) (zero R) { return zero }
	}
	return func(obj, old Object) R { return rule(obj.(T), old.(T)) }
}
