package check

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Namespaced begins the inspection of an object that lives in a namespace with its metadata.
func Namespaced(meta *metav1.ObjectMeta, name apivalidation.ValidateNameFunc) Field {
	return metadata(meta, true, name)
}

// ClusterWide begins the inspection of an object that has no namespace with its metadata.
func ClusterWide(meta *metav1.ObjectMeta, name apivalidation.ValidateNameFunc) Field {
	return metadata(meta, false, name)
}

func metadata(meta *metav1.ObjectMeta, namespaced bool, name apivalidation.ValidateNameFunc) Field {
	root := Object()
	f := root.Child("metadata")
	for _, fault := range apivalidation.ValidateObjectMeta(meta, namespaced, name, f.path) {
		f.Add(withoutOwnerIndex(fault))
	}
	for i, finalizer := range meta.Finalizers {
		f.Child("finalizers").Index(i).Is(finalizer, Finalizer)
	}
	return root
}

// withoutOwnerIndex reports a fault in an owner reference as Kubernetes 1.34 does; the library is newer.
func withoutOwnerIndex(fault *field.Error) *field.Error {
	list, item, indexed := strings.Cut(fault.Field, "[")
	if _, name, found := strings.Cut(item, "]."); indexed && found && list == "metadata.ownerReferences" {
		fault.Field, fault.Type = list+"."+name, field.ErrorTypeInvalid
	}
	return fault
}

// AnySegment is the loosest rule for names: whatever can stand in a URL's path, such as system:node.
func AnySegment(name string, _ bool) []string { return content.IsPathSegmentName(name) }

// Update begins the inspection of a changed object with what may not change in its metadata,
// and with the faults that it would have as a new one.
func Update(meta, old *metav1.ObjectMeta, faults ...*field.Error) Field {
	root := Object()
	root.Add(faults...)
	root.Add(apivalidation.ValidateObjectMetaUpdate(meta, old, field.NewPath("metadata"))...)
	return root
}

// Finalizer is the format of a finalizer's name: only the standard ones go without a domain.
func Finalizer(name string) []string {
	standard := []string{string(corev1.FinalizerKubernetes), metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}
	if strings.Contains(name, "/") || slices.Contains(standard, name) {
		return nil
	}
	return []string{"is not a standard finalizer, so it needs a domain, as in example.com/cleanup"}
}

// Labels checks a map of labels, or a selector that is written as one.
func (f Field) Labels(labels map[string]string) {
	f.Add(metavalidation.ValidateLabels(labels, f.path)...)
}

// Annotations checks a map of annotations.
func (f Field) Annotations(annotations map[string]string) {
	f.Add(apivalidation.ValidateAnnotations(annotations, f.path)...)
}

// Selector checks a label selector, if there is one.
func (f Field) Selector(selector *metav1.LabelSelector) {
	f.Add(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, f.path)...)
}

// IP checks an address, and returns whether it is one. Leading zeros pass, as they do in Kubernetes.
func (f Field) IP(value string) bool {
	faults := validation.IsValidIPForLegacyField(f.path, value, false, nil)
	f.Add(faults...)
	return len(faults) == 0
}

// CIDR checks a range of addresses, and returns whether it is one.
func (f Field) CIDR(value string) bool {
	faults := validation.IsValidCIDRForLegacyField(f.path, value, false, nil)
	f.Add(faults...)
	return len(faults) == 0
}
