package rbac

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"wake/schemas/kind"
)

// ClusterRoleBindings is the ClusterRoleBinding kind.
var ClusterRoleBindings = kind.Define[rbacv1.ClusterRoleBindingList](kind.Definition[*rbacv1.ClusterRoleBinding]{
	Names: kind.Names{
		GVK: rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"), Plural: "clusterrolebindings",
	},
	Traits: kind.Traits{CreateOnUpdate: true},
})
