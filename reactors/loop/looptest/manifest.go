package looptest

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"wake/schemas"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

// PutYAML is Put for the object of a kind, such as Ingress, that has a name, such as web or shop/web, and those other fields.
// The fields are the inside of a YAML flow mapping. The namespace is default unless it is given.
func (w *World) PutYAML(kindName, name, fields string) event.Seq {
	w.t.Helper()
	all := slices.Concat(schemas.Builtin.All(), gatewayapi.Kinds.All())
	i := slices.IndexFunc(all, func(k *kind.Kind) bool { return k.GVK.Kind == kindName })
	if i < 0 {
		w.t.Fatalf("there is no kind %s", kindName)
	}
	obj := all[i].New()
	if err := yaml.UnmarshalStrict([]byte("{"+strings.ReplaceAll(fields, "\t", " ")+"}"), obj); err != nil {
		w.t.Fatalf("%s %s: %v", kindName, name, err)
	}
	namespace, bare, qualified := strings.Cut(name, "/")
	if !qualified {
		namespace, bare = metav1.NamespaceDefault, name
	}
	if obj.SetName(bare); all[i].Namespaced {
		obj.SetNamespace(namespace)
	}
	return w.Put(obj)
}
