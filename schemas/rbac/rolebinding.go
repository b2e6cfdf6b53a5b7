package rbac

import (
	"cmp"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// RoleBindings is the RoleBinding kind.
var RoleBindings = kind.Define[rbacv1.RoleBindingList](kind.Definition[*rbacv1.RoleBinding]{
	Names: kind.Names{
		GVK: rbacv1.SchemeGroupVersion.WithKind("RoleBinding"), Plural: "rolebindings", Namespaced: true,
	},
	Traits: kind.Traits{CreateOnUpdate: true},
	Rules: kind.Rules[*rbacv1.RoleBinding]{
		Default:  func(b *rbacv1.RoleBinding) { defaultBinding(&b.RoleRef, b.Subjects) },
		Validate: validateRoleBinding,
		ValidateUpdate: func(b, old *rbacv1.RoleBinding) field.ErrorList {
			return checkSameRole(check.Update(&b.ObjectMeta, &old.ObjectMeta, validateRoleBinding(b)...), b.RoleRef, old.RoleRef)
		},
		Cells: func(b *rbacv1.RoleBinding, now time.Time) []any { return bindingCells(b, b.RoleRef, b.Subjects, now) },
	},
	Columns: bindingColumns,
})

// ClusterRoleBindings is the ClusterRoleBinding kind.
var ClusterRoleBindings = kind.Define[rbacv1.ClusterRoleBindingList](kind.Definition[*rbacv1.ClusterRoleBinding]{
	Names: kind.Names{
		GVK: rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"), Plural: "clusterrolebindings",
	},
	Traits: kind.Traits{CreateOnUpdate: true},
	Rules: kind.Rules[*rbacv1.ClusterRoleBinding]{
		Default:  func(b *rbacv1.ClusterRoleBinding) { defaultBinding(&b.RoleRef, b.Subjects) },
		Validate: validateClusterRoleBinding,
		ValidateUpdate: func(b, old *rbacv1.ClusterRoleBinding) field.ErrorList {
			return checkSameRole(check.Update(&b.ObjectMeta, &old.ObjectMeta, validateClusterRoleBinding(b)...), b.RoleRef, old.RoleRef)
		},
		Cells: func(b *rbacv1.ClusterRoleBinding, now time.Time) []any {
			return bindingCells(b, b.RoleRef, b.Subjects, now)
		},
	},
	Columns: bindingColumns,
})

var bindingColumns = []table.Column{
	table.Name,
	table.Text("Role", "The role that is granted."),
	table.Age,
	table.Wide(table.Text("Users", "The users that have it.")),
	table.Wide(table.Text("Groups", "The groups that have it.")),
	table.Wide(table.Text("ServiceAccounts", "The service accounts that have it.")),
}

func bindingCells(binding metav1.Object, role rbacv1.RoleRef, subjects []rbacv1.Subject, now time.Time) []any {
	names := map[string][]string{}
	for _, s := range subjects {
		if s.Kind == rbacv1.ServiceAccountKind {
			s.Name = s.Namespace + "/" + s.Name
		}
		names[s.Kind] = append(names[s.Kind], s.Name)
	}
	return []any{
		binding.GetName(), role.Kind + "/" + role.Name, table.AgeOf(binding, now), strings.Join(names[rbacv1.UserKind], ", "),
		strings.Join(names[rbacv1.GroupKind], ", "), strings.Join(names[rbacv1.ServiceAccountKind], ", "),
	}
}

func defaultBinding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	role.APIGroup = cmp.Or(role.APIGroup, rbacv1.GroupName)
	for i := range subjects {
		if s := &subjects[i]; s.Kind == rbacv1.UserKind || s.Kind == rbacv1.GroupKind {
			s.APIGroup = cmp.Or(s.APIGroup, rbacv1.GroupName)
		}
	}
}

func validateRoleBinding(b *rbacv1.RoleBinding) field.ErrorList {
	root := check.Namespaced(&b.ObjectMeta, check.AnySegment)
	checkRoleRef(root.Child("roleRef"), b.RoleRef, "Role", "ClusterRole")
	for i, s := range b.Subjects {
		checkSubject(root.Child("subjects").Index(i), s)
	}
	return root.Faults()
}

func validateClusterRoleBinding(b *rbacv1.ClusterRoleBinding) field.ErrorList {
	root := check.ClusterWide(&b.ObjectMeta, check.AnySegment)
	checkRoleRef(root.Child("roleRef"), b.RoleRef, "ClusterRole")
	for i, s := range b.Subjects {
		f := root.Child("subjects").Index(i)
		checkSubject(f, s)
		if s.Kind == rbacv1.ServiceAccountKind {
			f.Child("namespace").Need(s.Namespace)
		}
	}
	return root.Faults()
}

func checkRoleRef(f check.Field, role rbacv1.RoleRef, kinds ...string) {
	check.OneOf(f.Child("apiGroup"), role.APIGroup, rbacv1.GroupName)
	check.OneOf(f.Child("kind"), role.Kind, kinds...)
	f.Child("name").Must(role.Name, content.IsPathSegmentName)
}

func checkSubject(f check.Field, s rbacv1.Subject) {
	f.Child("name").Need(s.Name)
	switch {
	case !check.OneOf(f.Child("kind"), s.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind):
	case s.Kind == rbacv1.ServiceAccountKind:
		f.Child("name").May(s.Name, validation.IsDNS1123Subdomain)
		check.OneOf(f.Child("apiGroup"), s.APIGroup, "")
	default:
		check.OneOf(f.Child("apiGroup"), s.APIGroup, rbacv1.GroupName)
	}
}

// checkSameRole keeps a binding's subjects from gaining another role through an update.
func checkSameRole(root check.Field, role, old rbacv1.RoleRef) field.ErrorList {
	if role != old {
		root.Child("roleRef").Invalid(role, "cannot change roleRef")
	}
	return root.Faults()
}
