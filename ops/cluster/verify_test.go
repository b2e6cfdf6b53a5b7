package cluster_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/client"
	"wake/ops/cluster/clustertest"
	"wake/schemas/event"
	"wake/schemas/report"
)

// wholeLog is every event; event n is at n-1.
func wholeLog(t *testing.T, s *clustertest.Server) (all []*event.Event) {
	get(0, s.Client("", "").Export(t.Context(), "", "", func(line []byte) error {
		all = append(all, &event.Event{})
		return json.Unmarshal(line, all[len(all)-1])
	}))
	return all
}

func verified(t *testing.T, s *clustertest.Server, earlier *event.Hash) *report.Verification {
	return get(s.Client("", "").Verify(t.Context(), earlier, func(_, _ event.Seq) {}))
}

func TestVerifyingShowsThatHistoryWasOnlyExtended(t *testing.T) {
	s, ctx := clustertest.UpWithNode(t), t.Context()
	first := verified(t, s, nil)
	get(s.AppsV1().Deployments("default").Create(ctx, clustertest.Deployment("web", "web:1", 2), metav1.CreateOptions{}))
	s.RolledOut("default", "web")
	s.Stop()
	s.Start()
	bindRole(t, s, "cluster-admin", "local")
	second := verified(t, s, &first.Hash)
	if second.Problem != "" || second.Extends != first.Head || second.Head <= first.Head {
		t.Errorf("%+v, then %+v", first, second)
	}
	if other := verified(t, s, &event.Hash{1}); !strings.Contains(other.Problem, "not an extension") {
		t.Errorf("another history's hash gives %+v", other)
	}

	var file bytes.Buffer
	save := func(line []byte) error {
		_, err := file.Write(line)
		return err
	}
	get(0, s.Client("", "").Export(ctx, first.Head.String(), second.Head.String(), save))
	offline := client.VerifyExport(&file, &first.Hash, func(event.Seq) {})
	if offline.Problem != "" || offline.First != first.Head+1 || offline.Hash != second.Hash || offline.Extends != first.Head {
		t.Errorf("the export gives %+v", offline)
	}

	local := s.Client("local", "")
	_, err := local.Verify(ctx, nil, nil)
	if exportErr := local.Export(ctx, "", "", save); !apierrors.IsForbidden(err) || !apierrors.IsForbidden(exportErr) {
		t.Errorf("one namespace's administrator gets %v and %v", err, exportErr)
	}
}

func TestForgettingDestroysPastValuesAndNothingElse(t *testing.T) {
	s, ctx := clustertest.Up(t), t.Context()
	secret := func(value string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "key", Annotations: map[string]string{"copy": value}}, StringData: map[string]string{"k": value}}
	}
	first := get(s.CoreV1().Secrets("default").Create(ctx, secret("one"), metav1.CreateOptions{})).ResourceVersion
	second := get(s.CoreV1().Secrets("default").Update(ctx, secret("two"), metav1.UpdateOptions{})).ResourceVersion
	third := get(s.CoreV1().Secrets("default").Update(ctx, secret("three"), metav1.UpdateOptions{})).ResourceVersion
	bindRole(t, s, "admin", "ada")
	values := func() (all string) {
		for _, when := range []string{first, second, third} {
			was := get(at(t, s, "", when).CoreV1().Secrets("default").Get(ctx, "key", metav1.GetOptions{}))
			all += string(was.Data["k"]) + was.Annotations["copy"] + ","
		}
		w := get(s.CoreV1().Secrets("default").Watch(ctx, metav1.ListOptions{ResourceVersion: first}))
		defer w.Stop()
		return all + string((<-w.ResultChan()).Object.(*corev1.Secret).Data["k"])
	}

	if _, err := s.Client("ada", "").Forget(ctx, "secret/key", false); !apierrors.IsForbidden(err) {
		t.Errorf("a namespace's administrator gets %v", err)
	}
	for target, want := range map[string]string{"secret/other": "not found", "cm/key": "only Secrets"} {
		if _, err := s.Client("", "").Forget(ctx, target, false); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", target, err)
		}
	}
	if dry := get(s.Client("", "").Forget(ctx, "secret/key", true)); len(dry.Versions) != 2 || values() != "oneone,twotwo,threethree,two" {
		t.Fatalf("a dry run gives %+v and leaves %s", dry, values())
	}
	f := get(s.Client("", "").Forget(ctx, "secret/key", false))
	if fmt.Sprint(f.Versions, f.Spared) != fmt.Sprintf("[%s %s] %s", first, second, third) || values() != ",,threethree," {
		t.Errorf("%+v leaves %s", f, values())
	}
	if _, err := s.Client("", "").Restore(ctx, client.RestoreQuery{Target: "secret/key", To: first}); !strings.Contains(fmt.Sprint(err), "forgotten at event "+f.Event.String()) {
		t.Errorf("restoring a forgotten version gives %v", err)
	}
	if again := get(s.Client("", "").Forget(ctx, "secret/key", false)); again.Event != 0 {
		t.Errorf("forgetting again gives %+v", again)
	}

	get(0, s.CoreV1().Secrets("default").Delete(ctx, "key", metav1.DeleteOptions{}))
	get(s.Client("", "").Forget(ctx, "secret/key", false))
	s.Stop()
	get(0, os.RemoveAll(filepath.Join(s.Options.DataDir, "projections")))
	s.Start()
	if v := verified(t, s, nil); v.Problem != "" || values() != ",,," {
		t.Errorf("after a rebuild: %+v, and %s", v, values())
	}
}

func TestVerifyingFindsAKeyThatWasLostAndNotForgotten(t *testing.T) {
	s := clustertest.Up(t)
	created := get(s.CoreV1().Secrets("default").Create(t.Context(), &corev1.Secret{ObjectMeta: named("key")}, metav1.CreateOptions{}))
	s.Stop()
	get(0, os.RemoveAll(get(filepath.Glob(filepath.Join(s.Options.DataDir, "log/jetstream/*/streams/WAKE_KEYS")))[0]))
	s.Start()
	if v := verified(t, s, nil); !strings.HasPrefix(v.Problem, "event "+created.ResourceVersion+": reading key") {
		t.Errorf("got %+v", v)
	}
}
