package disk_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/events"
	"wake/ops/disk"
	"wake/ops/isolate"
	"wake/reactors/apiserver/store"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/event"
)

func TestMain(m *testing.M) { isolate.Main(m) }

const mebibyte = 1 << 20

func TestTheGuardGivesGroundInStepsAndTakesItBack(t *testing.T) {
	d := isolate.MountDisk(t, t.TempDir(), 128*mebibyte)
	guard := disk.NewGuard(string(d), 40*mebibyte)
	admits := func(when string, need store.Need, refusal string) {
		t.Helper()
		if err := guard.Admit(need); (err == nil) != (refusal == "") || !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("%s, %+v gives %v, want %q", when, need, err, refusal)
		}
	}
	create, change := store.Need{Creates: true}, store.Need{}
	for range 2 {
		admits("with room", create, "")
		d.Fill(t, 39*mebibyte)
		admits("when low", create, "has 39 MiB free, and nothing new is created below 40 MiB")
		admits("when low", change, "")
		admits("when low", store.Need{Bytes: 12 * mebibyte}, "is full")
		d.Fill(t, 0)
		admits("on the reserve", create, "has 32 MiB free")
		admits("on the reserve", change, "")
		d.Fill(t, 0)
		admits("when full", change, "is full")
		d.Free(t)
	}
}

// running is one start of a store.
type running struct {
	*store.Store
	broker *events.Broker
	ctx    context.Context
}

func (r running) create(name string) error {
	ctx := store.WithOrigin(r.ctx, &store.Origin{Actor: "test"})
	big := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: map[string]string{"k": strings.Repeat("x", 100_000)}}
	return r.For(core.ConfigMaps.Kind).Create(ctx, "/configmaps/default/"+name, big, nil, 0)
}

func (r running) mustHave(t *testing.T, name string) {
	t.Helper()
	if obj, err := r.Get(r.ctx, core.ConfigMaps.Kind, core.ConfigMaps.Subject("default", name)); err != nil || obj == nil {
		t.Fatalf("%s is %v: %v", name, obj, err)
	}
}

// The store does not ask the guard here, as if the disk filled just after it had.
func TestAWriteThatMeetsAFullDiskCostsOnlyARestart(t *testing.T) {
	d := isolate.MountDisk(t, t.TempDir(), 60*mebibyte) // too small for a reserve
	guard, starts, ended := disk.NewGuard(string(d), 0), make(chan running, 1), make(chan error, 1)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		config := store.Config{Dir: string(d), Server: "n1", SealingKey: make([]byte, 32), Catalog: schemas.Builtin}
		ended <- guard.Run(ctx, func(ctx context.Context) error {
			return store.Run(ctx, config, func(ctx context.Context, s *store.Store, broker *events.Broker) error {
				guard.Heed(broker.Starved)
				starts <- running{s, broker, ctx}
				<-ctx.Done()
				return nil
			})
		})
	}()
	next := func() (r running) {
		select {
		case r = <-starts:
		case err := <-ended:
			t.Fatalf("the store has ended: %v", err)
		}
		return r
	}

	first := next()
	if err := first.create("before"); err != nil {
		t.Fatal(err)
	}
	d.Fill(t, 0)
	during := make(chan error, 1)
	go func() { during <- first.create("during") }()
	isolate.Await(t, func() error {
		if !first.broker.Starved() {
			return errors.New("JetStream has not met the full disk")
		}
		return nil
	})
	first.mustHave(t, "before")

	d.Free(t)
	second := next()
	second.mustHave(t, "before")
	if <-during == nil {
		second.mustHave(t, "during")
	}
	if err := errors.Join(second.create("after"), second.Audit(ctx, func(*events.Message, event.Seq) error { return nil })); err != nil {
		t.Error(err)
	}
	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
