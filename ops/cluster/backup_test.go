package cluster_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/client"
	"wake/ops/cluster"
	"wake/ops/cluster/clustertest"
	"wake/schemas/event"
	"wake/schemas/report"
)

func backUp(t *testing.T, s *clustertest.Server) (path string, taken *report.Backup) {
	var file bytes.Buffer
	path, taken = filepath.Join(t.TempDir(), "backup"), get(s.Client("", "").Backup(t.Context(), &file))
	get(0, os.WriteFile(path, file.Bytes(), 0o600))
	return path, taken
}

// restoredFrom is a new machine, with another name and other ports.
func restoredFrom(t *testing.T, path string) *server {
	return &server{clustertest.Up(t, func(o *cluster.Options) {
		o.Restore, o.NodeName, o.NATSPort = path, "spare", fmt.Sprint(clustertest.FreePort(t))
	}), t}
}

func (s *server) isWhole(earlier *event.Hash) {
	s.t.Helper()
	if v := get(s.Client("", "").Verify(s.t.Context(), earlier, func(_, _ event.Seq) {})); v.Problem != "" {
		s.t.Errorf("verifying: %s", v.Problem)
	}
}

func (s *server) hasSecret(name, value string) {
	s.t.Helper()
	if secret, err := s.CoreV1().Secrets("default").Get(s.t.Context(), name, metav1.GetOptions{}); err != nil || string(secret.Data["k"]) != value {
		s.t.Errorf("the Secret %s holds %q (%v), want %q", name, secret.Data["k"], err, value)
	}
}

func TestABackupUnderWritesBringsBackTheClusterElsewhere(t *testing.T) {
	f, ctx := upFleet(t), t.Context()
	agent := f.machine("n2")
	_, stopAgent := f.boot(agent, f.token())
	f.untilLinked("n2")
	secrets := f.CoreV1().Secrets("default")
	secret := func(name, value string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: named(name), Data: map[string][]byte{"k": []byte(value)}}
	}
	get(secrets.Create(ctx, secret("db", "leaked"), metav1.CreateOptions{}))
	get(secrets.Update(ctx, secret("db", "fresh"), metav1.UpdateOptions{}))
	get(f.Client("", "").Forget(ctx, "secret/db", false))
	before := get(f.Client("", "").Verify(ctx, nil, func(_, _ event.Seq) {}))

	var (
		writers sync.WaitGroup
		begun   atomic.Int64
		enough  atomic.Bool
		written sync.Map // the name at each sequence
	)
	for range 4 {
		writers.Go(func() {
			for !enough.Load() {
				name := fmt.Sprint("s", begun.Add(1))
				written.Store(get(event.ParseSeq(get(secrets.Create(ctx, secret(name, name), metav1.CreateOptions{})).ResourceVersion)), name)
			}
		})
	}
	f.Until("some writes", func() bool { return begun.Load() > 20 })
	path, taken := backUp(t, f.Server)
	enough.Store(true)
	writers.Wait()
	stopAgent()
	f.Stop()

	s := restoredFrom(t, path)
	s.isWhole(&before.Hash)
	s.hasSecret("db", "fresh")
	for seq, name := range written.Range {
		if seq.(event.Seq) <= taken.Last {
			s.hasSecret(name.(string), name.(string))
		} else if _, err := s.CoreV1().Secrets("default").Get(ctx, name.(string), metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			t.Errorf("%s is from after the backup, and gives %v", name, err)
		}
	}

	// The old credentials hold, the agent's among them.
	flags := f.Flags("", "")
	moved := fleet{s.Server, t, fmt.Sprintf("https://127.0.0.1:%d", s.Options.Port)}
	flags.APIServer = &moved.url
	get(get(client.New(flags)).Status(ctx))
	moved.boot(agent, "")
	moved.untilLinked("n2")
}

func TestTheSameCommandRestoresOnce(t *testing.T) {
	old := up(t)
	path, _ := backUp(t, old.Server)
	s := restoredFrom(t, path)
	publisher{s}.configMaps("since")
	startsAsItWas := func() {
		t.Helper()
		s.Start()
		get(s.CoreV1().ConfigMaps("default").Get(t.Context(), "since", metav1.GetOptions{}))
		if got := get(s.log("", "", client.LogQuery{AllNamespaces: true})); strings.Count(got, event.ClusterRestored) != 1 {
			t.Errorf("the log should have one restore: %s", got)
		}
		s.Stop()
	}
	s.Stop()
	startsAsItWas()

	// As a crash leaves it, with only some of what was built in its place.
	staging := filepath.Join(s.Options.DataDir, "restoring")
	get(0, os.Mkdir(staging, 0o700))
	for _, name := range []string{"pki", "projections", "restored.json"} {
		get(0, os.Rename(filepath.Join(s.Options.DataDir, name), filepath.Join(staging, name)))
	}
	startsAsItWas()

	publisher{old}.configMaps("later")
	other := s.Options
	other.Restore, _ = backUp(t, old.Server)
	wantError(t, cluster.Up(t.Context(), other), "was restored from another backup")
	old.Stop()
	old.Options.Restore = path
	wantError(t, cluster.Up(t.Context(), old.Options), "is in use: it has cluster.json")

	get(0, os.Remove(path))
	startsAsItWas()
}

func TestABackupThatCannotBeUsedLeavesNothingBehind(t *testing.T) {
	s := up(t)
	path, _ := backUp(t, s.Server)
	whole := get(os.ReadFile(path))
	for want, spoil := range map[string]func(*cluster.Options){
		"cut short or damaged":           func(*cluster.Options) { get(0, os.Truncate(path, int64(len(whole)-1))) },
		"no such file":                   func(o *cluster.Options) { o.Restore += ".missing" },
		"is not a regular file":          func(o *cluster.Options) { o.Restore = t.TempDir() },
		"with --pod-cidr 10.244.0.0/16 ": func(o *cluster.Options) { o.PodCIDR = "10.1.0.0/16" },
	} {
		o := s.Options
		o.DataDir, o.Restore = filepath.Join(t.TempDir(), "new"), path
		get(0, os.WriteFile(path, whole, 0o600))
		spoil(&o)
		wantError(t, cluster.Up(t.Context(), o), want)
		if _, err := os.Stat(o.DataDir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("after %q, the data directory gives %v", want, err)
		}
	}
}

func TestAWatcherOfTheLostHistoryMustListAgain(t *testing.T) {
	old, ctx := up(t), t.Context()
	path, taken := backUp(t, old.Server)
	s := restoredFrom(t, path)
	publisher{s}.configMaps("a", "b", "c", "d")
	configMaps := s.CoreV1().ConfigMaps("default")
	listed := get(configMaps.List(ctx, metav1.ListOptions{})).ResourceVersion

	for what, version := range map[string]event.Seq{
		"before the restore": taken.Last, "that has been used again": get(event.ParseSeq(listed)) - 1, "still to come": taken.Last + 1000,
	} {
		if _, err := configMaps.Watch(ctx, metav1.ListOptions{ResourceVersion: version.String()}); !apierrors.IsResourceExpired(err) {
			t.Errorf("a watch from a sequence %s gives %v", what, err)
		}
	}
	w := get(configMaps.Watch(ctx, metav1.ListOptions{ResourceVersion: listed, FieldSelector: "metadata.name=e"}))
	defer w.Stop()
	publisher{s}.configMaps("e")
	if _, ok := (<-w.ResultChan()).Object.(*corev1.ConfigMap); !ok {
		t.Error("a watch from a new list did not see the next write")
	}
}

func TestOnlyAnAdministratorGetsABackup(t *testing.T) {
	s, ctx := up(t), t.Context()
	get(s.RbacV1().ClusterRoles().Create(ctx, &rbacv1.ClusterRole{
		ObjectMeta: named("reader"), Rules: []rbacv1.PolicyRule{{Verbs: []string{"get", "list", "watch"}, APIGroups: []string{"*"}, Resources: []string{"*"}}},
	}, metav1.CreateOptions{}))
	for _, role := range []string{"reader", "cluster-admin"} {
		get(s.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: named("a-" + role), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "a-" + role}},
		}, metav1.CreateOptions{}))
	}
	publisher{s}.bind("tenant", "cluster-admin")
	for _, user := range []string{"a-reader", "tenant"} {
		if _, err := s.Client(user, "").Backup(ctx, io.Discard); !apierrors.IsForbidden(err) {
			t.Errorf("%s got %v", user, err)
		}
	}
	get(s.Client("a-cluster-admin", "").Backup(ctx, io.Discard))
}
