package delta

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

// Field is a value that has no parts, or is a list of such.
type Field struct {
	Path  string
	Value json.RawMessage
}

// Lineage follows the fields of an object back through its versions, to find where each got its value.
// It matches list items anew at each step, so an item keeps its past when it moves or gains a name.
type Lineage struct {
	Fields []Field

	root *strand
	// open counts the fields that every version so far has had.
	open int
}

// strand is a part of the latest version, with what it was in the earliest so far.
type strand struct {
	value   any
	members map[string]*strand
	// items are in the order of value's. One is nil if the latest version lacks it.
	items []*strand
	// field is an index in Lineage.Fields, for a strand with no parts, until its value has been found to differ.
	field *int
}

// Trace starts at an object's latest version.
func Trace(latest Object) *Lineage {
	l := &Lineage{}
	if len(latest) > 0 {
		l.root = l.spin("", map[string]any(latest))
	}
	l.open = len(l.Fields)
	return l
}

func (l *Lineage) spin(path string, value any) *strand {
	s := &strand{value: value}
	if members, ok := asMap(value); ok {
		s.members = map[string]*strand{}
		for _, name := range slices.Sorted(maps.Keys(members)) {
			s.members[name] = l.spin(member(path, name), members[name])
		}
	} else if items, ok := asList(value); ok {
		for i, text := range label(items)[0].labels {
			s.items = append(s.items, l.spin(item(path, text), items[i]))
		}
	} else if value != nil {
		s.field, l.Fields = new(len(l.Fields)), append(l.Fields, Field{path, encode(value)})
	}
	return s
}

// Done reports whether Back has returned every field.
func (l *Lineage) Done() bool { return l.open == 0 }

// Back goes on to the version before, or to nil. It returns the indexes of the fields that were different there, and
// so were set by the version that it leaves.
func (l *Lineage) Back(earlier Object) []int {
	ended := l.root.back(map[string]any(earlier), nil)
	l.open -= len(ended)
	return ended
}

func (s *strand) back(earlier any, ended []int) []int {
	if s == nil || reflect.DeepEqual(s.value, earlier) {
		return ended
	}
	if s.field != nil {
		ended, s.field = append(ended, *s.field), nil
	}
	members, _ := asMap(earlier)
	for name, part := range s.members {
		ended = part.back(members[name], ended)
	}
	if len(s.items) > 0 {
		ended = s.backItems(earlier, ended)
	}
	s.value = earlier
	return ended
}

func (s *strand) backItems(earlier any, ended []int) []int {
	laterItems, _ := asList(s.value)
	earlierItems, _ := asList(earlier)
	lists := label(earlierItems, laterItems)
	was, is, byLabel := lists[0], lists[1], map[string]*strand{}
	for i, text := range is.labels {
		ended, byLabel[text] = s.items[i].back(was.items[text], ended), s.items[i]
	}
	s.items = s.items[:0]
	for _, text := range was.labels {
		s.items = append(s.items, byLabel[text])
	}
	return ended
}
