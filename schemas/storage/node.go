package storage

import (
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// CSINodes is the CSINode kind. Each has its Node's name.
var CSINodes = kind.Define[storagev1.CSINodeList](kind.Definition[*storagev1.CSINode]{
	Names: kind.Names{GVK: storagev1.SchemeGroupVersion.WithKind("CSINode"), Plural: "csinodes"},
	Rules: kind.Rules[*storagev1.CSINode]{
		PrepareCreate:  func(n *storagev1.CSINode) { n.Status = storagev1.CSINodeStatus{} },
		PrepareUpdate:  func(n, old *storagev1.CSINode) { n.Status = old.Status },
		Validate:       validateNode,
		ValidateUpdate: validateNodeUpdate,
		Cells: func(n *storagev1.CSINode, now time.Time) []any {
			return []any{n.Name, int64(len(n.Spec.Drivers)), table.AgeOf(n, now)}
		},
		Node: func(n *storagev1.CSINode) string { return n.Name },
		Indexes: func(n *storagev1.CSINode) (terms []string) {
			for _, driver := range n.Spec.Drivers {
				terms = append(terms, Runs(driver.Name))
			}
			return terms
		},
		Facets: func(n *storagev1.CSINode) kind.Facets { return kind.Facets{Spec: &n.Spec} },
	},
	Columns: []table.Column{table.Name, table.Number("Drivers", "How many drivers are registered on the node."), table.Age},
})

// Runs is the index term of the CSINodes on which a driver is registered.
func Runs(driver string) string { return "runs " + driver }

// DriverOn finds what a driver said of itself when it registered on a node, or nil.
func DriverOn(n *storagev1.CSINode, name string) *storagev1.CSINodeDriver {
	for i := range n.Spec.Drivers {
		if n.Spec.Drivers[i].Name == name {
			return &n.Spec.Drivers[i]
		}
	}
	return nil
}

func validateNode(n *storagev1.CSINode) field.ErrorList {
	const maxID = 256
	root, names := check.ClusterWide(&n.ObjectMeta, apivalidation.NameIsDNSSubdomain), sets.New[string]()
	for i, driver := range n.Spec.Drivers {
		f := root.Child("spec", "drivers").Index(i)
		checkDriverName(f.Child("name"), driver.Name)
		check.Unique(f.Child("name"), names, driver.Name)
		if f.Child("nodeID").Need(driver.NodeID) && len(driver.NodeID) > maxID {
			f.Child("nodeID").Invalid(driver.NodeID, validation.MaxLenError(maxID))
		}
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			check.NotNegative(f.Child("allocatable", "count"), *driver.Allocatable.Count)
		}
		keys := sets.New[string]()
		for _, key := range driver.TopologyKeys { // Kubernetes reports these at the driver
			f.Need(key)
			f.Is(key, validation.IsQualifiedName)
			check.Unique(f, keys, key)
		}
	}
	return root.Faults()
}

func validateNodeUpdate(n, old *storagev1.CSINode) field.ErrorList {
	root := check.Update(&n.ObjectMeta, &old.ObjectMeta, validateNode(n)...)
	for _, driver := range n.Spec.Drivers {
		if was := DriverOn(old, driver.Name); was != nil && (was.NodeID != driver.NodeID || !slices.Equal(was.TopologyKeys, driver.TopologyKeys)) {
			root.Child("spec", "drivers").Invalid(driver.Name, "a driver's nodeID and topologyKeys are immutable")
		}
	}
	return root.Faults()
}
