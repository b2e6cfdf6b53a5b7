package bootstrap_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/reactors/bootstrap"
	"wake/reactors/loop/looptest"
	"wake/schemas/event"
	"wake/schemas/rbac"
)

const toView = "rbac.authorization.k8s.io/aggregate-to-view"

func rule(resource string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{"get"}, APIGroups: []string{"example.com"}, Resources: []string{resource}}
}

func labelled(name, label string, rules ...rbacv1.PolicyRule) *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{label: "true"}}, Rules: rules}
}

func TestAPartReachesEveryRoleAboveItAndIsBlamed(t *testing.T) {
	for name, withdraw := range map[string]func(*looptest.World) event.Seq{
		"deleted":    removed(rbac.ClusterRoles, "widgets"),
		"unlabelled": edited(rbac.ClusterRoles, "widgets", func(r *rbacv1.ClusterRole) { r.Labels = nil }),
		"emptied":    edited(rbac.ClusterRoles, "widgets", func(r *rbacv1.ClusterRole) { r.Rules = nil }),
	} {
		t.Run(name, func(t *testing.T) {
			w := booted(t)
			expect := func(cause event.Seq, granted bool) {
				t.Helper()
				bystander := w.Put(labelled("bystander-"+cause.String(), "other", rule("gadgets")))
				w.Settle()
				for _, role := range []string{"view", "edit", "admin"} {
					if may(w, role, "get", "example.com", "widgets") != granted {
						t.Errorf("%s may get widgets: %t", role, !granted)
					}
				}
				for _, ev := range w.Since(bystander) {
					if ev.Cause != cause {
						t.Errorf("%s is caused by %d (%s), want %d", ev.Subject, ev.Cause, ev.Data.Reason, cause)
					}
				}
			}
			expect(w.Put(labelled("widgets", toView, rule("widgets"))), true)
			expect(withdraw(w), false)
		})
	}
}

func TestRolesThatSelectEachOtherLoseAWithdrawnRule(t *testing.T) {
	w := looptest.New(t, bootstrap.Aggregation())
	for _, name := range []string{"a", "b"} {
		role := labelled(name, "ring")
		role.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: role.Labels}}}
		w.Put(role)
	}
	w.Put(labelled("one", "ring", rule("widgets"), rule("gadgets")))
	w.Put(labelled("two", "ring", rule("gadgets")))
	w.Settle()
	if got := get(w, rbac.ClusterRoles, "a").Rules; len(got) != 2 {
		t.Errorf("a has %v, want each rule once", got)
	}
	w.Delete(labelled("one", "ring"))
	w.Settle()
	if may(w, "a", "get", "example.com", "widgets") || !may(w, "b", "get", "example.com", "gadgets") {
		t.Errorf("a has %v, want only gadgets", get(w, rbac.ClusterRoles, "a").Rules)
	}
}
