// Package coordination defines the kind of the coordination.k8s.io API group.
package coordination

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// Leases is the Lease kind.
var Leases = kind.Define[coordinationv1.LeaseList](kind.Definition[*coordinationv1.Lease]{
	Names: kind.Names{
		GVK: coordinationv1.SchemeGroupVersion.WithKind("Lease"), Plural: "leases", Namespaced: true,
	},
	Traits: kind.Traits{CreateOnUpdate: true, RequireVersion: true},
	Rules: kind.Rules[*coordinationv1.Lease]{
		Validate: validateLease,
		ValidateUpdate: func(l, old *coordinationv1.Lease) field.ErrorList {
			return check.Update(&l.ObjectMeta, &old.ObjectMeta, validateLease(l)...).Faults()
		},
		Warn: warnLease,
		Cells: func(l *coordinationv1.Lease, now time.Time) []any {
			return []any{l.Name, ptr.Deref(l.Spec.HolderIdentity, ""), table.AgeOf(l, now)}
		},
	},
	Columns: []table.Column{table.Name, table.Text("Holder", "Who holds the lease."), table.Age},
})

func validateLease(l *coordinationv1.Lease) field.ErrorList {
	root := check.Namespaced(&l.ObjectMeta, apivalidation.NameIsDNSSubdomain)
	check.Positive(root.Child("spec", "leaseDurationSeconds"), ptr.Deref(l.Spec.LeaseDurationSeconds, 1))
	check.NotNegative(root.Child("spec", "leaseTransitions"), ptr.Deref(l.Spec.LeaseTransitions, 0))
	return root.Faults()
}

func warnLease(l *coordinationv1.Lease) []string {
	const consequence = "clients elect their leader among themselves"
	spec := check.Object().Child("spec")
	spec.Child("strategy").Ignored(l.Spec.Strategy != nil, consequence)
	spec.Child("preferredHolder").Ignored(l.Spec.PreferredHolder != nil, consequence)
	return spec.Warnings()
}
