package recovery

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

// newFullBlock gives a stream whose first block is compressed, and whose second has one message.
func newFullBlock(t *testing.T) *fixture {
	f := newFixture(t, 0, jetstream.S2Compression)
	f.publish(10)
	f.crashAfter(func() {
		f.run(func(js jetstream.JetStream, _ jetstream.Stream) {
			must(js.Publish(t.Context(), "s.big", make([]byte, 40_000)))
			for !f.compressed(1) { // it is done in the background
				time.Sleep(time.Millisecond)
			}
		})
	})
	return f
}

func (f *fixture) compressed(number uint64) bool {
	return must(new(server.CompressionInfo).UnmarshalMetadata(must(os.ReadFile(f.blockPath(number))))) > 0
}

// readable counts the messages that a new start can read.
func (f *fixture) readable() (count int) {
	f.run(func(_ jetstream.JetStream, s jetstream.Stream) {
		for seq := range s.CachedInfo().State.LastSeq {
			if _, err := s.GetMsg(f.Context(), seq+1); err == nil {
				count++
			}
		}
	})
	return count
}

func TestNothingIsAppendedToACompressedBlock(t *testing.T) {
	for name, crash := range map[string]func(*fixture){
		"the next block is not there": func(f *fixture) { must(0, os.Remove(f.blockPath(2))) },
		"it is empty":                 func(f *fixture) { f.write("2.blk", nil) },
		"its record is torn":          func(f *fixture) { f.write("2.blk", f.read("2.blk")[:4096]) },
		"it has only zeros":           func(f *fixture) { f.write("2.blk", make([]byte, 4096)) },
		"JetStream has dropped it": func(f *fixture) {
			f.write("2.blk", nil)
			f.run(idle)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFullBlock(t)
			crash(f)
			must(0, UnpackLastBlock(filepath.Dir(f.dir)))
			f.publish(1)
			if got := f.readable(); got != 11 {
				t.Errorf("%d messages can be read, want 11", got)
			}
		})
	}
}

func TestABlockThatIsDoneWithStaysCompressed(t *testing.T) {
	f := newFullBlock(t)
	last := f.read("2.blk")
	must(0, UnpackLastBlock(filepath.Dir(f.dir)))
	if !f.compressed(1) || !bytes.Equal(last, f.read("2.blk")) {
		t.Error("a block was changed")
	}
}

// If this fails, JetStream has been mended, and UnpackLastBlock can go.
func TestJetStreamAloneAppendsToACompressedBlock(t *testing.T) {
	f := newFullBlock(t)
	f.write("2.blk", nil)
	f.publish(1)
	if got := f.readable(); got >= 10 {
		t.Errorf("%d messages can be read, so none that was acknowledged is lost", got)
	}
}
