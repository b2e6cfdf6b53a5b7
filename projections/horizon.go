package projections

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/events"
	"wake/projections/view"
	"wake/schemas/event"
)

// horizon is the last event that has been trimmed. The state just after it is the earliest that is kept.
type horizon struct {
	seq  event.Seq
	time time.Time
}

func (h horizon) encode() []byte { return binary.AppendVarint(key{}.seq(h.seq), h.time.UnixMicro()) }

func readHorizon(r pebble.Reader) (h horizon, err error) {
	_, err = lookup(r, space(horizonSpace), func(value []byte) error {
		micros, _ := binary.Varint(value[seqSize:])
		h = horizon{readSeq(value), time.UnixMicro(micros)}
		return nil
	})
	return h, err
}

func (p *Projection) currentHorizon() horizon {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.horizon
}

// Horizon is the last event that has been trimmed, or 0.
func (p *Projection) Horizon() event.Seq { return p.currentHorizon().seq }

// Keeps fails unless every event after that one is kept. A reader that must miss none asks once it has read them.
func (p *Projection) Keeps(after event.Seq) error {
	if h := p.Horizon(); after < h {
		return trimmedError(after, h)
	}
	return nil
}

func trimmedError(seq, horizon event.Seq) error {
	return apierrors.NewResourceExpired(fmt.Sprintf("event %d has been trimmed: the log has the events from %d on, and the archives the rest", seq, horizon+1))
}

// IsTrimmed reports whether an error comes of asking for what is no longer kept. The API gives that as 410 Gone.
func IsTrimmed(err error) bool { return apierrors.IsResourceExpired(err) }

// seed writes all that a checkpoint says of the past, in place of what an earlier one did.
// It passes each object to also, with the facts that views have of it, if any.
func (f *fold) seed(c *Checkpoint, also func(Survivor, *events.Message) error) error {
	for _, first := range []byte{survivorSpace, baseSpace, oldRootSpace} {
		f.deleteAll(space(first).bounds())
	}
	f.deleteAll(space(tombstoneSpace).between(0, c.Through))
	f.set(space(horizonSpace), horizon{c.Through, c.Time}.encode())
	for seq, root := range c.Roots {
		f.set(space(oldRootSpace).seq(seq), key{}.seq(root))
	}
	for _, tombstone := range c.Tombstones {
		if err := f.setJSON(space(tombstoneSpace).seq(tombstone.Deleted), tombstone); err != nil {
			return err
		}
	}
	return c.each(func(s Survivor, m *events.Message) (err error) {
		f.set(space(survivorSpace).seq(m.ID), encodeStored(m))
		f.set(versionsOf(m.Subject).seq(m.ID), []byte{opCode(event.Put)})
		if s.Facts, err = f.factsOf(s, m); s.Facts != nil {
			err = f.setJSON(space(baseSpace).subject(m.Subject), s.Facts)
		}
		return errors.Join(err, also(s, m))
	})
}

// factsOf allows for a checkpoint from a Wake whose views held other kinds.
func (p *Projection) factsOf(s Survivor, m *events.Message) (*view.Facts, error) {
	k := p.viewedKind(m.Subject, m.Data.Object)
	switch {
	case k == nil:
		return nil, nil
	case s.Facts != nil:
		return s.Facts, nil
	}
	change, _, err := view.Empty().Edit().Fold(k, &m.Event)
	if err != nil {
		return nil, err
	}
	return change.New.Facts, nil
}

// base puts an object into a view as it was at the moment's horizon.
func (m *Moment) base(editor *view.Editor, s event.Subject) error {
	facts := &view.Facts{}
	if _, err := lookup(m.snapshot, space(baseSpace).subject(s), func(value []byte) error { return json.Unmarshal(value, facts) }); err != nil {
		return err
	}
	record, err := m.p.Record(s, facts.Version)
	if err != nil {
		return err
	}
	return m.p.setEntry(editor, facts, record)
}

// Born finds the creation of the object that had a name at the horizon, or gives 0 if none had.
func (p *Projection) Born(s event.Subject) (born event.Seq, err error) {
	m := p.At(0)
	defer m.Close()
	m.Seq = m.horizon
	err = m.walk(Span{Prefix: s.String(), Exact: true}, func(l life) error {
		born = l.born
		return nil
	})
	return born, err
}
