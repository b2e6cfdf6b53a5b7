package core

import (
	"crypto/sha256"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// ConfigMaps is the ConfigMap kind.
var ConfigMaps = kind.Define[corev1.ConfigMapList](kind.Definition[*corev1.ConfigMap]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("ConfigMap"), Plural: "configmaps", Namespaced: true,
		ShortNames: []string{"cm"},
	},
	Rules: kind.Rules[*corev1.ConfigMap]{
		Validate:       validateConfigMap,
		ValidateUpdate: validateConfigMapUpdate,
		Cells: func(cm *corev1.ConfigMap, now time.Time) []any {
			return []any{cm.Name, int64(len(cm.Data) + len(cm.BinaryData)), table.AgeOf(cm, now)}
		},
		Facets: func(cm *corev1.ConfigMap) kind.Facets { return kind.Facets{Spec: [2]any{cm.Data, cm.BinaryData}} },
		Trim:   trimConfigMap,
	},
	Columns: []table.Column{table.Name, table.Text("Data", "How many keys the ConfigMap has."), table.Age},
})

// trimConfigMap leaves a digest in the place of the data, by which a view tells an edit of it from one of metadata.
func trimConfigMap(cm *corev1.ConfigMap) {
	if cm.Name == RootCAConfigMap {
		return
	}
	data := corev1.ConfigMap{Data: cm.Data, BinaryData: cm.BinaryData}
	encoded, _ := data.Marshal() // it sorts the keys, and has nothing that could fail to encode
	digest := sha256.Sum256(encoded)
	cm.Data, cm.BinaryData = nil, map[string][]byte{"sha256": digest[:]}
}

func validateConfigMap(cm *corev1.ConfigMap) field.ErrorList {
	root := check.Namespaced(&cm.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	size := checkKeys(root.Child("data"), cm.Data) + checkKeys(root.Child("binaryData"), cm.BinaryData)
	for _, key := range check.Keys(cm.BinaryData) {
		if _, both := cm.Data[key]; both {
			root.Child("data").Key(key).Invalid(key, "is also a key of binaryData")
		}
	}
	root.Child("").MaxBytes(size, corev1.MaxSecretSize) // the bound is on both maps together
	return root.Faults()
}

// checkKeys checks that each key can be a file's name, and returns the size of the values.
func checkKeys[V string | []byte](f check.Field, data map[string]V) (size int) {
	for _, key := range check.Keys(data) {
		f.Key(key).Is(key, validation.IsConfigMapKey)
		size += len(data[key])
	}
	return size
}

func validateConfigMapUpdate(cm, old *corev1.ConfigMap) field.ErrorList {
	root := check.Update(&cm.ObjectMeta, &old.ObjectMeta, validateConfigMap(cm)...)
	if ptr.Deref(old.Immutable, false) {
		checkFrozen(root.Child("immutable"), cm.Immutable, old.Immutable)
		checkFrozen(root.Child("data"), cm.Data, old.Data)
		checkFrozen(root.Child("binaryData"), cm.BinaryData, old.BinaryData)
	}
	return root.Faults()
}

// checkFrozen refuses a change to an immutable ConfigMap or Secret, without repeating the value.
func checkFrozen(f check.Field, value, old any) {
	if !equality.Semantic.DeepEqual(value, old) {
		f.Forbidden("field is immutable when `immutable` is set")
	}
}
