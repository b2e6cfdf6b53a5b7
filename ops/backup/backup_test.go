package backup

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"

	"wake/events"
	"wake/events/positions"
	"wake/events/seal"
	"wake/ops/retention"
	"wake/reactors/apiserver/store"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/member"
)

func get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func configOf(t *testing.T, server string) store.Config {
	return store.Config{Dir: t.TempDir(), Server: server, SealingKey: make([]byte, seal.KeySize), Catalog: schemas.Builtin}
}

// running is a store, and a connection to its streams.
type running struct {
	*store.Store
	ctx  context.Context
	conn *nats.Conn
}

func run(t *testing.T, config store.Config, use func(running)) {
	get(0, store.Run(t.Context(), config, func(ctx context.Context, st *store.Store, broker *events.Broker) error {
		conn := get(broker.ConnectLog())
		defer conn.Close()
		use(running{st, store.WithOrigin(ctx, &store.Origin{Actor: "test"}), conn})
		return nil
	}))
}

func (r running) create(k *kind.Kind, obj kind.Object) {
	get(0, r.For(k).Create(r.ctx, "/"+k.SubjectOf(obj).String(), obj, nil, 0))
}

func (r running) has(k *kind.Kind, namespace, name string) bool {
	return get(r.Get(r.ctx, k, k.Subject(namespace, name))) != nil
}

func (r running) createSecret(name string) {
	r.create(core.Secrets.Kind, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name}, Data: map[string][]byte{"k": []byte("v")}})
}

// backUp calls meanwhile just after the backup has begun.
func (r running) backUp(meanwhile func()) ([]byte, error) {
	out := &hooked{hook: sync.OnceFunc(meanwhile)}
	err := Write(r.ctx, out, r.conn, Cluster{Server: "n1"})
	return out.written, err
}

type hooked struct {
	hook    func()
	written []byte
}

func (h *hooked) Write(p []byte) (int, error) {
	h.hook()
	h.written = append(h.written, p...)
	return len(p), nil
}

func restore(t *testing.T, backup []byte, config store.Config) error {
	path := filepath.Join(t.TempDir(), "backup")
	get(0, os.WriteFile(path, backup, 0o600))
	file := get(Open(path))
	defer file.Close()
	return file.Restore(t.Context(), config)
}

func TestABackupIsTheClusterAsOfOneEvent(t *testing.T) {
	type position struct{ Position event.Seq }
	var (
		backup []byte
		head   event.Seq
	)
	run(t, configOf(t, "n1"), func(r running) {
		book := get(positions.Open(r.ctx, r.conn))
		r.createSecret("early")
		head = r.View().Seq()
		get(0, book.Save(r.ctx, "slow", position{1}))
		backup = get(r.backUp(func() {
			r.createSecret("late")
			get(0, book.Save(r.ctx, "quick", position{head + 1}))
		}))
	})

	restored := configOf(t, "n2")
	get(0, restore(t, backup, restored))
	run(t, restored, func(r running) {
		if !r.has(core.Secrets.Kind, "a", "early") || r.has(core.Secrets.Kind, "a", "late") {
			t.Error("it should have the Secret from before the backup began, and not the one from after")
		}
		for reader, want := range map[string]event.Seq{"slow": 1, "quick": head} {
			var got position
			if get(0, get(positions.Open(r.ctx, r.conn)).Load(r.ctx, reader, &got)); got.Position != want {
				t.Errorf("the %s reader is at %d, want %d", reader, got.Position, want)
			}
		}
	})
}

func TestABackupFailsIfAKeyThatItNeedsIsDestroyedMeanwhile(t *testing.T) {
	run(t, configOf(t, "n1"), func(r running) {
		r.createSecret("s")
		secret := core.Secrets.Subject("a", "s")
		written, err := r.backUp(func() {
			get(0, r.For(core.Secrets.Kind).Delete(r.ctx, "/"+secret.String(), nil, nil, rest.ValidateAllObjectFunc, nil, storage.DeleteOptions{}))
			get(r.Forget(r.ctx, secret, false))
		})
		if err == nil || !strings.Contains(err.Error(), "SecretForgotten") {
			t.Errorf("got %v", err)
		}
		if _, _, err := Check(bytes.NewReader(written)); !errors.Is(err, ErrDamaged) {
			t.Errorf("what it wrote gives %v", err)
		}
	})
}

func TestABackupFailsIfItsCheckpointMayHaveBeenReplaced(t *testing.T) {
	run(t, configOf(t, "n1"), func(r running) {
		r.createSecret("s")
		began := uint64(r.View().Seq())
		ctx, stop := context.WithCancel(r.ctx)
		var trimming sync.WaitGroup
		defer trimming.Wait()
		defer stop()
		trimmer := &retention.Trimmer{Store: r.Store, Policy: get(retention.ParsePolicy("1s")), ArchiveDir: t.TempDir(), Server: "n1"}
		trimming.Go(func() { trimmer.Run(ctx) })
		get(0, wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			trim, err := r.Log().LastTrim(ctx)
			return trim != nil, err
		}))
		if err := checkNothingWasDestroyed(ctx, r.conn, began); err == nil || !strings.Contains(err.Error(), event.LogTrimmed) {
			t.Errorf("got %v", err)
		}
	})
}

func TestTheRestoredMachineIsTheOnlyServer(t *testing.T) {
	var backup []byte
	run(t, configOf(t, "n1"), func(r running) {
		r.create(core.Nodes.Kind, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}})
		for name, role := range map[string]member.Role{"n2": member.Server, "n3": member.Server, "n4": member.Agent} {
			r.create(core.Nodes.Kind, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
			r.create(member.Members.Kind, &member.Member{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: member.Spec{Role: role}})
		}
		backup = get(r.backUp(func() {}))
	})
	if err := restore(t, backup, configOf(t, "n4")); err == nil || !strings.Contains(err.Error(), "pass another --node-name") {
		t.Errorf("under an agent's name, got %v", err)
	}

	restored := configOf(t, "n2")
	get(0, restore(t, backup, restored))
	run(t, restored, func(r running) {
		for k, want := range map[*kind.Kind][]string{member.Members.Kind: {"n4"}, core.Nodes.Kind: {"n2", "n4"}} {
			left := slices.DeleteFunc([]string{"n1", "n2", "n3", "n4"}, func(name string) bool { return !r.has(k, "", name) })
			if !slices.Equal(left, want) {
				t.Errorf("the %s are %v, want %v", k.Resource(), left, want)
			}
		}
	})
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	var whole []byte
	run(t, configOf(t, "n1"), func(r running) { whole = get(r.backUp(func() {})) })
	check := func(content []byte) error {
		_, _, err := Check(io.MultiReader(bytes.NewReader(content[:len(content)/2]), bytes.NewReader(content[len(content)/2:])))
		return err
	}
	get(0, check(whole))
	for i := range whole {
		changed := slices.Clone(whole)
		changed[i] ^= 0x10
		if check(whole[:i]) == nil || check(changed) == nil {
			t.Fatalf("cut or changed at byte %d of %d, it passes", i, len(whole))
		}
	}
	for content, want := range map[string]string{
		string(whole) + "\n": "checksum does not match",
		"wake-backup 2\n":    "it has format 2",
		"":                   `not what "wake backup" writes`,
	} {
		if err := check([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// The file is never made again, since every later Wake must read it. Its Secret gone was deleted and forgotten.
func TestFormatOneIsStillRead(t *testing.T) {
	restored := configOf(t, "n2")
	get(0, restore(t, get(os.ReadFile("testdata/format1")), restored))
	run(t, restored, func(r running) {
		kept := get(r.Get(r.ctx, core.Secrets.Kind, core.Secrets.Subject("a", "kept"))).(*corev1.Secret)
		if string(kept.Data["k"]) != "v" || r.has(core.Secrets.Kind, "a", "gone") {
			t.Errorf("it should have only the Secret kept, holding v; that holds %q", kept.Data["k"])
		}
	})
}
