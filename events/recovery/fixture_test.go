package recovery

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a stream in the real JetStream, which runs only during a call of run.
type fixture struct {
	testing.TB
	store
	root   string
	config jetstream.StreamConfig
	random *rand.Rand
}

func newFixture(t testing.TB, seed uint64, compression jetstream.StoreCompression) *fixture {
	root := t.TempDir()
	return &fixture{
		TB: t, root: root, random: rand.New(rand.NewPCG(seed, 0)),
		store: store{filepath.Join(root, "jetstream", server.DEFAULT_GLOBAL_ACCOUNT, "streams", "S", "msgs"), "S"},
		// A limit makes the blocks small: these have 32 KB. Nothing here reaches it.
		config: jetstream.StreamConfig{Name: "S", Subjects: []string{"s.>"}, Compression: compression, MaxBytes: 120_000},
	}
}

// rebuilds notes whether JetStream has rejected an index.
type rebuilds struct{ seen atomic.Bool }

func (r *rebuilds) Warnf(format string, args ...any) {
	if strings.Contains(fmt.Sprintf(format, args...), "Recovering stream state from index errored") {
		r.seen.Store(true)
	}
}
func (*rebuilds) Noticef(string, ...any) {}
func (*rebuilds) Fatalf(string, ...any)  {}
func (*rebuilds) Errorf(string, ...any)  {}
func (*rebuilds) Debugf(string, ...any)  {}
func (*rebuilds) Tracef(string, ...any)  {}

// run starts JetStream, does some work, and stops it cleanly. It reports whether JetStream had to read every block.
func (f *fixture) run(work func(jetstream.JetStream, jetstream.Stream)) (rebuilt bool) {
	broker, log := must(server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: f.root})), &rebuilds{}
	broker.SetLogger(log, false, false)
	broker.Start()
	defer broker.WaitForShutdown()
	defer broker.Shutdown()
	conn := must(nats.Connect("", nats.InProcessServer(broker), nats.Timeout(time.Minute)))
	defer conn.Close()
	js := must(jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute)))
	work(js, must(js.CreateStream(f.Context(), f.config)))
	return log.seen.Load()
}

// publish appends messages of about 500 bytes, some with headers, to old subjects and new ones.
func (f *fixture) publish(count int) {
	f.run(func(js jetstream.JetStream, s jetstream.Stream) {
		for i := range count {
			m := nats.NewMsg(fmt.Sprint("s.", f.random.IntN(3+int(s.CachedInfo().State.LastSeq)/10+i/10)))
			if m.Data = bytes.Repeat([]byte("x"), f.random.IntN(1000)); f.random.IntN(2) == 0 {
				m.Header.Set("Some", "header")
			}
			must(js.PublishMsg(f.Context(), m))
		}
	})
}

// crashAfter leaves the store as a crash would, with an index from before the work. It returns the index that is lost.
func (f *fixture) crashAfter(work func()) *index {
	old := f.read(indexFile)
	work()
	lost, _ := f.readIndex()
	f.write(indexFile, old)
	return lost
}

func (f *fixture) read(name string) []byte { return must(os.ReadFile(filepath.Join(f.dir, name))) }
func (f *fixture) write(name string, data []byte) {
	must(0, os.WriteFile(filepath.Join(f.dir, name), data, 0o600))
}
func (f *fixture) extendIndex() error { return ExtendIndex(filepath.Dir(f.dir)) }

func idle(jetstream.JetStream, jetstream.Stream) {}
