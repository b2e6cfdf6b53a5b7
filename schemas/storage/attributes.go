package storage

import (
	"maps"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// VolumeAttributesClasses is the VolumeAttributesClass kind, which only a driver's sidecars read.
var VolumeAttributesClasses = kind.Define[storagev1.VolumeAttributesClassList](kind.Definition[*storagev1.VolumeAttributesClass]{
	Names: kind.Names{
		GVK: storagev1.SchemeGroupVersion.WithKind("VolumeAttributesClass"), Plural: "volumeattributesclasses", ShortNames: []string{"vac"},
	},
	Rules: kind.Rules[*storagev1.VolumeAttributesClass]{
		PrepareCreate: func(c *storagev1.VolumeAttributesClass) { core.Protect(c, AttributesProtection) },
		Validate:      validateAttributes,
		ValidateUpdate: func(c, old *storagev1.VolumeAttributesClass) field.ErrorList {
			root := check.Update(&c.ObjectMeta, &old.ObjectMeta, validateAttributes(c)...)
			root.Child("driverName").ForbiddenIf(c.DriverName != old.DriverName, fixed)
			root.Child("parameters").ForbiddenIf(!maps.Equal(c.Parameters, old.Parameters), fixed)
			return root.Faults()
		},
		Cells: func(c *storagev1.VolumeAttributesClass, now time.Time) []any {
			return []any{c.Name, c.DriverName, table.AgeOf(c, now)}
		},
	},
	Columns: []table.Column{table.Name, table.Text("DriverName", "The CSI driver that understands its parameters."), table.Age},
})

// AttributesProtection is the finalizer that keeps a VolumeAttributesClass while a volume or a claim names it.
const AttributesProtection = "kubernetes.io/vac-protection"

func validateAttributes(c *storagev1.VolumeAttributesClass) field.ErrorList {
	root := check.ClusterWide(&c.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	checkProvisioner(root.Child("driverName"), c.DriverName)
	if len(c.Parameters) == 0 {
		root.Child("parameters").Required("")
	}
	checkParameters(root.Child("parameters"), c.Parameters)
	return root.Faults()
}
