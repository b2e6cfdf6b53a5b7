// Package table holds what the kinds' tables have in common: column definitions, and the cells that kubectl's users
// expect for ages, lists and absent values.
package table

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Column is the definition of one column.
type Column = metav1.TableColumnDefinition

// Cells that stand for an absent value.
const (
	None    = "<none>"
	Unknown = "<unknown>"
	Unset   = "<unset>"
)

// Columns that nearly every kind has.
var (
	Name = Column{Name: "Name", Type: "string", Format: "name", Description: "The object's name."}
	Age  = Text("Age", "How long ago the object was created.")
)

// Text defines a column of strings.
func Text(name, description string) Column {
	return Column{Name: name, Type: "string", Description: description}
}

// Number defines a column of int64 values.
func Number(name, description string) Column {
	return Column{Name: name, Type: "integer", Description: description}
}

// Wide makes a column appear only with -o wide.
func Wide(c Column) Column {
	c.Priority = 1
	return c
}

// Since is the time from then to now, as in 3m20s.
func Since(then, now time.Time) string {
	if then.IsZero() {
		return Unknown
	}
	return duration.HumanDuration(now.Sub(then))
}

// AgeOf is the cell under Age.
func AgeOf(obj metav1.Object, now time.Time) string {
	return Since(obj.GetCreationTimestamp().Time, now)
}

// List joins items with commas, or gives None.
func List(items []string) string { return cmp.Or(strings.Join(items, ","), None) }

// Abridged joins the first three items and counts the rest, or gives Unset.
func Abridged(items []string) string {
	const shown = 3
	if len(items) > shown {
		return fmt.Sprintf("%s + %d more...", strings.Join(items[:shown], ","), len(items)-shown)
	}
	return cmp.Or(strings.Join(items, ","), Unset)
}
