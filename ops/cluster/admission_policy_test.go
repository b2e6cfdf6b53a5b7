package cluster_test

import (
	"fmt"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"
)

// enact makes a policy on the creation of a resource, and its binding, from the further fields of their specs.
func enact(t *testing.T, by kubernetes.Interface, name, resource, policySpec, bindingSpec string) error {
	policy, binding := registration.ValidatingAdmissionPolicy{ObjectMeta: named(name)}, registration.ValidatingAdmissionPolicyBinding{ObjectMeta: named(name)}
	get(0, yaml.UnmarshalStrict(fmt.Appendf(nil,
		`{matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [%s]}]}, %s}`, resource, policySpec), &policy.Spec))
	get(0, yaml.UnmarshalStrict(fmt.Appendf(nil, "{policyName: %s, %s}", name, bindingSpec), &binding.Spec))
	if _, err := by.AdmissionregistrationV1().ValidatingAdmissionPolicies().Create(t.Context(), &policy, metav1.CreateOptions{}); err != nil {
		return err
	}
	return errorOf(by.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Create(t.Context(), &binding, metav1.CreateOptions{}))
}

func TestAPolicyJudgesByItsParametersAsTheyAreNow(t *testing.T) {
	s, ctx := up(t), t.Context()
	get(0, enact(t, s, "small", "configmaps",
		`paramKind: {apiVersion: v1, kind: Secret}, variables: [{name: most, expression: int(params.metadata.annotations.most)}],
    validations: [{expression: size(object.data) <= variables.most, messageExpression: "'at most ' + string(variables.most)"}]`,
		`validationActions: [Deny], paramRef: {selector: {matchLabels: {for: small}}, parameterNotFoundAction: Deny}`))
	two := map[string]string{"a": "", "b": ""}
	wantError(t, s.tryConfigMap("two", two), "no params found")

	limit := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "limit", Labels: map[string]string{"for": "small"}, Annotations: map[string]string{"most": "1"}}}
	get(s.CoreV1().Secrets("default").Create(ctx, limit, metav1.CreateOptions{}))
	wantError(t, s.tryConfigMap("two", two), "ValidatingAdmissionPolicy 'small' with binding 'small' denied request: at most 1")
	limit.Annotations["most"] = "2"
	get(s.CoreV1().Secrets("default").Update(ctx, limit, metav1.UpdateOptions{}))
	get(0, s.tryConfigMap("two", two))

	get(s.AdmissionregistrationV1().ValidatingAdmissionPolicies().Patch(ctx, "small", types.MergePatchType,
		[]byte(`{"spec": {"validations": [{"expression": "namespaceObject.metadata.name != 'default'", "message": "not here"}]}}`), metav1.PatchOptions{}))
	wantError(t, s.tryConfigMap("again", two), "not here")
}

func TestAPolicyThatOnlyAuditsLeavesItsFindingInTheEvent(t *testing.T) {
	s := up(t)
	get(0, enact(t, s, "watch", "configmaps",
		`validations: [{expression: "false", message: noted}], auditAnnotations: [{key: name, valueExpression: string(object.metadata.name)}]`,
		`validationActions: [Audit]`))
	get(0, s.tryConfigMap("seen", nil))
	mentions(t, s.admissionOf("configmaps/default/seen"), `"watch/name":"seen"`, `validation_failure":"[{\"message\":\"noted\"`)
}

func TestWhyNamesThePolicyThatRefusesAPodThoughItExemptsAdministrators(t *testing.T) {
	s := upWithNode(t)
	get(0, enact(t, s, "owned", "pods",
		`matchConditions: [{name: users, expression: "!authorizer.group('').resource('nodes').check('delete').allowed()"}],
    validations: [{expression: "'owner' in object.metadata.labels", message: name an owner}]`, `validationActions: [Deny]`))
	s.launch("web", 2)
	s.wantWhy("", "deployment/web", "ValidatingAdmissionPolicy 'owned' with binding 'owned' denied request: name an owner", "change what the policy objects to")
	s.Until("the policy's type check", func() bool {
		return get(s.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(t.Context(), "owned", metav1.GetOptions{})).Status.TypeChecking != nil
	})
	s.wantNoDecisionToDiffer()
}

func TestAPolicysAuthorMustBeAbleToReadItsParameters(t *testing.T) {
	s, ctx := up(t), t.Context()
	get(s.RbacV1().ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named("author"), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{registration.GroupName}, Resources: []string{"*"}, Verbs: []string{"create"}},
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}},
	}}, metav1.CreateOptions{}))
	get(s.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named("author"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "author"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "ada"}},
	}, metav1.CreateOptions{}))
	ada := get(kubernetes.NewForConfig(get(s.Flags("ada", "").ToRESTConfig())))
	const rule, bound = `validations: [{expression: "true"}]`, "validationActions: [Deny], paramRef: {name: a, parameterNotFoundAction: Allow}"
	get(0, enact(t, ada, "maps", "pods", "paramKind: {apiVersion: v1, kind: ConfigMap}, "+rule, bound))
	wantError(t, enact(t, ada, "secrets", "pods", "paramKind: {apiVersion: v1, kind: Secret}, "+rule, bound), "spec.paramKind: Forbidden")
	wantError(t, enact(t, ada, "undecided", "pods", rule, bound), "spec.paramRef: Forbidden")
}
