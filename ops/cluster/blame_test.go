package cluster_test

import (
	"encoding/json"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/render"
	"wake/ops/terminal"
	"wake/schemas/report"
)

// blame gives the fields by path, and the whole answer as text and then as JSON.
func (s *server) blame(user, target string) (map[string]report.BlamedField, string) {
	blame, fields := get(s.Client(user, "").Blame(s.t.Context(), target)), map[string]report.BlamedField{}
	for _, field := range blame.Fields {
		fields[field.Path] = field
	}
	return fields, shown(func(page *terminal.Page) { render.Blame(page, blame) }) + string(get(json.Marshal(blame)))
}

func TestBlameNamesWhoLastChangedEachField(t *testing.T) {
	s, ctx := upStage(t), t.Context()
	s.deploy("zoe", "v2")
	s.undeploy("zoe")
	s.deploy("alice", "v1")
	revised := s.amend("bob", withImage("v2"))
	s.playUntil("bob completed")
	s.amend("carol", `"replicas":3`)
	s.amend("dave", `"replicas":2,`+withImage("v2"))
	s.undeploy("erin")

	const image = "spec.template.spec.containers[name=web].image"
	fields, text := s.blame("", "deploy/web")
	mentions(t, text, "has been gone since", image+": v2")
	for path, want := range map[string]string{image: "bob", "spec.replicas": "dave", "spec.selector.matchLabels.app": "alice"} {
		if fields[path].Actor != want {
			t.Errorf("%s is blamed on %q, want %s", path, fields[path].Actor, want)
		}
	}
	if f := fields[image]; f.Event.String() != revised || f.Impersonator != "admin" {
		t.Errorf("event %s set the image, and blame says %+v", revised, f)
	}

	replay, _ := s.replay(0)
	pod := "pod/" + replay.NewPods[0].Name
	s.permitVera("pods")
	for user, want := range map[string]string{"": "bob", "vera": ""} {
		if fields, _ := s.blame(user, pod); fields["spec.nodeName"].Actor != "wake:scheduler" || fields["spec.nodeName"].OnBehalfOf != want {
			t.Errorf("%q is told that the node was set by %+v", user, fields["spec.nodeName"])
		}
	}
	if _, err := s.Client("vera", "").Blame(ctx, "deploy/web"); !apierrors.IsForbidden(err) {
		t.Errorf("vera asks about a Deployment, and gets %v", err)
	}
	if _, err := s.Client("", "").Blame(ctx, "deploy/typo"); !apierrors.IsNotFound(err) {
		t.Errorf("a name that was never used gives %v", err)
	}
}

func TestBlameKeepsSecrets(t *testing.T) {
	s := up(t)
	s.putSecret("alice", map[string]string{"password": "hunter2", "user": "postgres"})
	s.putSecret("bob", map[string]string{"password": "swordfish", "user": "postgres"})
	fields, text := s.blame("", "secret/db")
	if keepsSecret(t, text, "hunter2", "swordfish", "postgres"); fields["data.password"].Actor != "bob" || fields["data.user"].Actor != "alice" {
		t.Errorf("the Secret's blame is:\n%s", text)
	}
	get(s.Client("", "").Forget(t.Context(), "secret/db", false))
	get(0, s.CoreV1().Secrets("default").Delete(t.Context(), "db", metav1.DeleteOptions{}))
	if fields, text = s.blame("", "secret/db"); fields["data.user"].Actor != "bob" || !fields["data.user"].OrEarlier || fields["type"].Actor != "alice" {
		t.Errorf("with its past forgotten, the Secret's blame is:\n%s", text)
	}
}
