package rbac

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"wake/schemas/kind"
)

// Roles is the Role kind.
var Roles = kind.Define[rbacv1.RoleList](kind.Definition[*rbacv1.Role]{
	Names: kind.Names{
		GVK: rbacv1.SchemeGroupVersion.WithKind("Role"), Plural: "roles", Namespaced: true,
	},
	Traits: kind.Traits{CreateOnUpdate: true},
})
