package recovery

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"
)

func TestTheIndexIsTheOneThatJetStreamWouldHaveSaved(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := newFixture(t, seed, []jetstream.StoreCompression{jetstream.NoCompression, jetstream.S2Compression}[seed%2])
			f.publish(2 + f.random.IntN(70))
			if seed%3 == 0 {
				f.run(func(_ jetstream.JetStream, s jetstream.Stream) {
					must(0, s.Purge(t.Context(), jetstream.WithPurgeSequence(s.CachedInfo().State.LastSeq/2+1)))
				})
			}
			want := f.crashAfter(func() { f.publish([]int{1, 20, 70, 130}[seed/3]) })

			must(0, f.extendIndex())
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
	must(0, f.extendIndex())
	if got := must(f.readIndex()); len(got.blocks) != 2 || *got.lastBlock() != *want.lastBlock() || f.run(idle) {
		t.Errorf("got the blocks %v, want %v, and that JetStream takes them", got.blocks, want.blocks)
	}
}

// If this fails, JetStream has learnt to catch up by itself, and ExtendIndex can go.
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
			seal := newHasher("S").sum(data[:len(data)-checksumSize])
			return append(data[:len(data)-checksumSize], seal[:]...)
		}), "unknown format"},
		"an index that is ahead": {func(f *fixture) {
			old := f.read("1.blk")
			f.publish(1)
			f.write("1.blk", old)
		}, "block 1 lacks the record"},
		"an empty last block": {func(f *fixture) { f.write("2.blk", nil) }, "block 2: a record is cut short"},
		"a purge that rewrote the first block": {func(f *fixture) {
			f.write("1.blk", f.read("1.blk")[must(f.readBlock(1))[0].size:])
		}, "message 1, with which the index begins, is gone"},
		"a deletion since the index": {func(f *fixture) { f.crashAfter(func() { deleteOne(f) }) }, "message 6 is not followed by the next"},
		"a deletion in the index":    {deleteOne, "not that of a plain run"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 0, jetstream.NoCompression)
			f.publish(3)
			f.crashAfter(func() { f.publish(3) })
			c.do(f)
			before := f.read(indexFile)
			if err := f.extendIndex(); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if !bytes.Equal(before, f.read(indexFile)) {
				t.Error("the index was changed")
			}
		})
	}
}

func TestANewStreamNeedsNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "S")
	if err := errors.Join(UnpackLastBlock(dir), ExtendIndex(dir)); err != nil {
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
		if r, err := parseRecord(s.blockHasher(1), data); err == nil && (r.size == 0 || r.size > uint64(len(data))) {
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
