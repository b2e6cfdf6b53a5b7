package retention

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/storage"

	"wake/events"
	"wake/reactors/apiserver/store"
	"wake/reactors/apiserver/store/storetest"
	"wake/schemas"
	"wake/schemas/core"
	"wake/schemas/event"
)

// site is a store whose folder outlives it.
type site struct {
	storetest.Running
	t             *testing.T
	dir, archives string
	written       int
}

func newSite(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir(), archives: filepath.Join(t.TempDir(), "not", "yet")}
	s.start()
	return s
}

func (s *site) start() { s.Running = storetest.Start(s.t, s.dir, schemas.Builtin) }

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) trimmer(p Policy) *Trimmer {
	return &Trimmer{Store: s.Store, Policy: p, ArchiveDir: s.archives, Server: "n1"}
}

// write adds some decisions of three events, each of which takes over a kilobyte.
func (s *site) write(decisions int) {
	ctx := store.WithOrigin(s.t.Context(), &store.Origin{Actor: "test"})
	for range decisions {
		s.must(s.Atomically(ctx, func(ctx context.Context) (err error) {
			for i := 0; i < 3 && err == nil; i++ {
				s.written++
				meta := metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("s", s.written), Labels: map[string]string{"pad": strings.Repeat("x", 1000)}}
				err = s.For(core.Secrets.Kind).Create(ctx, "/secrets/default/"+meta.Name, &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"k": []byte(meta.Name)}}, nil, 0)
			}
			return err
		}))
	}
}

// settle runs a trimmer until the log is within the least size, and what it gave up is gone.
func (s *site) settle() {
	s.t.Helper()
	ctx, stop := context.WithCancel(s.t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		s.trimmer(Policy{Size: leastSize}).Run(ctx)
	}()
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		now, err := s.Log().Size(ctx)
		return now <= leastSize, err
	})
	stop()
	<-stopped
	s.must(err)
}

// check requires that the archives and the log hold every event once, and that every object is as it was written.
func (s *site) check() {
	s.t.Helper()
	var last events.Cursor
	follow := func(m *events.Message) {
		if m.ID != last.Seq+1 || m.PrevHash != last.Hash {
			s.t.Fatalf("event %d follows event %d", m.ID, last.Seq)
		}
		last = m.Cursor()
	}
	files, err := os.ReadDir(s.archives)
	s.must(err)
	for _, name := range files {
		file, err := os.Open(filepath.Join(s.archives, name.Name()))
		s.must(err)
		s.must(errors.Join(events.ReadExport(file, follow), file.Close()))
	}
	if last.Seq == 0 {
		s.t.Fatal("nothing has been archived")
	}
	s.must(s.Audit(s.t.Context(), func(m *events.Message, _ event.Seq) error {
		follow(m)
		return nil
	}))
	for i := 1; i <= s.written; i++ {
		name := fmt.Sprint("s", i)
		secret, err := s.Get(s.t.Context(), core.Secrets.Kind, core.Secrets.Subject("default", name))
		if err != nil || secret == nil || string(secret.(*corev1.Secret).Data["k"]) != name {
			s.t.Fatalf("%s is %v: %v", name, secret, err)
		}
	}
}

// The projections have no log of their own, so a crash leaves them at any earlier point: here, at the start.
func TestACrashAfterAnyStepLosesNothing(t *testing.T) {
	for done := 1; done <= 4; done++ {
		t.Run(fmt.Sprint(done, " steps"), func(t *testing.T) {
			s, ctx := newSite(t), t.Context()
			s.write(2)
			s.Stop()
			projections, early := filepath.Join(s.dir, "projections"), t.TempDir()
			s.must(os.CopyFS(early, os.DirFS(projections)))
			s.start()
			s.write(20)

			trimmer := s.trimmer(Policy{Size: leastSize})
			cut, _, err := trimmer.choose(ctx, time.Now())
			s.must(err)
			interrupted := &trim{Trimmer: trimmer, cut: cut}
			for _, step := range interrupted.steps()[:done] {
				s.must(step(ctx))
			}
			if done < 3 { // as if it had been cut short twice
				s.must(os.WriteFile(filepath.Join(s.archives, "."+filepath.Base(interrupted.record.Archive)+"-1"), []byte("half"), 0o600))
			}
			s.Stop()
			s.must(errors.Join(os.RemoveAll(projections), os.Rename(early, projections)))

			s.start()
			s.write(5)
			s.settle()
			s.check()

			s.Stop()
			s.must(os.RemoveAll(projections))
			s.start()
			s.check()
		})
	}
}

func TestNothingIsTrimmedThatCannotBeArchived(t *testing.T) {
	s := newSite(t)
	s.write(20)
	s.must(os.WriteFile(filepath.Dir(s.archives), nil, 0o600))
	if err := s.trimmer(Policy{Size: leastSize}).keep(t.Context()); !strings.Contains(fmt.Sprint(err), "--archive-dir") {
		t.Errorf("got %v", err)
	}
	if start, err := s.Log().Start(t.Context()); err != nil || start.Seq != 0 {
		t.Errorf("the log starts after %d: %v", start.Seq, err)
	}
	s.must(os.Remove(filepath.Dir(s.archives)))
	s.settle()
	s.check()
}

func TestAnAgeTakesOnlyWhatIsOlderAndLeavesAnIdleLogAlone(t *testing.T) {
	const age = 8 * time.Hour
	s, ctx := newSite(t), t.Context()
	s.write(4) // events 2 to 13
	trimmer := s.trimmer(Policy{Age: age})
	at := func(seq event.Seq) time.Time {
		at, err := s.Projection().Time(seq)
		s.must(err)
		return at
	}
	if cut, due, err := trimmer.choose(ctx, at(13).Add(age)); err != nil || cut != (events.Range{}) || !due.Equal(at(1).Add(9*time.Hour)) {
		t.Errorf("within the slack, it takes %v, and is due at %s: %v", cut, due, err)
	}
	trimmer.Policy.Age = slack // nanoseconds, so that the slack is less than the time between two events
	if cut, _, err := trimmer.choose(ctx, at(8)); err != nil || cut != (events.Range{First: 1, Last: 7}) {
		t.Errorf("it takes %v: %v", cut, err)
	}

	later := time.Now().Add(time.Hour)
	cut, _, err := trimmer.choose(ctx, later)
	s.must(err)
	for _, step := range (&trim{Trimmer: trimmer, cut: cut}).steps() {
		s.must(step(ctx))
	}
	if again, due, err := trimmer.choose(ctx, later); err != nil || cut.Last != 13 || again != (events.Range{}) || !due.IsZero() {
		t.Errorf("after %v it takes %v, and is due at %s: %v", cut, again, due, err)
	}
	s.check()
}

func TestATrimGivesUpTheKeysOfWhatItDropsAndNoOthers(t *testing.T) {
	s, ctx := newSite(t), store.WithOrigin(t.Context(), &store.Origin{Actor: "test"})
	secrets, key := s.For(core.Secrets.Kind), "/secrets/default/gone"
	s.must(secrets.Create(ctx, key, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "gone"}, Data: map[string][]byte{"k": {1}}}, nil, 0))
	made, err := s.Projection().Get(core.Secrets.Subject("default", "gone"))
	s.must(err)
	s.must(secrets.Delete(ctx, key, &corev1.Secret{}, nil, storage.ValidateAllObjectFunc, nil, storage.DeleteOptions{}))
	s.write(20)
	s.settle()

	var givenUp []string
	for keyID, err := range s.Projection().ForgottenKeys() {
		s.must(err)
		givenUp = append(givenUp, keyID)
	}
	if len(givenUp) != 1 || givenUp[0] != made.Sealed.KeyID {
		t.Errorf("it gave up %q, and the deleted Secret had %s", givenUp, made.Sealed.KeyID)
	}
}

func TestABacklogGoesInPartsAndGivesItsRoomBack(t *testing.T) {
	const each, count = 1_000_000, 20
	s, random := newSite(t), rand.NewChaCha8([32]byte{})
	ctx := store.WithOrigin(t.Context(), &store.Origin{Actor: "test"})
	for range count / 2 {
		noise := make([]byte, each/4*3) // which base64 makes a third longer
		_, _ = random.Read(noise)       // it never fails
		big := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "big"}, BinaryData: map[string][]byte{"k": noise}}
		maps, key := s.For(core.ConfigMaps.Kind), "/configmaps/default/big"
		s.must(maps.Create(ctx, key, big, nil, 0))
		s.must(maps.Delete(ctx, key, &corev1.ConfigMap{}, nil, storage.ValidateAllObjectFunc, nil, storage.DeleteOptions{}))
	}
	trimmer := s.trimmer(Policy{Size: leastSize})
	trimmer.maxBytes = 5 * each
	cut, _, err := trimmer.choose(ctx, time.Now())
	if err != nil || cut.Last != 6 { // the first is the election
		t.Errorf("the first trim takes %v: %v", cut, err)
	}

	s.settle()
	var used int64
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		used = sizeOf(s.dir)
		return used < count*each/2, nil
	})
	if err != nil {
		t.Errorf("the log and the projections still take %d MiB", used>>20)
	}
}

// sizeOf leaves out the files that go while it looks.
func sizeOf(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, file fs.FileInfo, err error) error {
		if err == nil {
			size += file.Size()
		}
		return nil
	})
	return size
}
