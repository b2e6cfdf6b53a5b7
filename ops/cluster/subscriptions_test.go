package cluster_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/client"
	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
	"wake/schemas/report"
)

// publisher is a cluster with subscriptions.
type publisher struct{ *server }

func upPublisher(t *testing.T) publisher {
	s := clustertest.Up(t, func(o *cluster.Options) { o.NATSPort = strconv.Itoa(int(clustertest.FreePort(t))) })
	return publisher{&server{s, t}}
}

// subscribe asks as a user for events of the default namespace, by NATS if there is no webhook.
func (p publisher) subscribe(user, name, webhook string, types ...string) (*report.Subscribed, error) {
	return p.Client(user, "").Subscribe(p.t.Context(), report.SubscribeRequest{Name: name, Types: types, Webhook: webhook, NATS: webhook == ""}, false)
}

// until waits for something to hold of a subscription.
func (p publisher) until(name, what string, holds func(report.Subscription) bool) (found report.Subscription) {
	p.t.Helper()
	admin := p.Client("", "")
	p.Until(name+" "+what, func() bool {
		return slices.ContainsFunc(get(admin.Subscriptions(p.t.Context())), func(s report.Subscription) bool {
			found = s
			return s.Name == name && holds(s)
		})
	})
	return found
}

func (p publisher) untilFailing(name string, state report.SubscriptionState, message string) report.Subscription {
	p.t.Helper()
	return p.until(name, string(state)+": "+message, func(s report.Subscription) bool {
		return s.State == state && strings.Contains(s.LastError.Message, message)
	})
}

func (p publisher) untilDelivered(name string, count uint64) {
	p.t.Helper()
	p.until(name, fmt.Sprint("idle after ", count), func(s report.Subscription) bool {
		return s.Delivered == count && s.Lag == 0 && s.State == report.SubscriptionActive && s.LastError == nil
	})
}

func (p publisher) configMaps(names ...string) {
	for _, name := range names {
		get(p.CoreV1().ConfigMaps("default").Create(p.t.Context(), &corev1.ConfigMap{ObjectMeta: named(name)}, metav1.CreateOptions{}))
	}
}

// allow gives a user a verb on subscriptions, and returns the way to take it back.
func (p publisher) allow(user, verb string) (revoke func()) {
	name, ctx := named(user+"-"+verb), p.t.Context()
	get(p.RbacV1().ClusterRoles().Create(ctx, &rbacv1.ClusterRole{
		ObjectMeta: name, Rules: []rbacv1.PolicyRule{{Verbs: []string{verb}, APIGroups: []string{"wake"}, Resources: []string{"subscriptions"}}},
	}, metav1.CreateOptions{}))
	get(p.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
	}, metav1.CreateOptions{}))
	return func() { get(0, p.RbacV1().ClusterRoleBindings().Delete(ctx, name.Name, metav1.DeleteOptions{})) }
}

// bind gives a user a role in the default namespace, and returns the way to take it back.
func (p publisher) bind(user, role string) (revoke func()) {
	name, bindings := named(user+"-"+role), p.RbacV1().RoleBindings("default")
	get(bindings.Create(p.t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
	}, metav1.CreateOptions{}))
	return func() { get(0, bindings.Delete(p.t.Context(), name.Name, metav1.DeleteOptions{})) }
}

func (p publisher) refused(err error, want string) {
	p.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		p.t.Errorf("got %v, want %s", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestSubscribingTakesARightOfItsOwn(t *testing.T) {
	p, ctx, sink := upPublisher(t), t.Context(), newHookSink(t)
	p.bind("tenant", "cluster-admin")
	p.refused(errorOf(p.subscribe("tenant", "hook", sink.URL)), `cannot create resource "subscriptions.wake" at the cluster scope`)

	p.allow("vera", "create")
	p.refused(errorOf(p.subscribe("vera", "hers", sink.URL)), `cannot list any resource in the namespace "default"`)
	p.bind("vera", "view")
	p.refused(errorOf(p.subscribe("vera", "hers", sink.URL, "SecretCreated")), `cannot list resource "secrets"`)
	p.refused(errorOf(p.Client("vera", "").Subscribe(ctx, report.SubscribeRequest{Name: "hers", NATS: true}, true)), "cannot list any resource at the cluster scope")
	get(p.subscribe("vera", "hers", sink.URL))
	get(p.subscribe("", "his", sink.URL))

	sees := func(user, want string) {
		t.Helper()
		var names []string
		for _, s := range get(p.Client(user, "").Subscriptions(ctx)) {
			names = append(names, s.Name+" by "+s.Creator)
		}
		if got := strings.Join(names, ", "); got != want {
			t.Errorf("%s sees %q, want %q", user, got, want)
		}
	}
	sees("vera", "hers by vera")
	sees("tenant", "")
	p.allow("tenant", "list")
	sees("tenant", "hers by vera, his by admin")
	p.refused(errorOf(p.Client("system:anonymous", "").Subscriptions(ctx)), "forbidden")

	for _, name := range []string{"his", "nobodys"} {
		p.refused(errorOf(p.Client("vera", "").Unsubscribe(ctx, name)), "cannot delete")
	}
	get(p.Client("vera", "").Unsubscribe(ctx, "hers"))
	p.allow("tenant", "delete")
	get(p.Client("tenant", "").Unsubscribe(ctx, "his"))
	p.refused(errorOf(p.Client("", "").Unsubscribe(ctx, "his")), `"his" not found`)
	sees("", "")

	for actor, want := range map[string]string{"vera": "SubscriptionCreated:hers SubscriptionDeleted:hers", "tenant": "SubscriptionDeleted:his"} {
		if got := get(p.log("", "", client.LogQuery{AllNamespaces: true, Actors: []string{actor}})); got != want {
			t.Errorf("the log has %q by %s, want %q", got, actor, want)
		}
	}
	// The Kubernetes API has no way to the record, and so none to its creator.
	if err := p.RESTClient().Post().AbsPath("/apis/wake/v1/subscriptions").Body([]byte("{}")).Do(ctx).Error(); !apierrors.IsNotFound(err) {
		t.Errorf("writing one as an object gives %v", err)
	}
}

func TestASubscriptionGoesByItsCreatorsRights(t *testing.T) {
	const robot = "system:serviceaccount:default:robot"
	p, ctx, sink := upPublisher(t), t.Context(), newHookSink(t)
	accounts := p.CoreV1().ServiceAccounts("default")
	p.allow(robot, "create")
	unbind := p.bind(robot, "view")
	p.refused(errorOf(p.subscribe(robot, "audit", sink.URL)), "default/robot does not exist")
	get(accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("robot")}, metav1.CreateOptions{}))
	get(p.subscribe(robot, "audit", sink.URL))

	get(p.CoreV1().Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: named("password")}, metav1.CreateOptions{}))
	get(p.CoreV1().ConfigMaps("kube-system").Create(ctx, &corev1.ConfigMap{ObjectMeta: named("elsewhere")}, metav1.CreateOptions{}))
	p.configMaps("a")
	p.untilDelivered("audit", 1)

	unbind()
	p.configMaps("b")
	p.untilFailing("audit", report.SubscriptionStopped, `cannot list resource`)
	sink.holds("a")
	p.bind(robot, "view")
	p.untilDelivered("audit", 2)

	get(0, accounts.Delete(ctx, "robot", metav1.DeleteOptions{}))
	p.untilFailing("audit", report.SubscriptionStopped, "default/robot does not exist")
	get(accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("robot")}, metav1.CreateOptions{}))
	p.configMaps("c")
	p.Stop()
	p.Start()
	p.untilFailing("audit", report.SubscriptionStopped, "is now another service account")
	sink.holds("a b")
}

func TestABadSubscriptionIsRefused(t *testing.T) {
	s := clustertest.Up(t, func(o *cluster.Options) { o.NATSPort = "off" })
	p, ctx, url := publisher{&server{s, t}}, t.Context(), newHookSink(t).URL
	get(p.subscribe("", "taken", url, "None"))
	type request = report.SubscribeRequest
	for want, r := range map[string]request{
		"already exists":             {Name: "taken", Webhook: url},
		"name or generateName":       {Webhook: url},
		`Invalid value: "a.>"`:       {Name: "a.>", Webhook: url},
		"no more than 63":            {Name: strings.Repeat("a", 64), Webhook: url},
		"either a webhook's URL":     {Name: "a"},
		"and not both":               {Name: "a", Webhook: url, NATS: true},
		"an http or https URL":       {Name: "a", Webhook: "example.com/events"},
		"port must be from 1":        {Name: "a", Webhook: "http://127.0.0.1:65536"},
		"and the limit is 2048":      {Name: "a", Webhook: url + "/" + strings.Repeat("a", 2048)},
		"at most 32768 bytes":        {Name: "a", Webhook: url + "/" + strings.Repeat("a", 40000)},
		"must be an event's type":    {Name: "a", Webhook: url, Types: []string{"Pod*"}},
		"at most 64 items":           {Name: "a", Webhook: url, Types: slices.Repeat([]string{"PodReady"}, 65)},
		"needs --all-namespaces":     {Name: "a", Webhook: url, Types: []string{"NodeReady"}},
		`since: "soon" is not`:       {Name: "a", Webhook: url, Since: "soon"},
		"999999 is in the future":    {Name: "a", Webhook: url, Since: "999999"},
		"00:00:00Z is in the future": {Name: "a", Webhook: url, Since: "2999-01-01T00:00:00Z"},
		"runs with --nats-port off":  {Name: "a", NATS: true},
	} {
		p.refused(errorOf(p.Client("", "").Subscribe(ctx, r, false)), want)
	}
	forged := fmt.Appendf(nil, `{"name":"a","webhook":%q,"creator":"mallory"}`, url)
	p.refused(p.RESTClient().Post().AbsPath(report.SubscriptionsRoute).Body(forged).Do(ctx).Error(), `unknown field "creator"`)

	for i := range 63 {
		get(p.subscribe("", fmt.Sprint("s", i), url, "None"))
	}
	p.refused(errorOf(p.subscribe("", "a", url)), "at most 64")
	get(p.Client("", "").Unsubscribe(ctx, "taken"))
	get(p.subscribe("", "a", url))
}
