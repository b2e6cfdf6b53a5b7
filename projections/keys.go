package projections

import (
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"wake/schemas/event"
)

// The keyspaces. SEQ is eight bytes, big-endian, and a subject holds no zero byte, so keys sort as they read.
//
//	m                          → layout, SEQ, hash, …  how far the fold has come, and the digest of the viewed kinds
//	c subject                  → born SEQ, record      the current state
//	l level block subject      → born SEQ, died SEQ    the lives that have ended; see lives.go
//	f subject                  → view.Facts            what a view knows besides the object
//	d SEQ                      → view.Tombstone
//	e SEQ                      → Stored                every event, and with it every past version
//	v subject 0 SEQ            → op                    an object's events
//	r resource 0 SEQ subject   → op, previous SEQ      a resource's changes, for watches
//	o root's SEQ, SEQ          → nothing               the causal index
//	t subject 0 SEQ            → type                  the turns of a workload's rollouts
//	n subject 0 revision SEQ   → type                  the starts among them
//	s subject 0 SEQ            → nothing               a pod's restarts
//	g lane 0 track 0 SEQ       → Notch                 what a timeline draws; see tracks.go
//	k key's id                 → SEQ                   the sealing keys that have been given up
//
// Once the log has been trimmed, those hold only what came later, so trim.go must sweep each. These hold the checkpoint:
//
//	h                          → SEQ, time             the horizon: the last event trimmed
//	a SEQ                      → Stored                the version that each object had then, which v also lists
//	b subject                  → view.Facts            its facts then
//	x SEQ                      → SEQ                   the roots of trimmed events that may yet be causes
const (
	cursorSpace    = 'm'
	currentSpace   = 'c'
	lifeSpace      = 'l'
	factsSpace     = 'f'
	tombstoneSpace = 'd'
	eventSpace     = 'e'
	versionSpace   = 'v'
	changeSpace    = 'r'
	rootSpace      = 'o'
	turnSpace      = 't'
	revisionSpace  = 'n'
	restartSpace   = 's'
	trackSpace     = 'g'
	forgottenSpace = 'k'
	horizonSpace   = 'h'
	survivorSpace  = 'a'
	baseSpace      = 'b'
	oldRootSpace   = 'x'
)

// layout numbers the arrangement above and the meaning of its values. A projection with another is rebuilt.
const layout = 7

const seqSize = 8

type key []byte

func space(first byte) key { return append(make(key, 0, 96), first) }

func (k key) text(s string) key            { return append(k, s...) }
func (k key) end() key                     { return append(k, 0) }
func (k key) seq(s event.Seq) key          { return binary.BigEndian.AppendUint64(k, uint64(s)) }
func (k key) subject(s event.Subject) key  { return k.text(s.String()) }
func (k key) clone() key                   { return slices.Clone(k) }
func readSeq(encoded []byte) event.Seq     { return event.Seq(binary.BigEndian.Uint64(encoded)) }
func trailingSeq(encoded []byte) event.Seq { return readSeq(encoded[len(encoded)-seqSize:]) }

// bounds covers every key that starts with k.
func (k key) bounds() *pebble.IterOptions {
	upper := k.clone()
	for upper[len(upper)-1] == 0xff {
		upper = upper[:len(upper)-1]
	}
	upper[len(upper)-1]++
	return &pebble.IterOptions{LowerBound: k, UpperBound: upper}
}

func everything() *pebble.IterOptions {
	return &pebble.IterOptions{LowerBound: key{0}, UpperBound: key{0xff}}
}

// between covers the keys that are k followed by a sequence in (after, through].
func (k key) between(after, through event.Seq) *pebble.IterOptions {
	return &pebble.IterOptions{LowerBound: k.clone().seq(min(after, through) + 1), UpperBound: k.clone().seq(through + 1)}
}

func versionsOf(s event.Subject) key { return space(versionSpace).subject(s).end() }

// opCode is an operation in an index's value.
func opCode(op event.Op) byte { return op[0] }
