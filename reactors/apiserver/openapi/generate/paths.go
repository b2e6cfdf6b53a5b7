package main

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"wake/reactors/apiserver/resources"
)

var (
	objectTypes = []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML, runtime.ContentTypeProtobuf}
	patchTypes  = []string{
		string(types.JSONPatchType), string(types.MergePatchType), string(types.StrategicMergePatchType), string(types.ApplyYAMLPatchType),
	}
)

// document is one OpenAPI document in the making, in version 2 or 3.
type document struct {
	v3                 bool
	types              *runtime.Scheme
	source             *source
	paths, definitions object
}

func (d *document) build(served []resources.Resource) object {
	for _, r := range served {
		d.addResource(r)
	}
	info := object{"title": "Wake", "version": "unversioned"}
	if d.v3 {
		return object{"openapi": "3.0.0", "info": info, "paths": d.paths, "components": object{"schemas": d.definitions}}
	}
	return object{"swagger": "2.0", "info": info, "paths": d.paths, "definitions": d.definitions}
}

// operation is one method at one path. Its types are Go's; a nil answer is a stream.
type operation struct {
	verb, method, action string
	// onCollection operations have no name in their path.
	onCollection bool
	options      any
	body, answer reflect.Type
	bodyTypes    []string
}

func (d *document) operations(r resources.Resource) []operation {
	known := d.types.KnownTypes(r.GVK.GroupVersion())
	item, list := known[r.GVK.Kind], known[r.GVK.Kind+"List"]
	status, deletion := reflect.TypeFor[metav1.Status](), reflect.TypeFor[metav1.DeleteOptions]()
	switch {
	case r.Subresource == resources.Log:
		return []operation{{verb: resources.Get, method: "get", action: "get", options: corev1.PodLogOptions{}}}
	case resources.IsSession(r.Subresource):
		options := reflect.Zero(item).Interface()
		return []operation{
			{verb: resources.Get, method: "get", action: "connect", options: options},
			{verb: resources.Create, method: "post", action: "connect", options: options},
		}
	}
	return []operation{
		{resources.List, "get", "list", true, metav1.ListOptions{}, nil, list, nil},
		{resources.Create, "post", "post", r.Subresource == "", metav1.CreateOptions{}, item, item, objectTypes},
		{resources.DeleteCollection, "delete", "deletecollection", true, metav1.ListOptions{}, deletion, list, objectTypes},
		{resources.Get, "get", "get", false, nil, nil, item, nil},
		{resources.Update, "put", "put", false, metav1.UpdateOptions{}, item, item, objectTypes},
		{resources.Patch, "patch", "patch", false, metav1.PatchOptions{}, reflect.TypeFor[metav1.Patch](), item, patchTypes},
		{resources.Delete, "delete", "delete", false, nil, deletion, status, objectTypes},
	}
}

func (d *document) addResource(r resources.Resource) {
	root := "/" + resources.Prefix(r.GVR.GroupVersion())
	collection := root + "/" + r.GVR.Resource
	if r.Namespaced {
		collection = root + "/namespaces/{namespace}/" + r.GVR.Resource
	}
	for _, op := range d.operations(r) {
		switch {
		case !r.Supports(op.verb):
		case !op.onCollection:
			d.addOperation(strings.TrimSuffix(collection+"/{name}/"+r.Subresource, "/"), r, op)
		case op.verb == resources.List && r.Namespaced:
			d.addOperation(root+"/"+r.GVR.Resource, r, op)
			fallthrough
		default:
			d.addOperation(collection, r, op)
		}
	}
}

func (d *document) addOperation(path string, r resources.Resource, op operation) {
	described := object{
		"description":                     op.verb + " " + r.Name(),
		"x-kubernetes-action":             op.action,
		"x-kubernetes-group-version-kind": metav1.GroupVersionKind(r.GVK),
	}
	parameters, answer := slices.Concat(d.pathParameters(path), d.queryParameters(op.options)), object{"description": "OK"}
	if op.answer != nil && d.v3 {
		answer["content"] = d.content(op.answer, objectTypes)
	} else if op.answer != nil {
		answer["schema"], described["produces"] = d.schema(op.answer), objectTypes
	}
	if required := op.method != "delete"; op.body != nil && d.v3 {
		described["requestBody"] = object{"required": required, "content": d.content(op.body, op.bodyTypes)}
	} else if op.body != nil {
		described["consumes"] = op.bodyTypes
		parameters = append(parameters, object{"name": "body", "in": "body", "required": required, "schema": d.schema(op.body)})
	}
	described["parameters"], described["responses"] = parameters, object{"200": answer}
	if d.paths[path] == nil {
		d.paths[path] = object{}
	}
	d.paths[path].(object)[op.method] = compact(described)
}

func (d *document) content(t reflect.Type, mediaTypes []string) object {
	content := object{}
	for _, mediaType := range mediaTypes {
		content[mediaType] = object{"schema": d.schema(t)}
	}
	return content
}

func (d *document) pathParameters(path string) (parameters []object) {
	for _, name := range []string{"namespace", "name"} {
		if strings.Contains(path, "{"+name+"}") {
			parameters = append(parameters, d.parameter(object{"name": name, "in": "path", "required": true}, reflect.TypeFor[string]()))
		}
	}
	return parameters
}

// queryParameters has one parameter for each field of the options. It leaves out their descriptions, which are long,
// would be repeated at every path, and are shown by no client.
func (d *document) queryParameters(options any) (parameters []object) {
	if options == nil {
		return nil
	}
	for field := range reflect.TypeOf(options).Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			parameters = append(parameters, d.parameter(object{"name": name, "in": "query"}, field.Type))
		}
	}
	return parameters
}

func (d *document) parameter(parameter object, t reflect.Type) object {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := "string"
	if t.Kind() == reflect.Bool {
		name = "boolean"
	} else if t.Kind() == reflect.Int64 {
		name = "integer"
	}
	if d.v3 {
		parameter["schema"] = object{"type": name}
	} else {
		parameter["type"] = name
	}
	return parameter
}
