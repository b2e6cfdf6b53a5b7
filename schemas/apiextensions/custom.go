package apiextensions

import (
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/lru"

	"wake/schemas/event"
	"wake/schemas/kind"
)

// builtinGroups are all of Kubernetes' that have a dot, so that no definition is in the way of a kind that Wake gains later.
// They decide how the log is folded, so they must not follow a library: a group that is added here takes its custom
// objects out of every view.
var builtinGroups = []string{
	"admissionregistration.k8s.io", "apiextensions.k8s.io", "authentication.k8s.io", "authorization.k8s.io", "certificates.k8s.io",
	"coordination.k8s.io", "discovery.k8s.io", "events.k8s.io", "flowcontrol.apiserver.k8s.io", "internal.apiserver.k8s.io",
	"lifecycle.k8s.io", "networking.k8s.io", "node.k8s.io", "rbac.authorization.k8s.io", "resource.k8s.io", "scheduling.k8s.io",
	"storage.k8s.io", "storagemigration.k8s.io",
}

func isBuiltinGroup(group string) bool { return slices.Contains(builtinGroups, group) }

// IsCustom reports whether a subject's resource is one that a definition could be named after.
func IsCustom(resource string) bool {
	_, group, _ := strings.Cut(resource, ".")
	return strings.Contains(group, ".") && !isBuiltinGroup(group)
}

// NewKind makes a kind whose objects are unstructured. It has no rules, and reads and writes objects as they are,
// in whichever version.
func NewKind(names kind.Names) *kind.Kind {
	k := kind.Define[unstructured.UnstructuredList](kind.Definition[*unstructured.Unstructured]{
		Names:  names,
		Traits: kind.Traits{Custom: true, RequireVersion: true},
		Rules: kind.Rules[*unstructured.Unstructured]{
			Facets: func(obj *unstructured.Unstructured) kind.Facets { return kind.Facets{Spec: obj.GetGeneration()} },
		},
	}).Kind
	k.New = func() kind.Object {
		obj := &unstructured.Unstructured{}
		obj.SetGroupVersionKind(names.GVK)
		return obj
	}
	k.Encode = func(obj kind.Object) ([]byte, error) { return event.Marshal(obj.(*unstructured.Unstructured).Object) }
	k.Decode = func(data []byte) (kind.Object, error) {
		obj := &unstructured.Unstructured{}
		if err := utiljson.Unmarshal(data, &obj.Object); err != nil {
			return nil, fmt.Errorf("decoding a %s: %w", names.GVK.Kind, err)
		}
		return obj, nil
	}
	return k
}

// storedKinds lets the objects of one kind share it.
var storedKinds = lru.New(1024)

func storedKind(gvk schema.GroupVersionKind, plural string, namespaced bool) *kind.Kind {
	key := [...]any{gvk, plural, namespaced}
	if k, ok := storedKinds.Get(key); ok {
		return k.(*kind.Kind)
	}
	k := NewKind(kind.Names{GVK: gvk, Plural: plural, Namespaced: namespaced})
	storedKinds.Add(key, k)
	return k
}

// KindDefinedBy gives the kind of a definition's objects as the log holds them.
func KindDefinedBy(d *Definition) *kind.Kind {
	gvk := schema.GroupVersionKind{Group: d.Spec.Group, Version: StorageVersion(d), Kind: d.Spec.Names.Kind}
	return storedKind(gvk, d.Spec.Names.Plural, d.Spec.Scope == apiextensionsv1.NamespaceScoped)
}

// KindOfStored gives the kind of a custom object on the log, or nil for any other. It needs no definition, so an event
// means the same whatever came before it, and whatever has become of its definition since.
func KindOfStored(s event.Subject, object []byte) *kind.Kind {
	var said metav1.TypeMeta
	if !IsCustom(s.Resource) || utiljson.Unmarshal(object, &said) != nil {
		return nil
	}
	plural, group, _ := strings.Cut(s.Resource, ".")
	gvk := said.GroupVersionKind()
	if gvk.Group != group || gvk.Kind == "" {
		return nil
	}
	return storedKind(gvk, plural, s.Namespace != "")
}
