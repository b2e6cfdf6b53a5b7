package cluster_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/client"
	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/report"
)

// diff gives each difference as "name change", and all of them as text and then as JSON.
func (s *server) diff(user, namespace string, q client.DiffQuery) (summary, whole string, err error) {
	var changes []string
	err = s.Client(user, namespace).Diff(s.t.Context(), q, func(d report.Difference) error {
		if d.Change != report.ResourceForbidden {
			changes = append(changes, fmt.Sprint(d.Name, " ", d.Change))
			whole += shown(func(page *terminal.Page) { render.Difference(page, d) })
		}
		whole += string(get(json.Marshal(d))) + "\n"
		return nil
	})
	return strings.Join(changes, ", "), whole, err
}

// putSecret creates or updates the Secret db as kubectl's apply would, and returns the event.
func (s *server) putSecret(user string, data map[string]string) string {
	secret, secrets := &corev1.Secret{ObjectMeta: named("db"), StringData: data}, s.As(user).CoreV1().Secrets("default")
	secret.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: fmt.Sprint(data), "hint": data["password"]}
	stored, err := secrets.Update(s.t.Context(), secret, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		stored, err = secrets.Create(s.t.Context(), secret, metav1.CreateOptions{})
	}
	return get(stored, err).ResourceVersion
}

func keepsSecret(t *testing.T, text string, values ...string) {
	t.Helper()
	for _, value := range values {
		if strings.Contains(text, value) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(value))) {
			t.Errorf("%q is given away in:\n%s", value, text)
		}
	}
}

func TestADiffShowsWhatChangedAndNothingElse(t *testing.T) {
	s, ctx := upStage(t), t.Context()
	configMaps := s.CoreV1().ConfigMaps("default")
	create := func(name, value string) {
		get(configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{"a.conf": value}}, metav1.CreateOptions{}))
	}
	remove := func(name string) { get(0, configMaps.Delete(ctx, name, metav1.DeleteOptions{})) }
	s.deploy("alice", "v1")
	s.Settle()
	create("gone", "x")
	create("again", "x")
	from := s.putSecret("alice", map[string]string{"password": "hunter2", "user": "postgres"})
	s.playUntil("1 alice completed")
	remove("gone")
	remove("again")
	create("again", "x")
	create("brief", "x")
	remove("brief")
	create("new", "one\n\x1b[2Jtwo\n")
	to := s.putSecret("bob", map[string]string{"password": "swordfish", "user": "postgres"})
	edited := s.amend("carol", withImage("v2"))

	summary, whole, err := s.diff("", "", client.DiffQuery{From: from, To: to})
	if summary, _, _ = strings.Cut(summary, ", web-"); err != nil || summary != "again replaced, gone removed, new added" || strings.Contains(whole, "pods/") || strings.Contains(whole, "apps/") {
		t.Errorf("the namespace's differences begin with %q (%v):\n%s", summary, err, whole)
	}
	mentions(t, whole, "+++ /dev/null", "-  password: (hidden, old value)\n+  password: (hidden, new value)\n   user: (hidden)\n")
	keepsSecret(t, whole, "hunter2", "swordfish", "postgres", "\x1b", "resourceVersion")

	_, whole, _ = s.diff("", "", client.DiffQuery{From: edited, To: from, Target: "deploy/web"})
	mentions(t, whole, "-      - image: v2\n+      - image: v1\n", `"fields":[{"path":"spec.template.spec.containers[name=web].image","old":"v2","new":"v1"}]`)
	for want, q := range map[string]client.DiffQuery{
		"": {From: from, To: to, Target: "deploy/web"}, "db changed": {From: from, Target: "secrets", AllNamespaces: true}, "gone removed": {From: from, Target: "cm/gone"},
		"new added": {From: "24h", Target: "cm/new"}, "db added": {From: "0", Target: "secrets"},
	} {
		if got, _, err := s.diff("", "", q); err != nil || got != want {
			t.Errorf("%+v gives %q (%v), want %q", q, got, err, want)
		}
	}
	if _, named, err := s.diff("", "kube-system", client.DiffQuery{From: from, To: to, Target: "namespace/default"}); err != nil {
		t.Error(err)
	} else {
		mentions(t, named, "+++ configmaps/default/new", "+++ secrets/default/db")
	}
	for want, q := range map[string]client.DiffQuery{
		"from: it is required": {}, "to:": {From: from, To: "soon"}, "in the future": {From: "999999"}, "never had": {From: from, Target: "cm/typo"},
	} {
		if _, _, err := s.diff("", "", q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %s", q, err, want)
		}
	}

	s.permitVera("configmaps")
	summary, whole, _ = s.diff("vera", "", client.DiffQuery{From: from})
	if mentions(t, whole, `{"resource":"secrets","namespace":"default","change":"forbidden"}`); summary != "again replaced, gone removed, new added" {
		t.Errorf("vera sees %s", summary)
	}
	for namespace, q := range map[string]client.DiffQuery{"default": {Target: "secret/db"}, "kube-system": {}, "": {AllNamespaces: true}} {
		q.From = from
		if got, _, err := s.diff("vera", namespace, q); !apierrors.IsForbidden(err) {
			t.Errorf("vera asks for %+v in %q, and gets %q (%v)", q, namespace, got, err)
		}
	}

	get(s.Client("", "").Forget(ctx, "secret/db", false))
	_, whole, _ = s.diff("", "", client.DiffQuery{From: from, Target: "secret/db"})
	if mentions(t, whole, "cannot be compared"); strings.Contains(whole, "password") {
		t.Errorf("keys seem to have been added since a version that was forgotten:\n%s", whole)
	}
}
