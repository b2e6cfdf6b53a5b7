package quantities

import (
	"reflect"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// place is a type, pruned to the parts that lead to a quantity. A type without any is nil.
type place struct {
	kind    reflect.Kind // Struct, Map or Slice; String for the quantity itself
	element *place
	members []member
}

// member is a struct's field. One that JSON inlines has no name.
type member struct {
	name   string
	number protowire.Number
	*place
}

// places holds one place for each type, so that equal pointers mean equal types.
type places map[reflect.Type]*place

func (known places) of(t reflect.Type) *place {
	if t.Kind() == reflect.Pointer {
		return known.of(t.Elem())
	}
	if p, seen := known[t]; seen {
		return p
	}
	known[t] = nil // for a type that holds itself
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[resource.Quantity]():
		known[t] = &place{kind: reflect.String}
	case kind == reflect.Map, kind == reflect.Slice:
		if element := known.of(t.Elem()); element != nil {
			known[t] = &place{kind: kind, element: element}
		}
	case kind == reflect.Struct:
		if members := known.membersOf(t); members != nil {
			known[t] = &place{kind: kind, members: members}
		}
	}
	return known[t]
}

func (known places) membersOf(t reflect.Type) (members []member) {
	for f := range t.Fields() {
		if p := known.of(f.Type); p != nil {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			_, tag, _ := strings.Cut(f.Tag.Get("protobuf"), ",") // as in bytes,2,opt,name=spec
			tag, _, _ = strings.Cut(tag, ",")
			number, _ := strconv.Atoi(tag)
			members = append(members, member{name, protowire.Number(number), p})
		}
	}
	return members
}

// child is the place under a JSON key or index.
func (p *place) child(key string) *place {
	if p == nil {
		return nil
	}
	for _, m := range p.members {
		switch m.name {
		case "":
			if inlined := m.child(key); inlined != nil {
				return inlined
			}
		case key:
			return m.place
		}
	}
	return p.element
}

// below is the path of p's child.
func (p *place) below(path *field.Path, key string) *field.Path {
	switch {
	case p.kind != reflect.Struct:
		return path.Key(key)
	case key == "":
		return path
	}
	return path.Child(key)
}
