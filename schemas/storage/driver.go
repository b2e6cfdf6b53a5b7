package storage

import (
	"cmp"
	"strings"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// CSIDrivers is the CSIDriver kind.
var CSIDrivers = kind.Define[storagev1.CSIDriverList](kind.Definition[*storagev1.CSIDriver]{
	Names: kind.Names{GVK: storagev1.SchemeGroupVersion.WithKind("CSIDriver"), Plural: "csidrivers"},
	Rules: kind.Rules[*storagev1.CSIDriver]{
		Default: defaultDriver,
		PrepareUpdate: func(d, old *storagev1.CSIDriver) {
			if !equality.Semantic.DeepEqual(&d.Spec, &old.Spec) {
				d.Generation = old.Generation + 1
			}
		},
		Validate:       validateDriver,
		ValidateUpdate: validateDriverUpdate,
		Warn:           warnDriver,
		Cells:          driverCells,
		Facets:         func(d *storagev1.CSIDriver) kind.Facets { return kind.Facets{Spec: &d.Spec} },
	},
	Columns: []table.Column{
		table.Name,
		flagColumn("AttachRequired", "Whether a volume is attached to a node before it is mounted."),
		flagColumn("PodInfoOnMount", "Whether the driver is told which pod a mount is for."),
		flagColumn("StorageCapacity", "Whether the scheduler heeds the room that the driver reports."),
		table.Text("TokenRequests", "The audiences for which the driver gets a pod's tokens."),
		flagColumn("RequiresRepublish", "Whether a mounted volume is published again and again."),
		table.Text("Modes", "Whether it serves claims, volumes inside a pod's spec, or both."),
		table.Age,
	},
})

func flagColumn(name, description string) table.Column {
	return table.Column{Name: name, Type: "boolean", Description: description}
}

// Undeclared is how a driver with no CSIDriver is treated.
func Undeclared() *storagev1.CSIDriver {
	d := &storagev1.CSIDriver{}
	defaultDriver(d)
	return d
}

func defaultDriver(d *storagev1.CSIDriver) {
	spec := &d.Spec
	spec.AttachRequired = cmp.Or(spec.AttachRequired, new(true))
	for _, flag := range []**bool{&spec.PodInfoOnMount, &spec.StorageCapacity, &spec.RequiresRepublish, &spec.SELinuxMount} {
		*flag = cmp.Or(*flag, new(false))
	}
	spec.FSGroupPolicy = cmp.Or(spec.FSGroupPolicy, new(storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy))
	if len(spec.VolumeLifecycleModes) == 0 {
		spec.VolumeLifecycleModes = []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent}
	}
}

func checkDriverName(f check.Field, name string) {
	f.Need(name)
	f.Is(strings.ToLower(name), validation.IsDNS1123Subdomain)
	f.MaxBytes(len(name), validation.DNS1123LabelMaxLength)
}

func validateDriver(d *storagev1.CSIDriver) field.ErrorList {
	f, spec := check.ClusterWide(&d.ObjectMeta, apivalidation.NameIsDNSSubdomain).Child("spec"), &d.Spec
	check.NilOrOneOf(f.Child("fsGroupPolicy"), spec.FSGroupPolicy,
		storagev1.FileFSGroupPolicy, storagev1.NoneFSGroupPolicy, storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy)
	for _, mode := range spec.VolumeLifecycleModes {
		check.OneOf(f.Child("volumeLifecycleModes"), mode, storagev1.VolumeLifecyclePersistent, storagev1.VolumeLifecycleEphemeral)
	}
	audiences := sets.New[string]()
	for i, request := range spec.TokenRequests {
		f, repeated := f.Child("tokenRequests").Index(i), audiences.Has(request.Audience)
		if check.Unique(f.Child("audience"), audiences, request.Audience); !repeated && request.ExpirationSeconds != nil {
			check.Between(f.Child("expirationSeconds"), *request.ExpirationSeconds, 600, 1<<32)
		}
	}
	return f.Faults()
}

// validateDriverUpdate gives Kubernetes' paths, one of which is misspelled.
func validateDriverUpdate(d, old *storagev1.CSIDriver) field.ErrorList {
	f := check.Update(&d.ObjectMeta, &old.ObjectMeta, validateDriver(d)...).Child("spec")
	f.Child("attachedRequired").Immutable(d.Spec.AttachRequired, old.Spec.AttachRequired)
	f.Child("volumeLifecycleModes").Immutable(d.Spec.VolumeLifecycleModes, old.Spec.VolumeLifecycleModes)
	return f.Faults()
}

func warnDriver(d *storagev1.CSIDriver) []string {
	f := check.Object().Child("spec")
	f.Child("seLinuxMount").Ignored(ptr.Deref(d.Spec.SELinuxMount, false), "no volume is given an SELinux context")
	f.Child("nodeAllocatableUpdatePeriodSeconds").Ignored(d.Spec.NodeAllocatableUpdatePeriodSeconds != nil,
		"a node's limit is read only when the driver registers")
	f.Child("preventPodSchedulingIfMissing").Ignored(ptr.Deref(d.Spec.PreventPodSchedulingIfMissing, false), "a pod waits for the driver on its node")
	return f.Warnings()
}

func driverCells(d *storagev1.CSIDriver, now time.Time) []any {
	spec := &d.Spec
	var audiences, modes []string
	for _, request := range spec.TokenRequests {
		audiences = append(audiences, request.Audience)
	}
	for _, mode := range spec.VolumeLifecycleModes {
		modes = append(modes, string(mode))
	}
	tokens := table.Unset
	if len(audiences) > 0 {
		tokens = strings.Join(audiences, ",")
	}
	return []any{
		d.Name, ptr.Deref(spec.AttachRequired, true), ptr.Deref(spec.PodInfoOnMount, false), ptr.Deref(spec.StorageCapacity, false),
		tokens, ptr.Deref(spec.RequiresRepublish, false), table.List(modes), table.AgeOf(d, now),
	}
}
