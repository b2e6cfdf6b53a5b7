package apiserver_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"

	"wake/schemas/event"
)

func TestOnlyTheClustersOwnCredentialsCount(t *testing.T) {
	c := start(t)
	c.send(c.anonymous(), "GET "+configMaps, "").is(t, http.StatusForbidden, "system:anonymous")
	c.send(c.anonymous(), "GET /apis", "").is(t, http.StatusForbidden)
	c.send(c.bearing("made-up"), "GET /version", "").is(t, http.StatusUnauthorized)
	c.send(c.certified(newAuthority(t), "ada", "system:masters"), "GET "+configMaps, "").is(t, http.StatusUnauthorized)
	c.send(c.certified(c.ca, "bob"), "GET "+configMaps, "").is(t, http.StatusForbidden, `User \"bob\" cannot list`)
}

func TestATokenWorksWhileAllThatItIsBoundToExists(t *testing.T) {
	c := start(t)
	ctx, accounts := t.Context(), c.CoreV1().ServiceAccounts(ns)
	must(accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("robot")}, create))(t)
	c.grant("system:serviceaccount:shop:robot", rule("list", "", "configmaps"))
	issue := func(spec authenticationv1.TokenRequestSpec) string {
		return must(accounts.CreateToken(ctx, "robot", &authenticationv1.TokenRequest{Spec: spec}, create))(t).Status.Token
	}
	try := func(token string) reply { return c.send(c.bearing(token), "GET "+configMaps, "") }

	pod := newPod("web", "")
	pod.Spec.ServiceAccountName = "robot"
	pod = must(c.CoreV1().Pods(ns).Create(ctx, pod, create))(t)
	plain, bound := issue(authenticationv1.TokenRequestSpec{}), must(c.server.PodToken(ctx, pod, authenticationv1.TokenRequestSpec{}))(t).Token
	try(bound).is(t, http.StatusOK)
	check(t, c.CoreV1().Pods(ns).Delete(ctx, "web", remove))
	try(bound).is(t, http.StatusUnauthorized)

	vault := issue(authenticationv1.TokenRequestSpec{Audiences: []string{"vault"}})
	try(vault).is(t, http.StatusUnauthorized)
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: vault, Audiences: []string{"vault"}}}
	equal(t, "the reviewed user", must(c.AuthenticationV1().TokenReviews().Create(ctx, review, create))(t).Status.User.Username, "system:serviceaccount:shop:robot")

	try(plain).is(t, http.StatusOK)
	check(t, accounts.Delete(ctx, "robot", remove))
	must(accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("robot")}, create))(t)
	try(plain).is(t, http.StatusUnauthorized)
}

func TestAWriteRecordsWhoMadeItAndHow(t *testing.T) {
	c := start(t)
	c.grant("bob", rule("create", "", "configmaps"))
	c.send(c.admin, "POST "+configMaps+"?fieldManager=deployer", `{"metadata":{"name":"a"}}`,
		"Impersonate-User", "bob", "User-Agent", strings.Repeat("x", 999), "Kubectl-Command", "kubectl\tapply", "X-Forwarded-For", "192.0.2.1",
	).is(t, http.StatusCreated)

	last := c.lastEvent()
	record := *last.Data.Request
	equal(t, "the actor", last.Actor, "bob")
	equal(t, "the address is the peer's", strings.HasPrefix(record.Address, "127.0.0.1:"), true)
	equal(t, "the request", record, event.Request{
		Verb: "create", Address: record.Address, Impersonator: "ada",
		Hints: event.Hints{UserAgent: strings.Repeat("x", 128), Command: "kubectlapply", FieldManager: "deployer"},
	})

	c.send(c.certified(c.ca, "bob"), "POST "+configMaps, `{"metadata":{"name":"b"}}`).is(t, http.StatusCreated)
	equal(t, "the impersonator of a plain request", c.lastEvent().Data.Request.Impersonator, "")
	c.send(c.certified(c.ca, "bob"), "GET "+configMaps, "", "Impersonate-User", "ada").is(t, http.StatusForbidden, "cannot impersonate")
}

func TestNobodyGrantsMoreThanTheyHold(t *testing.T) {
	c := start(t)
	ctx, rbac := t.Context(), c.client(c.certified(c.ca, "lead")).RbacV1()
	secrets := []rbacv1.PolicyRule{rule("get", "", "secrets")}
	role := func(name string, rules ...rbacv1.PolicyRule) error {
		return failure(rbac.Roles(ns).Create(ctx, &rbacv1.Role{ObjectMeta: named(name), Rules: rules}, create))
	}
	bind := func(name string) error {
		return failure(rbac.RoleBindings(ns).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: named(name), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}}, create))
	}
	c.grant("lead", rule("create", rbacv1.GroupName, "*"), rule("get", "", "configmaps"))
	must(c.RbacV1().Roles(ns).Create(ctx, &rbacv1.Role{ObjectMeta: named("secrets"), Rules: secrets}, create))(t)

	check(t, role("junior", rule("get", "", "configmaps", "one")))
	check(t, bind("junior"))
	refused(t, role("wider", secrets...), metav1.StatusReasonForbidden, `not currently held: get secrets in API group ""`)
	refused(t, bind("secrets"), metav1.StatusReasonForbidden, "not currently held")
	refused(t, bind("absent"), metav1.StatusReasonNotFound, "absent")

	c.grant("lead", rule("bind", rbacv1.GroupName, "roles", "secrets"))
	check(t, bind("secrets"))
	c.grant("lead", rule("escalate", rbacv1.GroupName, "roles"))
	check(t, role("wider", secrets...))
}

func TestReviewsTellAUserAboutThemselves(t *testing.T) {
	c := start(t)
	ctx := t.Context()
	must(c.RbacV1().ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named("review"), Rules: []rbacv1.PolicyRule{
		rule("create", authenticationv1.GroupName, "selfsubjectreviews"), rule("create", authorizationv1.GroupName, "*"),
	}}, create))(t)
	must(c.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named("review"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "review"}, Subjects: []rbacv1.Subject{{Kind: "Group", Name: "ops"}},
	}, create))(t)
	c.grant("bob", rule("get", "", "pods/log"))
	bob := c.client(c.certified(c.ca, "bob", "ops"))

	me := must(bob.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, create))(t).Status.UserInfo
	equal(t, "who bob is", fmt.Sprint(me.Username, me.Groups), "bob[ops system:authenticated]")
	for subresource, want := range map[string]bool{"log": true, "exec": false} {
		asked := &authorizationv1.ResourceAttributes{Namespace: ns, Verb: "get", Resource: "pods", Subresource: subresource}
		self := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: asked}}
		equal(t, subresource, must(bob.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, self, create))(t).Status.Allowed, want)
		other := &authorizationv1.LocalSubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: "bob", ResourceAttributes: asked}}
		equal(t, subresource, must(c.AuthorizationV1().LocalSubjectAccessReviews(ns).Create(ctx, other, create))(t).Status.Allowed, want)
	}
	rules := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: ns}}
	equal(t, "bob's rules", len(must(bob.AuthorizationV1().SelfSubjectRulesReviews().Create(ctx, rules, create))(t).Status.ResourceRules), 3)
}

func TestOwnRoutesSeeTheUserAndMayPanic(t *testing.T) {
	c := start(t)
	c.server.Handle("/wake/size", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, _ := request.UserFrom(r.Context())
		size, err := io.Copy(io.Discard, r.Body)
		if _, err := fmt.Fprint(w, who.GetName(), " ", size, err); err != nil {
			t.Error(err)
		}
	}))
	c.server.Handle("/wake/bug", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("a bug") }))
	bob := rest.CopyConfig(c.admin)
	bob.Impersonate.UserName = "bob"
	c.send(bob, "GET /wake/bug", "").is(t, http.StatusInternalServerError, "a bug in Wake")
	c.send(bob, "POST /wake/size", strings.Repeat(" ", 4<<20)).is(t, http.StatusOK, "bob 4194304")
}
