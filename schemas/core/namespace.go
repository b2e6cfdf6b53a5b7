package core

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// Namespaces is the Namespace kind.
var Namespaces = kind.Define[corev1.NamespaceList](kind.Definition[*corev1.Namespace]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("Namespace"), Plural: "namespaces",
		ShortNames: []string{"ns"},
	},
	Rules: kind.Rules[*corev1.Namespace]{
		Default:       defaultNamespace,
		PrepareCreate: prepareNamespace,
		PrepareUpdate: func(ns, old *corev1.Namespace) { ns.Spec, ns.Status = old.Spec, old.Status },
		PrepareStatus: func(ns, old *corev1.Namespace) { ns.Spec = old.Spec },
		Validate:      validateNamespace,
		ValidateUpdate: func(ns, old *corev1.Namespace) field.ErrorList {
			return check.Update(&ns.ObjectMeta, &old.ObjectMeta, validateNamespace(ns)...).Faults()
		},
		ValidateStatus: validateNamespaceStatus,
		Fields:         func(ns *corev1.Namespace) fields.Set { return fields.Set{"status.phase": string(ns.Status.Phase)} },
		Cells: func(ns *corev1.Namespace, now time.Time) []any {
			return []any{ns.Name, string(ns.Status.Phase), table.AgeOf(ns, now)}
		},
	},
	Columns: []table.Column{table.Name, table.Text("Status", "Whether the namespace is in use or being deleted."), table.Age},
})

func defaultNamespace(ns *corev1.Namespace) {
	ns.Status.Phase = cmp.Or(ns.Status.Phase, corev1.NamespaceActive)
	if ns.Name != "" {
		metav1.SetMetaDataLabel(&ns.ObjectMeta, corev1.LabelMetadataName, ns.Name)
	}
}

func prepareNamespace(ns *corev1.Namespace) {
	ns.Status = corev1.NamespaceStatus{}
	defaultNamespace(ns) // a generated name is known only now
	if !slices.Contains(ns.Spec.Finalizers, corev1.FinalizerKubernetes) {
		ns.Spec.Finalizers = append(ns.Spec.Finalizers, corev1.FinalizerKubernetes)
	}
}

func validateNamespace(ns *corev1.Namespace) field.ErrorList {
	root := check.ClusterWide(&ns.ObjectMeta, apivalidation.ValidateNamespaceName)
	for _, finalizer := range ns.Spec.Finalizers {
		f := root.Child("spec", "finalizers")
		f.Is(string(finalizer), validation.IsQualifiedName)
		f.Is(string(finalizer), check.Finalizer)
	}
	return root.Faults()
}

func validateNamespaceStatus(ns, old *corev1.Namespace) field.ErrorList {
	root := check.Update(&ns.ObjectMeta, &old.ObjectMeta)
	phase := root.Child("status", "Phase") // Kubernetes spells this path with a capital
	if ns.DeletionTimestamp == nil && ns.Status.Phase != corev1.NamespaceActive {
		phase.Invalid(ns.Status.Phase, "must be Active until the namespace is deleted")
	}
	if ns.DeletionTimestamp != nil && ns.Status.Phase != corev1.NamespaceTerminating {
		phase.Invalid(ns.Status.Phase, "must be Terminating once the namespace is deleted")
	}
	return root.Faults()
}
