package rbac

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"wake/schemas/kind"
)

// RoleBindings is the RoleBinding kind.
var RoleBindings = kind.Define[rbacv1.RoleBindingList](kind.Definition[*rbacv1.RoleBinding]{
	Names: kind.Names{
		GVK: rbacv1.SchemeGroupVersion.WithKind("RoleBinding"), Plural: "rolebindings", Namespaced: true,
	},
	Traits: kind.Traits{CreateOnUpdate: true},
})
