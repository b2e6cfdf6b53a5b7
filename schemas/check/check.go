// Package check is how the kinds' rules say what is wrong with an object. A Field is a place in the object under
// inspection; whatever is reported at it, or at any place reached from it, lands in one list.
package check

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Field is a place in an object. Its zero value is of no use: start from Object.
type Field struct {
	path   *field.Path
	faults *field.ErrorList
}

// Object is the root of a new inspection.
func Object() Field { return Field{faults: new(field.ErrorList)} }

// Faults lists all that the inspection has found so far, at any place.
func (f Field) Faults() field.ErrorList { return *f.faults }

// Path is the place, for the validators of k8s.io/apimachinery.
func (f Field) Path() *field.Path { return f.path }

// Child is a field below f.
func (f Field) Child(name string, deeper ...string) Field {
	return Field{f.path.Child(name, deeper...), f.faults}
}

// Index is an item of the list at f.
func (f Field) Index(i int) Field { return Field{f.path.Index(i), f.faults} }

// Key is an entry of the map at f.
func (f Field) Key(key string) Field { return Field{f.path.Key(key), f.faults} }

// Add reports faults that already name their places.
func (f Field) Add(faults ...*field.Error) { *f.faults = append(*f.faults, faults...) }

// Required reports that f is missing. The detail may be empty.
func (f Field) Required(detail string) { f.Add(field.Required(f.path, detail)) }

// Forbidden reports that f may not be set, or changed, as things are.
func (f Field) Forbidden(detail string) { f.Add(field.Forbidden(f.path, detail)) }

// ForbiddenIf is Forbidden under a condition.
func (f Field) ForbiddenIf(condition bool, detail string) {
	if condition {
		f.Forbidden(detail)
	}
}

// Invalid reports a bad value.
func (f Field) Invalid(value any, detail string) { f.Add(field.Invalid(f.path, value, detail)) }

// Duplicate reports a value that has been used before.
func (f Field) Duplicate(value any) { f.Add(field.Duplicate(f.path, value)) }

// NotFound reports a reference to nothing.
func (f Field) NotFound(value any) { f.Add(field.NotFound(f.path, value)) }

// Need reports an empty value as missing, and returns whether there is one.
func (f Field) Need(value string) bool {
	if value == "" {
		f.Required("")
	}
	return value != ""
}

// Format lists what is wrong with a string, as validation.IsDNS1123Label does.
type Format func(value string) []string

// Is checks a value's format, and returns whether it is right.
func (f Field) Is(value string, format Format) bool {
	complaints := format(value)
	for _, complaint := range complaints {
		f.Invalid(value, complaint)
	}
	return len(complaints) == 0
}

// Must checks that there is a value, and its format.
func (f Field) Must(value string, format Format) bool { return f.Need(value) && f.Is(value, format) }

// May checks a value's format, if there is a value.
func (f Field) May(value string, format Format) bool { return value == "" || f.Is(value, format) }

// MaxBytes bounds a size.
func (f Field) MaxBytes(size, most int) {
	if size > most {
		f.Add(field.TooLong(f.path, "", most))
	}
}

// MaxItems bounds a list's length, and returns whether it is within the bound.
func (f Field) MaxItems(length, most int) bool {
	if length > most {
		f.Add(field.TooMany(f.path, length, most))
	}
	return length <= most
}

// Immutable reports a value that differs from its old one.
func (f Field) Immutable(value, old any) {
	if !equality.Semantic.DeepEqual(value, old) {
		f.Invalid(value, "field is immutable")
	}
}

// Integer is any of the API's whole numbers.
type Integer interface{ ~int32 | ~int64 }

// NotNegative checks a count.
func NotNegative[T Integer](f Field, value T) {
	if value < 0 {
		f.Invalid(value, "must be greater than or equal to 0")
	}
}

// Positive checks a number that must be 1 or more.
func Positive[T Integer](f Field, value T) {
	if value <= 0 {
		f.Invalid(value, "must be greater than 0")
	}
}

// Between checks a range that includes its ends.
func Between[T Integer](f Field, value, least, most T) {
	if value < least || value > most {
		f.Invalid(value, fmt.Sprintf("must be between %d and %d, inclusive", least, most))
	}
}

// Port checks a port's number.
func Port(f Field, port int32) { Between(f, port, 1, math.MaxUint16) }

// OneOf checks a value against those that are supported, and returns whether it is among them.
func OneOf[T ~string](f Field, value T, supported ...T) bool {
	found := slices.Contains(supported, value)
	if !found {
		f.Add(field.NotSupported(f.path, string(value), supported))
	}
	return found
}

// NeedOneOf is OneOf, but reports an empty value as missing.
func NeedOneOf[T ~string](f Field, value T, supported ...T) bool {
	return f.Need(string(value)) && OneOf(f, value, supported...)
}

// NilOrOneOf is OneOf for an optional field.
func NilOrOneOf[T ~string](f Field, value *T, supported ...T) {
	if value != nil {
		OneOf(f, *value, supported...)
	}
}

// Unique reports a value that is among those seen, and adds it to them.
func Unique[T comparable](f Field, seen sets.Set[T], value T) {
	if seen.Has(value) {
		f.Duplicate(value)
	}
	seen.Insert(value)
}

// Keys sorts a map's keys, so that the same object always gets the same answer.
func Keys[K ~string, V any](m map[K]V) []K {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}
