package core

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"wake/schemas/check"
	"wake/schemas/kind"
	"wake/schemas/table"
)

// ServiceAccounts is the ServiceAccount kind.
var ServiceAccounts = kind.Define[corev1.ServiceAccountList](kind.Definition[*corev1.ServiceAccount]{
	Names: kind.Names{
		GVK: corev1.SchemeGroupVersion.WithKind("ServiceAccount"), Plural: "serviceaccounts", Namespaced: true,
		ShortNames: []string{"sa"},
	},
	Rules: kind.Rules[*corev1.ServiceAccount]{
		PrepareCreate: keepSecretNames,
		PrepareUpdate: func(sa, _ *corev1.ServiceAccount) { keepSecretNames(sa) },
		Validate:      validateServiceAccount,
		ValidateUpdate: func(sa, old *corev1.ServiceAccount) field.ErrorList {
			return check.Update(&sa.ObjectMeta, &old.ObjectMeta, validateServiceAccount(sa)...).Faults()
		},
		Warn: warnServiceAccount,
		Cells: func(sa *corev1.ServiceAccount, now time.Time) []any {
			return []any{sa.Name, int64(len(sa.Secrets)), table.AgeOf(sa, now)}
		},
	},
	Columns: []table.Column{table.Name, table.Text("Secrets", "How many Secrets the account lists."), table.Age},
})

// keepSecretNames reduces each reference to a name, since an account's Secrets are in its own namespace.
func keepSecretNames(sa *corev1.ServiceAccount) {
	for i, ref := range sa.Secrets {
		sa.Secrets[i] = corev1.ObjectReference{Name: ref.Name}
	}
}

func validateServiceAccount(sa *corev1.ServiceAccount) field.ErrorList {
	return check.Namespaced(&sa.ObjectMeta, apivalidation.ValidateServiceAccountName).Faults()
}

func warnServiceAccount(sa *corev1.ServiceAccount) []string {
	const enforce = "kubernetes.io/enforce-mountable-secrets"
	root := check.Object()
	root.Child("metadata", "annotations").Key(enforce).Ignored(sa.Annotations[enforce] == "true",
		"the account's pods may mount any Secret of their namespace")
	return root.Warnings()
}
