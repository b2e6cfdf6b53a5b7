package storage

import (
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// CSIStorageCapacities is the CSIStorageCapacity kind.
var CSIStorageCapacities = kind.Define[storagev1.CSIStorageCapacityList](kind.Definition[*storagev1.CSIStorageCapacity]{
	Names: kind.Names{GVK: storagev1.SchemeGroupVersion.WithKind("CSIStorageCapacity"), Plural: "csistoragecapacities", Namespaced: true},
	Rules: kind.Rules[*storagev1.CSIStorageCapacity]{
		Validate: validateCapacity,
		ValidateUpdate: func(c, old *storagev1.CSIStorageCapacity) field.ErrorList {
			root := check.Update(&c.ObjectMeta, &old.ObjectMeta, validateCapacity(c)...)
			root.Child("nodeTopology").Immutable(c.NodeTopology, old.NodeTopology)
			root.Child("storageClassName").Immutable(c.StorageClassName, old.StorageClassName)
			return root.Faults()
		},
		Cells: func(c *storagev1.CSIStorageCapacity, _ time.Time) []any {
			return []any{c.Name, c.CreationTimestamp.UTC().Format(time.RFC3339)}
		},
		Indexes: func(c *storagev1.CSIStorageCapacity) []string { return []string{OfClass(c.StorageClassName)} },
	},
	Columns: []table.Column{table.Name, {Name: "Created At", Type: "date", Description: "When the object was created."}},
})

// OfClass is the index term of the capacities that are reported for a class.
func OfClass(class string) string { return "of class " + class }

func validateCapacity(c *storagev1.CSIStorageCapacity) field.ErrorList {
	root := check.Namespaced(&c.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	root.Child("nodeTopology").Selector(c.NodeTopology)
	root.Child("storageClassName").Is(c.StorageClassName, validation.IsDNS1123Subdomain)
	if c.Capacity != nil && c.Capacity.Sign() < 0 {
		root.Child("capacity").Invalid(c.Capacity.String(), "must not be negative")
	}
	return root.Faults()
}
