package main

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// What a type of Kubernetes may say about itself.
type (
	named     interface{ OpenAPIModelName() string }
	described interface{ SwaggerDoc() map[string]string }
	// scalar is a struct that JSON shows as one value, such as a time.
	scalar interface {
		OpenAPISchemaType() []string
		OpenAPISchemaFormat() string
	}
	// union is a scalar of several types, which only version 3 can express.
	union interface{ OpenAPIV3OneOfTypes() []string }
)

// schema describes a type in place or, for a struct, refers to its definition.
func (d *document) schema(t reflect.Type) object {
	switch t.Kind() {
	case reflect.Pointer:
		return d.schema(t.Elem())
	case reflect.Struct:
		return d.reference(t)
	case reflect.Map:
		return object{"type": "object", "additionalProperties": d.schema(t.Elem())}
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return object{"type": "string", "format": "byte"}
		}
		return object{"type": "array", "items": d.schema(t.Elem())}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int32, reflect.Int64:
		return object{"type": "integer", "format": t.Kind().String()}
	case reflect.Float64:
		return object{"type": "number", "format": "double"}
	case reflect.String:
		if values := d.source.enum(t); d.v3 && len(values) > 0 {
			return object{"type": "string", "enum": values}
		}
		return object{"type": "string"}
	default:
		panic("the API has no schema for " + t.String())
	}
}

func (d *document) reference(t reflect.Type) object {
	name := reflect.New(t).Interface().(named).OpenAPIModelName()
	if _, defined := d.definitions[name]; !defined {
		d.definitions[name] = nil // ends the recursion of a type that holds itself
		d.definitions[name] = d.define(t)
	}
	if d.v3 {
		return object{"$ref": "#/components/schemas/" + name}
	}
	return object{"$ref": "#/definitions/" + name}
}

func (d *document) define(t reflect.Type) object {
	value := reflect.New(t).Interface()
	if u, ok := value.(union); ok && d.v3 {
		var choices []object
		for _, name := range u.OpenAPIV3OneOfTypes() {
			choices = append(choices, object{"type": name})
		}
		return compact(object{"oneOf": choices, "format": value.(scalar).OpenAPISchemaFormat()})
	}
	if s, ok := value.(scalar); ok {
		if len(s.OpenAPISchemaType()) == 0 { // it may be any JSON
			return object{"description": "Any value."}
		}
		return compact(object{"type": s.OpenAPISchemaType()[0], "format": s.OpenAPISchemaFormat()})
	}
	definition := object{"type": "object", "description": descriptions(t)[""]}
	if _, opaque := value.(json.Marshaler); !opaque {
		properties := object{}
		definition["required"], definition["properties"] = d.addFields(t, properties), properties
	}
	if m := d.source.of(t).markers[t.Name()]; m.has("structType") {
		definition["x-kubernetes-map-type"] = m["structType"][0]
	}
	if obj, ok := value.(runtime.Object); ok {
		definition["x-kubernetes-group-version-kind"] = d.kindsOf(obj)
	}
	return compact(definition)
}

func (d *document) kindsOf(obj runtime.Object) (kinds []metav1.GroupVersionKind) {
	registered, _, err := d.types.ObjectKinds(obj)
	if err != nil {
		return nil // it appears only inside other objects
	}
	for _, gvk := range registered {
		kinds = append(kinds, metav1.GroupVersionKind(gvk))
	}
	slices.SortFunc(kinds, func(a, b metav1.GroupVersionKind) int { return strings.Compare(a.String(), b.String()) })
	return kinds
}

// addFields describes a struct's fields, and those of the structs that it inlines, and lists the required ones.
func (d *document) addFields(t reflect.Type, properties object) (required []string) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			required = append(required, d.addFields(field.Type, properties)...)
		case name != "" && name != "-":
			m := d.source.of(t).markers[t.Name()+"."+field.Name]
			properties[name] = d.property(t, field, m, descriptions(t)[name])
			if m.has("required") || !m.has("optional") && !strings.Contains(options, "omitempty") {
				required = append(required, name)
			}
		}
	}
	return required
}

func (d *document) property(owner reflect.Type, field reflect.StructField, m markers, description string) object {
	property := d.schema(field.Type)
	if _, refers := property["$ref"]; refers && d.v3 {
		property = object{"allOf": []object{property}} // version 3 ignores whatever stands beside a reference
	}
	maps.Copy(property, object{
		"description":                  description,
		"x-kubernetes-patch-strategy":  field.Tag.Get("patchStrategy"),
		"x-kubernetes-patch-merge-key": field.Tag.Get("patchMergeKey"),
		"x-kubernetes-list-map-keys":   m["listMapKey"],
	})
	for marker, extension := range map[string]string{"listType": "list-type", "mapType": "map-type", "structType": "map-type"} {
		if m.has(marker) {
			property["x-kubernetes-"+extension] = m[marker][0]
		}
	}
	property = compact(property)
	if m.has("default") && d.v3 {
		property["default"] = json.RawMessage(m["default"][0])
		if constant, ok := strings.CutPrefix(m["default"][0], "ref("); ok {
			property["default"] = d.source.of(owner).constants[strings.TrimSuffix(constant, ")")]
		}
	}
	return property
}

// descriptions gives a struct's own under "", and its fields' under their names in JSON.
func descriptions(t reflect.Type) map[string]string {
	if value, ok := reflect.New(t).Interface().(described); ok {
		return value.SwaggerDoc()
	}
	return nil
}

// compact drops empty strings, lists and objects.
func compact(o object) object {
	maps.DeleteFunc(o, func(_ string, value any) bool {
		v := reflect.ValueOf(value)
		return (v.Kind() == reflect.String || v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
	})
	return o
}
