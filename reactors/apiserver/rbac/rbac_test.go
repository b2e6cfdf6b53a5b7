package rbac_test

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"wake/projections/view"
	"wake/reactors/apiserver/rbac"
	"wake/reactors/loop/looptest"
	kinds "wake/schemas/rbac"
)

func rule(verb, group, resource string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names}
}

// policy binds one ClusterRole to the group ops everywhere, and to ann and the account robot in the namespace shop.
func policy(t *testing.T) *rbac.Policy {
	w := looptest.New(t)
	ref := rbacv1.RoleRef{Kind: "ClusterRole", Name: "operator"}
	w.Put(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: ref.Name}, Rules: []rbacv1.PolicyRule{
		rule("get", "", "pods"), rule("*", "", "configmaps", "mine"), rule("patch", "*", "*/scale"),
		{Verbs: []string{"get"}, NonResourceURLs: []string{"/openapi/*"}},
	}})
	w.Put(&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "ops"}, RoleRef: ref, Subjects: []rbacv1.Subject{{Kind: "Group", Name: "ops"}}})
	w.Put(&rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "staff"}, RoleRef: ref,
		Subjects: []rbacv1.Subject{{Kind: "User", Name: "ann"}, {Kind: "ServiceAccount", Name: "robot"}}})
	w.Put(&rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "dangling"},
		RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "absent"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "bob"}}})
	return rbac.New(func() *view.View { return w.View })
}

func TestAuthorize(t *testing.T) {
	p := policy(t)
	ann, ops := &user.DefaultInfo{Name: "ann"}, &user.DefaultInfo{Name: "eve", Groups: []string{"ops"}}
	for _, c := range []struct {
		who                                     *user.DefaultInfo
		verb, namespace, target, name, mentions string
		allowed                                 bool
	}{
		{who: ann, verb: "get", namespace: "shop", target: "pods", allowed: true, mentions: `RoleBinding "staff"`},
		{who: ann, verb: "get", namespace: "other", target: "pods"},
		{who: ann, verb: "get", target: "pods"},
		{who: ann, verb: "list", namespace: "shop", target: "pods"},
		{who: ann, verb: "get", namespace: "shop", target: "pods/log"},
		{who: ann, verb: "delete", namespace: "shop", target: "configmaps", name: "mine", allowed: true},
		{who: ann, verb: "list", namespace: "shop", target: "configmaps"},
		{who: ann, verb: "patch", namespace: "shop", target: "deployments/scale", allowed: true},
		{who: ann, verb: "patch", namespace: "shop", target: "deployments"},
		{who: ann, verb: "get", target: "/openapi/v2"},
		{who: ann, verb: "get", target: "/readyz", allowed: true},
		{who: ops, verb: "get", target: "pods", allowed: true},
		{who: ops, verb: "get", target: "/openapi/v2", allowed: true},
		{who: ops, verb: "get", target: "/apis"},
		{who: &user.DefaultInfo{Name: "ops"}, verb: "get", target: "pods"},
		{who: &user.DefaultInfo{Name: "system:serviceaccount:shop:robot"}, verb: "get", namespace: "shop", target: "pods", allowed: true},
		{who: &user.DefaultInfo{Name: "system:serviceaccount:other:robot"}, verb: "get", namespace: "shop", target: "pods"},
		{who: &user.DefaultInfo{Name: "bob"}, verb: "get", namespace: "shop", target: "pods", mentions: `Role "absent"`},
		{who: &user.DefaultInfo{Groups: []string{"system:masters"}}, verb: "delete", target: "nodes", allowed: true},
	} {
		resource, subresource, _ := strings.Cut(c.target, "/")
		decision, reason, err := p.Authorize(t.Context(), authorizer.AttributesRecord{
			User: c.who, Verb: c.verb, Namespace: c.namespace, Name: c.name, Path: c.target,
			ResourceRequest: resource != "", Resource: resource, Subresource: subresource,
		})
		if err != nil || (decision == authorizer.DecisionAllow) != c.allowed || !strings.Contains(reason, c.mentions) {
			t.Errorf("%s %s %s in %q: got %v, %q, %v", c.who.Name, c.verb, c.target, c.namespace, decision, reason, err)
		}
	}
}

func TestEscalationOfClusterRoles(t *testing.T) {
	role := func(rules ...rbacv1.PolicyRule) *rbacv1.ClusterRole { return &rbacv1.ClusterRole{Rules: rules} }
	aggregated := &rbacv1.ClusterRole{AggregationRule: &rbacv1.AggregationRule{}}
	finalized := role(rule("*", "*", "*"))
	finalized.Finalizers = []string{"orphan"}
	many := strings.Split(strings.Repeat("get ", 100), " ")
	for name, c := range map[string]struct {
		obj, old runtime.Object
		allowed  bool
	}{
		"a right that is held":      {obj: role(rule("get", "", "pods", "web")), allowed: true},
		"a wildcard over one":       {obj: role(rule("*", "", "pods"))},
		"a name left out":           {obj: role(rule("get", "", "configmaps"))},
		"starting to aggregate":     {obj: aggregated},
		"ceasing to aggregate":      {obj: role(), old: aggregated},
		"only a finalizer":          {obj: finalized, old: role(rule("*", "*", "*")), allowed: true},
		"a rule too large to check": {obj: role(rbacv1.PolicyRule{Verbs: many, APIGroups: many, Resources: many})},
	} {
		attributes := admission.NewAttributesRecord(c.obj, c.old, kinds.ClusterRoles.GVK, "", "new", kinds.ClusterRoles.GVR(), "",
			admission.Update, nil, false, &user.DefaultInfo{Name: "eve", Groups: []string{"ops"}})
		if err := policy(t).Escalation().Validate(t.Context(), attributes, nil); (err == nil) != c.allowed || err != nil && !apierrors.IsForbidden(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
