package schemas_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	"sigs.k8s.io/randfill"

	"wake/schemas"
	"wake/schemas/kind"
)

// words steer random objects into the branches that only a known value opens.
var words = []string{
	"", "", "a", "a", "0", "/", "..", "25%", "None", "Always", "Never", "Local", "ClientIP", "LoadBalancer", "NodePort", "ClusterIP",
	"ExternalName", "RollingUpdate", "Recreate", "IPv4", "IPv6", "192.0.2.1", "2001:db8::1", "In", "Exists", "Localhost", "linux",
	"windows", "cpu", "memory", "hugepages-0", "hugepages-2Mi", "example.com/gpu", "v1", "metadata.labels['", "ServiceAccount",
	"controller.kubernetes.io/pod-deletion-cost", "container.apparmor.security.beta.kubernetes.io/a", "kubernetes.io/dockerconfigjson",
}

func randomObjects(k *kind.Kind, seed int64) (obj, old kind.Object) {
	filler := randfill.NewWithSeed(seed).NilChance(float64(2+seed%7)/10).NumElements(0, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			q.SetScaled(c.Int63n(5)-1, resource.Scale(c.Intn(30)-9))
		},
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(s *apiextensionsv1.JSONSchemaProps, c randfill.Continue) { // it holds itself in so many ways that filling it never ends
			s.Type, s.Format = []string{"", "object", "string"}[c.Intn(3)], words[c.Intn(len(words))]
		},
		func(r *runtime.RawExtension, c randfill.Continue) { r.Raw = []byte(words[c.Intn(len(words))]) },
		func(s *string, c randfill.Continue) { *s = words[c.Intn(len(words))] },
	)
	obj, old = k.New(), k.New()
	for _, o := range []kind.Object{obj, old} {
		filler.Fill(o)
		useWords(reflect.ValueOf(o), filler)
	}
	return obj, old
}

// useWords reaches the named string types, which a filler's function for string does not.
func useWords(v reflect.Value, filler *randfill.Filler) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() && v.Type() != reflect.TypeFor[resource.Format]() {
			var word string
			filler.Fill(&word)
			v.SetString(word)
		}
	case reflect.Pointer:
		useWords(v.Elem(), filler)
	case reflect.Struct:
		for i := range v.NumField() {
			useWords(v.Field(i), filler)
		}
	case reflect.Slice:
		for i := range v.Len() {
			useWords(v.Index(i), filler)
		}
	default:
	}
}

func TestRulesCopeWithAnyObject(t *testing.T) {
	klog.SetLogger(logr.Discard()) // upstream logs a line for each invalid range that it is asked to warn of
	t.Cleanup(klog.ClearLogger)
	for _, k := range schemas.Builtin.All() {
		t.Run(k.Plural, func(t *testing.T) {
			for seed := range int64(70) {
				obj, old := randomObjects(k, seed)
				inspect(t, k, obj, old)
				k.Default(old)
				idempotent(t, "Default", obj, k.Default)
				inspect(t, k, obj, old)
				k.PrepareCreate(old)
				idempotent(t, "PrepareUpdate", obj, func(o kind.Object) { k.PrepareUpdate(o, old) })
				inspect(t, k, obj, old)
				if t.Failed() {
					t.Fatalf("seed %d", seed)
				}
			}
		})
	}
}

// inspect calls every rule that only reads.
func inspect(t *testing.T, k *kind.Kind, obj, old kind.Object) {
	before := obj.DeepCopyObject()
	k.Validate(obj)
	k.ValidateUpdate(obj, old)
	k.ValidateStatus(obj, old)
	k.Warn(obj)
	k.EventType(obj, old)
	k.Claims(obj)
	if cells := k.Cells(obj, time.Unix(0, 0)); len(cells) != len(k.Columns) {
		t.Errorf("%d cells under %d columns", len(cells), len(k.Columns))
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(k.Fields(k.New()))), slices.Sorted(maps.Keys(k.Fields(obj)))); diff != "" {
		t.Errorf("selectable fields vary:\n%s", diff)
	}
	if !equality.Semantic.DeepEqual(before, obj) {
		t.Error("a rule that only reads changed the object")
	}
}

func idempotent(t *testing.T, name string, obj kind.Object, rule func(kind.Object)) {
	rule(obj)
	again := obj.DeepCopyObject().(kind.Object)
	rule(again)
	if !equality.Semantic.DeepEqual(obj, again) {
		t.Errorf("a second %s changed the object:\n%s", name, cmp.Diff(obj, again))
	}
}
