// Package apiextensions defines the CustomResourceDefinition kind, and the kinds of the custom objects on the log.
package apiextensions

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/kind"
	"wake/schemas/table"
)

// Definition is a CustomResourceDefinition. Its name is also the resource in its objects' subjects.
type Definition = apiextensionsv1.CustomResourceDefinition

// Condition is one of a definition's conditions.
type Condition = apiextensionsv1.CustomResourceDefinitionCondition

// CleanupFinalizer holds a deleted definition until its objects have gone.
const CleanupFinalizer = apiextensionsv1.CustomResourceCleanupFinalizer

// CustomResourceDefinitions is the CustomResourceDefinition kind. A view holds them without their schemas.
var CustomResourceDefinitions = kind.Define[apiextensionsv1.CustomResourceDefinitionList](kind.Definition[*Definition]{
	Names: kind.Names{
		GVK: apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), Plural: "customresourcedefinitions",
		ShortNames: []string{"crd", "crds"}, Categories: []string{"api-extensions"},
	},
	Traits: kind.Traits{RequireVersion: true},
	Rules: kind.Rules[*Definition]{
		Default: apiextensionsv1.SetObjectDefaults_CustomResourceDefinition,
		PrepareCreate: func(d *Definition) {
			d.Status, d.Generation = apiextensionsv1.CustomResourceDefinitionStatus{}, 1
			noteStoredVersion(d)
		},
		PrepareUpdate: func(d, old *Definition) {
			if d.Status = *old.Status.DeepCopy(); !equality.Semantic.DeepEqual(d.Spec, old.Spec) {
				d.Generation = old.Generation + 1
			}
			noteStoredVersion(d)
		},
		PrepareStatus: func(d, old *Definition) {
			d.Spec = old.Spec
			metav1.ResetObjectMetaForStatus(d, old)
		},
		Validate:       validate,
		ValidateUpdate: validateUpdate,
		ValidateStatus: validateStatus,
		Warn:           warn,
		Cells: func(d *Definition, _ time.Time) []any {
			return []any{d.Name, d.CreationTimestamp.UTC().Format(time.RFC3339)}
		},
		Claims:  claims,
		Facets:  func(d *Definition) kind.Facets { return kind.Facets{Spec: d.Generation, Ready: Established(d)} },
		Indexes: func(d *Definition) []string { return []string{d.Spec.Group} },
		Trim:    DropSchemas,
	},
	Columns: []table.Column{table.Name, {Name: "Created At", Type: "date", Description: "When the object was created."}},
})

func noteStoredVersion(d *Definition) {
	if version := StorageVersion(d); version != "" && !slices.Contains(d.Status.StoredVersions, version) {
		d.Status.StoredVersions = append(d.Status.StoredVersions, version)
	}
}

// StorageVersion is the version in which a definition's objects are written. Only an invalid definition has none.
func StorageVersion(d *Definition) string {
	for _, v := range d.Spec.Versions {
		if v.Storage {
			return v.Name
		}
	}
	return ""
}

// Established reports whether a definition's objects are served.
func Established(d *Definition) bool {
	return d.Status.AcceptedNames.Kind == d.Spec.Names.Kind && apihelpers.IsCRDConditionTrue(d, apiextensionsv1.Established)
}

// DropSchemas removes what makes up nearly all of a definition's size.
func DropSchemas(d *Definition) {
	for i := range d.Spec.Versions {
		d.Spec.Versions[i].Schema = nil
	}
	delete(d.Annotations, corev1.LastAppliedConfigAnnotation)
}

// SetCondition adds or replaces a condition. Its time is now, unless its status is as it was.
func SetCondition(d *Definition, c Condition, now time.Time) {
	c.LastTransitionTime = metav1.NewTime(now).Rfc3339Copy()
	old := apihelpers.FindCRDCondition(d, c.Type)
	if old == nil {
		d.Status.Conditions = append(d.Status.Conditions, c)
		return
	}
	if old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	*old = c
}

// Terminate begins a definition's deletion.
func Terminate(d *Definition, now time.Time) {
	d.DeletionTimestamp = new(metav1.NewTime(now))
	if !slices.Contains(d.Finalizers, CleanupFinalizer) {
		d.Finalizers = append(d.Finalizers, CleanupFinalizer)
	}
	SetCondition(d, Condition{
		Type: apiextensionsv1.Terminating, Status: apiextensionsv1.ConditionTrue,
		Reason: "InstanceDeletionPending", Message: "it goes once its objects have been deleted",
	}, now)
}
