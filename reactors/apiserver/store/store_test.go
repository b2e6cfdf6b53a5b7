package store_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"

	"wake/events"
	"wake/events/seal"
	"wake/reactors/apiserver/store"
	"wake/reactors/apiserver/store/storetest"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/kind"
)

func as(ctx context.Context, actor string) context.Context {
	return store.WithOrigin(ctx, &store.Origin{Actor: actor})
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "a", Name: name} }

func create(ctx context.Context, s *store.Store, k *kind.Kind, obj kind.Object) error {
	return s.For(k).Create(ctx, "/"+k.SubjectOf(obj).String(), obj, obj, 0)
}

func edit[T kind.Object](ctx context.Context, s *store.Store, k kind.Of[T], name string, change func(T)) error {
	return s.For(k.Kind).GuaranteedUpdate(ctx, "/"+k.Subject("a", name).String(), k.New(), false, nil,
		storage.SimpleUpdate(func(obj runtime.Object) (runtime.Object, error) {
			change(obj.(T))
			return obj, nil
		}), nil)
}

func remove(ctx context.Context, s *store.Store, k *kind.Kind, name string) error {
	return s.For(k).Delete(ctx, "/"+k.Subject("a", name).String(), k.New(), nil, storage.ValidateAllObjectFunc, nil, storage.DeleteOptions{})
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestASecretIsNeverOnDiskInTheClearAndSurvivesARebuild(t *testing.T) {
	const value = "marmalade-sandwiches"
	dir, ctx := t.TempDir(), as(t.Context(), "ada")
	s := storetest.Start(t, dir, schemas.Builtin)
	for _, name := range []string{"kept", "deleted"} {
		secret := &corev1.Secret{ObjectMeta: named(name), Data: map[string][]byte{"k": []byte(value)}}
		secret.Annotations = map[string]string{"last-applied": value}
		must(t, create(ctx, s.Store, core.Secrets.Kind, secret))
	}
	must(t, create(ctx, s.Store, core.ConfigMaps.Kind, &corev1.ConfigMap{ObjectMeta: named("control"), Data: map[string]string{"k": "plain-for-all-to-see"}}))
	must(t, remove(ctx, s.Store, core.Secrets.Kind, "deleted"))
	head := s.View().Seq()
	if must(t, edit(ctx, s.Store, core.Secrets, "kept", func(*corev1.Secret) {})); s.View().Seq() != head {
		t.Error("an update that changed nothing was appended")
	}
	s.Stop()

	var disk []byte
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // folders have none
		disk = append(disk, content...)
		return err
	}))
	for text, want := range map[string]bool{"plain-for-all-to-see": true, value: false, base64.StdEncoding.EncodeToString([]byte(value)): false} {
		if bytes.Contains(disk, []byte(text)) != want {
			t.Errorf("%q is on disk: %t", text, !want)
		}
	}

	must(t, os.RemoveAll(filepath.Join(dir, "projections")))
	var got corev1.Secret
	must(t, storetest.Start(t, dir, schemas.Builtin).For(core.Secrets.Kind).Get(ctx, "/secrets/a/kept", storage.GetOptions{}, &got))
	if string(got.Data["k"]) != value || got.Annotations["last-applied"] != value {
		t.Errorf("it reads back as %+v", got)
	}
}

func TestATransactionIsOneDecisionAndRunsAgainIfItLosesARace(t *testing.T) {
	s, ctx := storetest.New(t), as(t.Context(), "ada")
	must(t, create(ctx, s, core.ConfigMaps.Kind, &corev1.ConfigMap{ObjectMeta: named("read")}))
	runs, made := 0, &corev1.ConfigMap{}
	last, err := s.Transact(ctx, func(inside context.Context) error {
		runs++
		made = &corev1.ConfigMap{ObjectMeta: named("made")}
		err := errors.Join(
			s.For(core.ConfigMaps.Kind).Get(inside, "/configmaps/a/read", storage.GetOptions{}, &corev1.ConfigMap{}),
			create(inside, s, core.ConfigMaps.Kind, made),
			edit(inside, s, core.ConfigMaps, "made", func(cm *corev1.ConfigMap) { cm.Data = map[string]string{"k": "v"} }),
			create(inside, s, core.ServiceAccounts.Kind, &corev1.ServiceAccount{ObjectMeta: named("too")}))
		if runs == 1 {
			must(t, edit(ctx, s, core.ConfigMaps, "read", func(cm *corev1.ConfigMap) { cm.Labels = map[string]string{"k": "v"} }))
		}
		return err
	})
	must(t, err)
	ev, err := s.Projection().Event(last - 1)
	must(t, err)
	if runs != 2 || last != 5 || made.ResourceVersion != "4" || ev.Type != "wake.ConfigMapCreated" || ev.DecisionEnd != last || !strings.Contains(string(ev.Data.Object), `"k":"v"`) {
		t.Errorf("after %d runs the log ends at %d, the result has version %s, and the event is %+v", runs, last, made.ResourceVersion, ev)
	}

	failure := errors.New("changed its mind")
	err = s.Atomically(ctx, func(ctx context.Context) error {
		return errors.Join(remove(ctx, s, core.ConfigMaps.Kind, "made"), failure)
	})
	if !errors.Is(err, failure) || s.View().Seq() != last {
		t.Errorf("a failed transaction gave %v and left the log at %d", err, s.View().Seq())
	}
}

func TestAFinalDeletionIsCausedByTheRequestForIt(t *testing.T) {
	s := storetest.New(t)
	must(t, create(as(t.Context(), "ada"), s, core.ConfigMaps.Kind, &corev1.ConfigMap{ObjectMeta: named("held")}),
		edit(as(t.Context(), "bob"), s, core.ConfigMaps, "held", func(cm *corev1.ConfigMap) { cm.DeletionTimestamp = new(metav1.Now()) }),
		remove(as(t.Context(), "operator"), s, core.ConfigMaps.Kind, "held"))
	request, err := s.Projection().Event(3)
	must(t, err)
	final, err := s.Projection().Event(4)
	must(t, err)
	if request.Type != "wake.ConfigMapDeletionRequested" || final.Type != "wake.ConfigMapDeleted" || final.Actor != "operator" || final.Cause != 3 || final.Root != 3 {
		t.Errorf("the request is %+v, and the deletion %+v", request, final)
	}
}

func TestWhatCannotBeStoredIsRefusedClearly(t *testing.T) {
	s, ctx := storetest.New(t), as(t.Context(), "ada")
	node := func(name string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{PodCIDR: "10.0.0.0/24", PodCIDRs: []string{"10.0.0.0/24"}}}
	}
	must(t, create(ctx, s, core.Nodes.Kind, node("first")))
	if err := create(ctx, s, core.Nodes.Kind, node("second")); !apierrors.IsConflict(err) || !strings.Contains(err.Error(), "10.0.0.0/24 is already allocated") {
		t.Errorf("a claim that is held: %v", err)
	}
	huge := &corev1.ConfigMap{ObjectMeta: named("huge"), Data: map[string]string{"k": strings.Repeat("x", 3<<20)}}
	if err := create(ctx, s, core.ConfigMaps.Kind, huge); !apierrors.IsRequestEntityTooLargeError(err) {
		t.Errorf("a huge object: %v", err)
	}
	for _, name := range []string{"a\x00b", "a\nb", "\xff"} {
		if err := create(ctx, s, core.ConfigMaps.Kind, &corev1.ConfigMap{ObjectMeta: named(name)}); !apierrors.IsBadRequest(err) {
			t.Errorf("the name %q: %v", name, err)
		}
	}
	if s.View().Seq() != 2 {
		t.Errorf("the log is at %d", s.View().Seq())
	}
}

func TestStats(t *testing.T) {
	s, ctx := storetest.New(t), as(t.Context(), "ada")
	for _, name := range []string{"a", "b", "c"} {
		must(t, create(ctx, s, core.ConfigMaps.Kind, &corev1.ConfigMap{ObjectMeta: named(name)}))
	}
	must(t, remove(ctx, s, core.ConfigMaps.Kind, "b"))
	if stats, err := s.For(core.ConfigMaps.Kind).Stats(ctx); err != nil || stats.ObjectCount != 2 {
		t.Errorf("got %+v, %v", stats, err)
	}
}

func TestProjectionsOfALogThatIsGoneAreNotServed(t *testing.T) {
	dir := t.TempDir()
	storetest.Start(t, dir, schemas.Builtin).Stop()
	must(t, os.RemoveAll(filepath.Join(dir, "log")))
	config := store.Config{Dir: dir, Server: "test", SealingKey: make([]byte, seal.KeySize), Catalog: schemas.Builtin}
	err := store.Run(t.Context(), config, func(context.Context, *store.Store, *events.Broker) error { return nil })
	if _, corrupt := errors.AsType[*events.CorruptionError](err); !corrupt {
		t.Errorf("got %v", err)
	}
}
