package cluster_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/client"
	"wake/ops/cluster/clustertest"
	"wake/schemas/event"
)

func get[T any](value T, err error) T { return clustertest.Must(value, err) }

type server struct {
	*clustertest.Server
	t *testing.T
}

func up(t *testing.T) *server { return &server{clustertest.Up(t), t} }

// log gives the type and name of each event that a user is shown.
func (s *server) log(user, namespace string, q client.LogQuery) (string, error) {
	var shown []string
	if q.Tail == 0 {
		q.Tail = -1
	}
	err := s.Client(user, namespace).Log(s.t.Context(), q, func(line []byte) error {
		var ev event.Event
		err := json.Unmarshal(line, &ev)
		shown = append(shown, strings.TrimPrefix(ev.Type, event.TypePrefix)+":"+ev.Subject.Name)
		return err
	})
	return strings.Join(shown, " "), err
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func TestTheLogIsFilteredAsAskedAndAsAllowed(t *testing.T) {
	s, ctx, create := up(t), t.Context(), metav1.CreateOptions{}
	binding := get(s.RbacV1().RoleBindings("default").Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named("viewer"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "vera"}},
	}, create))
	team := get(s.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named("team")}, create))
	s.Until("the namespace furnished", func() bool {
		made := get(s.log("", "team", client.LogQuery{}))
		return strings.Contains(made, "ServiceAccountCreated:default") && strings.Contains(made, "ConfigMapCreated:kube-root-ca.crt")
	})
	since := get(s.CoreV1().ConfigMaps("default").Create(ctx, &corev1.ConfigMap{ObjectMeta: named("first")}, create)).ResourceVersion
	get(s.CoreV1().Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: named("password")}, create))
	get(s.CoreV1().ConfigMaps("team").Create(ctx, &corev1.ConfigMap{ObjectMeta: named("theirs")}, create))
	get(0, s.CoreV1().ConfigMaps("default").Delete(ctx, "first", metav1.DeleteOptions{}))
	lease := get(s.CoordinationV1().Leases("default").Create(ctx, &coordinationv1.Lease{ObjectMeta: named("lock")}, create))
	lease.Spec.HolderIdentity = new("me")
	get(s.CoordinationV1().Leases("default").Update(ctx, lease, metav1.UpdateOptions{}))

	for _, c := range []struct {
		user, namespace string
		query           client.LogQuery
		want            string
	}{
		{"", "", client.LogQuery{Since: since}, "SecretCreated:password ConfigMapDeleted:first LeaseCreated:lock"},
		{"", "", client.LogQuery{Target: "cm/first"}, "ConfigMapCreated:first ConfigMapDeleted:first"},
		{"", "", client.LogQuery{Target: "Lease"}, "LeaseCreated:lock LeaseUpdated:lock"},
		{"", "", client.LogQuery{Target: "configmaps", AllNamespaces: true, Tail: 2}, "ConfigMapCreated:theirs ConfigMapDeleted:first"},
		{"", "", client.LogQuery{Types: []string{"secretcreated", "wake.ConfigMapDeleted"}, Since: "1h"}, "SecretCreated:password ConfigMapDeleted:first"},
		{"", "team", client.LogQuery{Actors: []string{"admin"}}, "ConfigMapCreated:theirs"},
		{"", "", client.LogQuery{Root: team.ResourceVersion}, "NamespaceCreated:team ServiceAccountCreated:default ConfigMapCreated:kube-root-ca.crt"},
		{"", "", client.LogQuery{Since: "2999-01-01T00:00:00Z"}, ""},
		{"vera", "", client.LogQuery{Since: since, AllNamespaces: true, Types: []string{"SecretCreated", "ConfigMapCreated", "ConfigMapDeleted"}}, "ConfigMapDeleted:first"},
	} {
		if got, err := s.log(c.user, c.namespace, c.query); err != nil || got != c.want {
			t.Errorf("%+v:\ngot %q (%v)", c, got, err)
		}
	}
	for namespace, target := range map[string]string{"default": "secret/password", "": "secrets", "team": ""} {
		if got, err := s.log("vera", namespace, client.LogQuery{Target: target}); !apierrors.IsForbidden(err) {
			t.Errorf("vera asks for %q in %q, and gets %q (%v)", target, namespace, got, err)
		}
	}
	for want, q := range map[string]client.LogQuery{"since:": {Since: "soon"}, "root:": {Root: "x"}, "no kind": {Target: "dragons"}, "is not KIND": {Target: "pod/"}} {
		if _, err := s.log("", "", q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %s", q, err, want)
		}
	}

	// A follower gets new events until its rights are taken away.
	followed := 0
	err := s.Client("vera", "").Log(ctx, client.LogQuery{Target: "cm", Tail: 1, Follow: true}, func([]byte) error {
		if followed++; followed == 2 {
			get(0, s.RbacV1().RoleBindings("default").Delete(ctx, binding.Name, metav1.DeleteOptions{}))
		}
		_, err := s.CoreV1().ConfigMaps("default").Create(ctx, &corev1.ConfigMap{ObjectMeta: named(fmt.Sprint("live-", min(followed, 2)))}, create)
		return err
	})
	if followed != 2 || err == nil {
		t.Errorf("the follower got %d events and ended with %v", followed, err)
	}
}

func TestEveryEventFitsTheSchema(t *testing.T) {
	s, ctx, labels := up(t), t.Context(), map[string]string{"app": "web"}
	get(s.CoreV1().Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: named("password"), StringData: labels}, metav1.CreateOptions{}))
	get(0, s.CoreV1().Secrets("default").Delete(ctx, "password", metav1.DeleteOptions{}))
	get(s.AppsV1().Deployments("default").Create(ctx, &appsv1.Deployment{ObjectMeta: named("web"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}}},
	}}, metav1.CreateOptions{}))
	s.Until("a pod with nowhere to go", func() bool { return strings.Contains(get(s.log("", "", client.LogQuery{})), event.PodUnschedulable) })

	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	get(0, compiler.AddResource("event.json", get(jsonschema.UnmarshalJSON(strings.NewReader(event.Schema)))))
	schema, all := get(compiler.Compile("event.json")), ""
	get(0, s.Client("", "").Log(ctx, client.LogQuery{AllNamespaces: true, Tail: -1}, func(line []byte) error {
		if err := schema.Validate(get(jsonschema.UnmarshalJSON(bytes.NewReader(line)))); err != nil {
			t.Errorf("%s: %v", line, err)
		}
		all += string(line)
		return nil
	}))
	for _, part := range []string{`"op":"note"`, `"op":"delete"`, `"sealed":`, `"claims":`, `"notices":`, `"request":`, `"decision":`} {
		if !strings.Contains(all, part) {
			t.Errorf("no event had %s", part)
		}
	}
}
