package delta

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	"wake/schemas/event"
	"wake/schemas/report"
)

// Fields gives the fields that differ between two stored versions of an object, either of which may be nil.
func Fields(before, after []byte) ([]report.FieldChange, error) {
	was, errBefore := Parse(before)
	is, errAfter := Parse(after)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return nil, err
	}
	return Compare(was, is), nil
}

// Compare is Fields for parsed objects. A list item that came or went is one change, and so is a list's new order.
func Compare(before, after Object) []report.FieldChange {
	var c comparison
	c.members("", before, after)
	// These differ only when one side is missing, and whoever asks knows them.
	identity := []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}
	return slices.DeleteFunc(c.changes, func(change report.FieldChange) bool { return slices.Contains(identity, change.Path) })
}

type comparison struct{ changes []report.FieldChange }

func (c *comparison) values(path string, before, after any) {
	if reflect.DeepEqual(before, after) {
		return
	}
	oldMembers, wasMap := asMap(before)
	newMembers, isMap := asMap(after)
	oldItems, wasList := asList(before)
	newItems, isList := asList(after)
	switch {
	case (wasMap || isEmpty(before)) && (isMap || isEmpty(after)) && (wasMap || isMap):
		c.members(path, oldMembers, newMembers)
	case (wasList || isEmpty(before)) && (isList || isEmpty(after)) && (wasList || isList):
		c.items(path, oldItems, newItems)
	default:
		c.add(path, before, after)
	}
}

func (c *comparison) members(path string, before, after map[string]any) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		c.values(member(path, name), before[name], after[name])
	}
}

func (c *comparison) items(path string, before, after []any) {
	lists := label(before, after)
	was, is := lists[0], lists[1]
	var oldOrder, newOrder []string
	for _, text := range was.labels {
		if is.items[text] == nil {
			c.add(item(path, text), was.items[text], nil)
		} else {
			oldOrder = append(oldOrder, text)
		}
	}
	for _, text := range is.labels {
		if was.items[text] == nil {
			c.add(item(path, text), nil, is.items[text])
		} else {
			newOrder = append(newOrder, text)
			c.values(item(path, text), was.items[text], is.items[text])
		}
	}
	if !slices.Equal(oldOrder, newOrder) {
		c.add(path, was.labels, is.labels)
	}
}

func (c *comparison) add(path string, before, after any) {
	c.changes = append(c.changes, report.FieldChange{Path: path, Old: encode(before), New: encode(after)})
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil
}

func encode(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	encoded, _ := event.Marshal(value) // what was decoded from JSON can be encoded again
	return encoded
}
