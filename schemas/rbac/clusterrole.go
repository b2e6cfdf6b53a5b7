package rbac

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"wake/schemas/kind"
)

// ClusterRoles is the ClusterRole kind.
var ClusterRoles = kind.Define[rbacv1.ClusterRoleList](kind.Definition[*rbacv1.ClusterRole]{
	Names: kind.Names{
		GVK: rbacv1.SchemeGroupVersion.WithKind("ClusterRole"), Plural: "clusterroles",
	},
	Traits: kind.Traits{CreateOnUpdate: true},
})
