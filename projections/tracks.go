package projections

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"wake/schemas/event"
	"wake/schemas/report"
)

// A timeline must not read the events that it sums up, so what it draws is filed in tracks: short notches, in the order
// of the log, among which it can seek. A track holds notches of one sort about one resource, so that a reader who may
// not see that resource, or who wants one actor, passes over the rest unread.

// Track names one.
type Track struct {
	// Lane is an object's subject, or for Endings also Unowned or Owned.
	Lane     string
	Sort     Sort
	Resource string
	// Detail is the actor of Changes, and for Endings how long the lives were; see Longest.
	Detail string
}

// Sort is what a track holds.
type Sort byte

// The sorts. Changes and Troubles are also filed in the lanes of the workloads above the object.
const (
	Conditions Sort = 'c' // each new condition of the lane's object
	Changes    Sort = 'p' // people's requests
	Troubles   Sort = 't' // what went wrong
	Endings    Sort = 'e' // the deletions of what the lane's object controlled
)

// The lanes with the endings of all that no workload controlled, and of all that one did.
const (
	Unowned = "-"
	Owned   = "+"
)

// Notch is an event in a track.
type Notch struct {
	Seq     event.Seq
	Time    time.Time
	Subject event.Subject
	// Condition is whole in Conditions. Changes and Troubles have a label as its Reason.
	report.Condition
	// Born is the start of the life that an ending ends.
	Born event.Seq
}

func (t Track) key() key {
	return append(space(trackSpace).text(t.Lane).end(), byte(t.Sort)).text(t.Resource).end().text(t.Detail).end()
}

// lengthClass files lives by the power of two that bounds their length. Those that overlap a stretch then end in it or at
// most Longest after it, and of those that end so, no more miss the stretch than were once alive together.
func lengthClass(born, died event.Seq) string { return strconv.Itoa(bits.Len64(uint64(died - born))) }

// Longest bounds the lives in a track of Endings, in events.
func (t Track) Longest() event.Seq {
	class, _ := strconv.Atoi(t.Detail) // lengthClass wrote it
	return 1 << class
}

func (n *Notch) encode() []byte {
	value := binary.AppendVarint(make([]byte, 0, 96), n.Time.UnixMicro())
	for _, number := range [...]int64{int64(n.Born), int64(n.Ready), int64(n.Wanted)} {
		value = binary.AppendVarint(value, number)
	}
	return appendFields(value, n.Subject.Namespace, n.Subject.Name, string(n.State), n.Reason)
}

func (t Track) decode(k, value []byte) Notch {
	var numbers [4]int64
	for i := range numbers {
		number, size := binary.Varint(value)
		numbers[i], value = number, value[size:]
	}
	n := Notch{Seq: trailingSeq(k), Time: time.UnixMicro(numbers[0]).UTC(), Born: event.Seq(numbers[1])}
	n.Subject.Resource, n.Ready, n.Wanted = t.Resource, int32(numbers[2]), int32(numbers[3])
	readFields(value, &n.Subject.Namespace, &n.Subject.Name, (*string)(&n.State), &n.Reason)
	return n
}

// TrackReader reads tracks, one at a time. After a failure it finds nothing more, and Close gives the error.
type TrackReader struct {
	it  *pebble.Iterator
	err error
}

// Tracks opens a reader, which must be closed.
func (m *Moment) Tracks() (*TrackReader, error) {
	it, err := m.snapshot.NewIter(space(trackSpace).bounds())
	return &TrackReader{it: it}, err
}

// Close releases the reader.
func (r *TrackReader) Close() error {
	if err := r.it.Close(); r.err == nil {
		return err
	}
	return r.err
}

// at reports whether a move has led to a key with that prefix.
func (r *TrackReader) at(valid bool, prefix key) bool {
	if r.err == nil && !valid {
		r.err = r.it.Error()
	}
	return r.err == nil && valid && bytes.HasPrefix(r.it.Key(), prefix)
}

// In lists a lane's tracks of one sort, with a seek for each.
func (r *TrackReader) In(lane string, sort Sort) (tracks []Track) {
	prefix := append(space(trackSpace).text(lane).end(), byte(sort))
	for from := prefix; r.at(r.it.SeekGE(from), prefix); {
		name := key(r.it.Key()[:len(r.it.Key())-seqSize])
		resource, detail, _ := strings.Cut(string(name[len(prefix):len(name)-1]), "\x00")
		tracks, from = append(tracks, Track{lane, sort, resource, detail}), name.bounds().UpperBound
	}
	return tracks
}

// Back yields a track's notches in (after, through], newest first.
func (r *TrackReader) Back(t Track, after, through event.Seq) iter.Seq[Notch] {
	return func(yield func(Notch) bool) {
		prefix := t.key()
		for valid := r.it.SeekLT(prefix.clone().seq(through + 1)); r.at(valid, prefix) && trailingSeq(r.it.Key()) > after; valid = r.it.Prev() {
			var value []byte
			if value, r.err = r.it.ValueAndErr(); r.err != nil || !yield(t.decode(r.it.Key(), value)) {
				return
			}
		}
	}
}

// Last finds a track's newest notch in (after, through].
func (r *TrackReader) Last(t Track, after, through event.Seq) (Notch, bool) {
	for n := range r.Back(t, after, through) {
		return n, true
	}
	return Notch{}, false
}
