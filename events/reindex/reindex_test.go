package reindex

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

	gocmp "github.com/google/go-cmp/cmp"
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
func (f *fixture) catchUp() error { return CatchUp(filepath.Dir(f.dir)) }

func idle(jetstream.JetStream, jetstream.Stream) {}

func TestTheIndexIsTheOneThatJetStreamWouldHaveSaved(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := newFixture(t, seed, []jetstream.StoreCompression{jetstream.NoCompression, jetstream.S2Compression}[seed%2])
			f.publish(2 + f.random.IntN(70))
			if seed%3 == 0 {
				f.run(func(_ jetstream.JetStream, s jetstream.Stream) {
					must(0, s.Purge(t.Context(), jetstream.WithPurgeSequence(s.CachedInfo().State.LastSeq/2+1)))
				})
				f.publish(1)
			}
			want := f.crashAfter(func() { f.publish([]int{1, 20, 70, 130}[seed/3]) })

			must(0, f.catchUp())
			if diff := gocmp.Diff(want, must(f.readIndex()), gocmp.AllowUnexported(index{}, extent{}, subject{}, block{})); diff != "" {
				t.Error(diff)
			}
			if f.run(func(_ jetstream.JetStream, s jetstream.Stream) {
				for seq := want.first; seq <= want.last; seq++ {
					must(s.GetMsg(t.Context(), seq))
				}
			}) {
				t.Error("JetStream read every block all the same")
			}
		})
	}
}

func TestANewBlockMayFollowTheIndexAtOnce(t *testing.T) {
	f := newFixture(t, 0, jetstream.S2Compression)
	f.publish(10)
	want := f.crashAfter(func() {
		f.run(func(js jetstream.JetStream, _ jetstream.Stream) {
			must(js.Publish(t.Context(), "s.big", make([]byte, 40_000)))
		})
	})
	must(0, f.catchUp())
	if got := must(f.readIndex()); len(got.blocks) != 2 || *got.lastBlock() != *want.lastBlock() || f.run(idle) {
		t.Errorf("got the blocks %v, want %v, and that JetStream takes them", got.blocks, want.blocks)
	}
}

// If this fails, JetStream has learnt to catch up by itself, and the package can go.
func TestJetStreamAloneReadsEveryBlock(t *testing.T) {
	f := newFixture(t, 0, jetstream.NoCompression)
	f.publish(1)
	f.crashAfter(func() { f.publish(1) })
	if !f.run(idle) {
		t.Error("JetStream made use of an index that lacks a message")
	}
}

func TestAnythingButAppendsIsLeftToJetStream(t *testing.T) {
	harm := func(name string, change func([]byte) []byte) func(*fixture) {
		return func(f *fixture) { f.write(name, change(f.read(name))) }
	}
	flip := func(data []byte) []byte {
		data[len(data)-checksumSize-1] ^= 1
		return data
	}
	deleteOne := func(f *fixture) {
		f.run(func(_ jetstream.JetStream, s jetstream.Stream) { must(0, s.DeleteMsg(f.Context(), 2)) })
	}
	for name, c := range map[string]struct {
		do   func(*fixture)
		want string
	}{
		"a torn record":    {harm("1.blk", func(data []byte) []byte { return data[:len(data)-3] }), "block 1: a record is cut short"},
		"a damaged record": {harm("1.blk", flip), "block 1: a record is cut short or damaged"},
		"a damaged index":  {harm(indexFile, flip), "the index is cut short or damaged"},
		"an empty index":   {harm(indexFile, func([]byte) []byte { return nil }), "the index is cut short or damaged"},
		"a newer format": {harm(indexFile, func(data []byte) []byte {
			data[1]++
			seal := sum("S", data[:len(data)-checksumSize])
			return append(data[:len(data)-checksumSize], seal[:]...)
		}), "unknown format"},
		"an index that is ahead": {func(f *fixture) {
			old := f.read("1.blk")
			f.publish(1)
			f.write("1.blk", old)
		}, "block 1 lacks message 7"},
		"a deletion since the index": {func(f *fixture) { f.crashAfter(func() { deleteOne(f) }) }, "message 6 is not followed by the next"},
		"a deletion in the index":    {deleteOne, "not that of a plain run"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 0, jetstream.NoCompression)
			f.publish(3)
			f.crashAfter(func() { f.publish(3) })
			c.do(f)
			before := f.read(indexFile)
			if err := f.catchUp(); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if !bytes.Equal(before, f.read(indexFile)) {
				t.Error("the index was changed")
			}
		})
	}
}

func TestAStreamWithNoIndexNeedsNothing(t *testing.T) {
	if err := CatchUp(filepath.Join(t.TempDir(), "S")); err != nil {
		t.Error(err)
	}
}

func FuzzStoredBytes(f *testing.F) {
	s := newFixture(f, 0, jetstream.NoCompression)
	s.publish(2)
	saved := s.read(indexFile)
	f.Add(saved[:len(saved)-checksumSize])
	f.Add(s.read("1.blk"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := parseRecord("S-1", data); err == nil && (r.size == 0 || r.size > uint64(len(data))) {
			t.Errorf("a record of %d bytes in %d", r.size, len(data))
		}
		if x, err := decodeIndex(data); err == nil {
			again, err := decodeIndex(x.encode())
			if diff := gocmp.Diff(x, again, gocmp.AllowUnexported(index{}, extent{}, subject{}, block{})); diff != "" {
				t.Errorf("an index does not survive being written (%v): %s", err, diff)
			}
		}
	})
}
