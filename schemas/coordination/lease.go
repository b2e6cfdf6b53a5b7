package coordination

import (
	coordinationv1 "k8s.io/api/coordination/v1"

	"wake/schemas/kind"
)

// Leases is the Lease kind.
var Leases = kind.Define[coordinationv1.LeaseList](kind.Definition[*coordinationv1.Lease]{
	Names: kind.Names{
		GVK: coordinationv1.SchemeGroupVersion.WithKind("Lease"), Plural: "leases", Namespaced: true,
	},
	Traits: kind.Traits{CreateOnUpdate: true, RequireVersion: true},
})
