// Package storage defines the kinds of the storage.k8s.io API group.
package storage

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// StorageClasses is the StorageClass kind.
var StorageClasses = kind.Define[storagev1.StorageClassList](kind.Definition[*storagev1.StorageClass]{
	Names: kind.Names{GVK: storagev1.SchemeGroupVersion.WithKind("StorageClass"), Plural: "storageclasses", ShortNames: []string{"sc"}},
	Rules: kind.Rules[*storagev1.StorageClass]{
		Default: func(c *storagev1.StorageClass) {
			c.ReclaimPolicy = cmp.Or(c.ReclaimPolicy, new(corev1.PersistentVolumeReclaimDelete))
			c.VolumeBindingMode = cmp.Or(c.VolumeBindingMode, new(storagev1.VolumeBindingImmediate))
		},
		Validate:       validateClass,
		ValidateUpdate: validateClassUpdate,
		Warn:           warnClass,
		Cells:          classCells,
		Facets: func(c *storagev1.StorageClass) kind.Facets {
			return kind.Facets{Spec: c.AllowedTopologies, Options: IsDefault(c)}
		},
	},
	Columns: []table.Column{
		table.Name,
		table.Text("Provisioner", "What makes the class's volumes."),
		table.Text("ReclaimPolicy", "What becomes of a volume once its claim is gone."),
		table.Text("VolumeBindingMode", "Whether a claim gets its volume at once, or when a pod needs it."),
		table.Text("AllowVolumeExpansion", "Whether a claim may grow."),
		table.Age,
	},
})

// The annotations that make a class the one of claims that name none.
const (
	DefaultAnnotation     = "storageclass.kubernetes.io/is-default-class"
	betaDefaultAnnotation = "storageclass.beta.kubernetes.io/is-default-class"
)

// NoProvisioner is the provisioner of a class whose volumes are made by hand.
const NoProvisioner = "kubernetes.io/no-provisioner"

// IsDefault reports whether a class is marked as the default. Several may be.
func IsDefault(c *storagev1.StorageClass) bool {
	return c.Annotations[DefaultAnnotation] == "true" || c.Annotations[betaDefaultAnnotation] == "true"
}

// WaitsForPod reports whether a class's claims get their volumes only once a node has been chosen for a pod.
func WaitsForPod(c *storagev1.StorageClass) bool {
	return c.Provisioner == core.LocalProvisioner || ptr.Deref(c.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

func validateClass(c *storagev1.StorageClass) field.ErrorList {
	root := check.ClusterWide(&c.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	checkProvisioner(root.Child("provisioner"), c.Provisioner)
	checkParameters(root.Child("parameters"), c.Parameters)
	if policy := ptr.Deref(c.ReclaimPolicy, ""); policy != "" {
		check.OneOf(root.Child("reclaimPolicy"), policy, corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRetain)
	}
	check.NilOrOneOf(root.Child("volumeBindingMode"), c.VolumeBindingMode, storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)

	earlier := []topology{{}} // Kubernetes takes an empty term for a repeat
	for i, term := range c.AllowedTopologies {
		f := root.Child("allowedTopologies").Index(i).Child("matchLabelExpressions")
		this := checkTopology(f, term.MatchLabelExpressions)
		if slices.ContainsFunc(earlier, func(other topology) bool { return maps.EqualFunc(this, other, sets.Set[string].Equal) }) {
			f.Duplicate("")
		}
		earlier = append(earlier, this)
	}
	return root.Faults()
}

func checkProvisioner(f check.Field, name string) {
	f.Must(strings.ToLower(name), validation.IsQualifiedName)
}

// maxMapBytes bounds the keys and values of a driver's own map together.
const maxMapBytes = 256 << 10

func checkParameters(f check.Field, parameters map[string]string) {
	const most = 512
	if len(parameters) > most {
		f.MaxBytes(len(parameters), most)
		return
	}
	if _, blank := parameters[""]; blank {
		f.Invalid("", "a parameter needs a name")
	}
	f.MaxBytes(bytesOf(parameters), maxMapBytes)
}

func bytesOf(m map[string]string) (size int) {
	for key, value := range m {
		size += len(key) + len(value)
	}
	return size
}

// topology is the values that a term allows, by label.
type topology map[string]sets.Set[string]

func checkTopology(f check.Field, expressions []corev1.TopologySelectorLabelRequirement) topology {
	allowed, keys := topology{}, sets.New[string]()
	for i, e := range expressions {
		f, values := f.Index(i), sets.New[string]()
		f.Child("key").Is(e.Key, validation.IsQualifiedName)
		check.Unique(f.Child("key"), keys, e.Key)
		if len(e.Values) == 0 {
			f.Child("values").Required("")
		}
		for j, value := range e.Values {
			check.Unique(f.Child("values").Index(j), values, value)
		}
		allowed[e.Key] = values
	}
	return allowed
}

func validateClassUpdate(c, old *storagev1.StorageClass) field.ErrorList {
	root := check.Update(&c.ObjectMeta, &old.ObjectMeta, validateClass(c)...)
	root.Child("parameters").ForbiddenIf(!maps.Equal(c.Parameters, old.Parameters), fixed)
	root.Child("provisioner").ForbiddenIf(c.Provisioner != old.Provisioner, fixed)
	root.Child("reclaimPolicy").ForbiddenIf(!ptr.Equal(c.ReclaimPolicy, old.ReclaimPolicy), fixed)
	root.Child("volumeBindingMode").Immutable(c.VolumeBindingMode, old.VolumeBindingMode)
	return root.Faults()
}

const fixed = "may not be changed; make another class"

func warnClass(c *storagev1.StorageClass) []string {
	root := check.Object()
	root.Child("allowVolumeExpansion").Ignored(ptr.Deref(c.AllowVolumeExpansion, false), "a claim cannot grow")
	root.Child("provisioner").Ignored(strings.HasPrefix(c.Provisioner, "kubernetes.io/") && c.Provisioner != NoProvisioner,
		"no volume is made; name that storage's CSI driver")
	if c.Provisioner == core.LocalProvisioner {
		root.Child("parameters").Ignored(len(c.Parameters) > 0, core.LocalProvisioner+" takes none")
		root.Child("mountOptions").Ignored(len(c.MountOptions) > 0, "the directory is mounted as the host has it")
		root.Child("volumeBindingMode").Ignored(ptr.Deref(c.VolumeBindingMode, "") == storagev1.VolumeBindingImmediate,
			core.LocalProvisioner+" makes a volume only once a pod needs it")
	}
	return root.Warnings()
}

func classCells(c *storagev1.StorageClass, now time.Time) []any {
	name := c.Name
	if IsDefault(c) {
		name += " (default)"
	}
	return []any{
		name, c.Provisioner, string(ptr.Deref(c.ReclaimPolicy, "")), string(ptr.Deref(c.VolumeBindingMode, "")),
		ptr.Deref(c.AllowVolumeExpansion, false), table.AgeOf(c, now),
	}
}
