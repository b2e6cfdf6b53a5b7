package apiextensions_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"wake/schemas"
	"wake/schemas/apiextensions"
)

func TestNoBuiltinKindCanBeDefined(t *testing.T) {
	for _, k := range schemas.Builtin.All() {
		if apiextensions.IsCustom(k.Resource()) {
			t.Errorf("a definition could be named %s", k.Resource())
		}
	}
}

func TestAKindStaysCustomWhenALibraryLearnsOfItsGroup(t *testing.T) {
	scheme.Scheme.AddKnownTypes(schema.GroupVersion{Group: "later.k8s.io", Version: "v1"}, &metav1.Status{})
	if !apiextensions.IsCustom("things.later.k8s.io") {
		t.Error("the objects of things.later.k8s.io would no longer be folded")
	}
}
