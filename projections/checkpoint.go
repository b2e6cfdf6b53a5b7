package projections

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"wake/events"
	"wake/projections/view"
	"wake/schemas/event"
)

// checkpointFormat is permanent, unlike layout: a checkpoint is all that is left of the events that it stands in for.
// Members may be added, as long as a checkpoint without them still reads.
const checkpointFormat = 1

// Checkpoint is what a fold needs of the events up to some point, to go on without them.
// It is stored as one JSON document, compressed with gzip.
type Checkpoint struct {
	Format int `json:"format"`
	// Through, Hash and Time are those of the last event that it stands in for.
	Through event.Seq  `json:"through"`
	Hash    event.Hash `json:"hash"`
	Time    time.Time  `json:"time"`
	// Objects are those that existed then. The Events that show notices are not among them, but go with their events.
	Objects    []Survivor        `json:"objects"`
	Tombstones []*view.Tombstone `json:"tombstones"`
	// Roots has the root of each event that a reactor may yet name as a cause, unless it is its own.
	Roots map[event.Seq]event.Seq `json:"roots"`
}

// Survivor is an object in a checkpoint.
type Survivor struct {
	// Born is its first put, and Event its latest, as the log held it.
	Born  event.Seq       `json:"born"`
	Event json.RawMessage `json:"event"`
	// Facts are absent for a kind that views do not hold.
	Facts *view.Facts `json:"facts,omitempty"`
}

// Encode gives the stored form.
func (c *Checkpoint) Encode() ([]byte, error) {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	encoder := json.NewEncoder(compressor)
	encoder.SetEscapeHTML(false) // which keeps the events byte for byte
	err := errors.Join(encoder.Encode(c), compressor.Close())
	return out.Bytes(), err
}

// DecodeCheckpoint is the inverse of Encode.
func DecodeCheckpoint(stored []byte) (*Checkpoint, error) {
	c := &Checkpoint{}
	document, err := gzip.NewReader(bytes.NewReader(stored))
	if err == nil {
		err = json.NewDecoder(document).Decode(c)
	}
	if c.Format > checkpointFormat {
		return nil, fmt.Errorf("the log's checkpoint has format %d, which needs a newer Wake", c.Format)
	} else if err != nil {
		return nil, fmt.Errorf("decoding the log's checkpoint: %w", err)
	}
	return c, nil
}

// Checkpoint makes one that stands in for the events up to a cursor, which must be at the end of a decision.
func (p *Projection) Checkpoint(ctx context.Context, through events.Cursor) (*Checkpoint, error) {
	p.trimming.Lock()
	defer p.trimming.Unlock()
	at, err := p.Time(through.Seq)
	if err != nil {
		return nil, err
	}
	v, err := p.ViewAt(ctx, through.Seq)
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{Format: checkpointFormat, Through: through.Seq, Hash: through.Hash, Time: at.UTC(), Roots: map[event.Seq]event.Seq{}}
	if c.Objects, err = p.survivors(ctx, v); err != nil {
		return nil, err
	}
	var causes []event.Seq
	for entry := range v.All() {
		causes = append(causes, entry.Events()...)
	}
	for tombstone := range v.DeletedSince(0) {
		c.Tombstones, causes = append(c.Tombstones, tombstone), append(causes, tombstone.Events()...)
	}
	for _, cause := range causes {
		if root, err := p.Root(cause); err != nil {
			return nil, err
		} else if root != cause {
			c.Roots[cause] = root
		}
	}
	return c, nil
}

// survivors lists the objects of every kind at a view's moment.
func (p *Projection) survivors(ctx context.Context, v *view.View) (all []Survivor, err error) {
	m := p.At(v.Seq())
	defer m.Close()
	err = m.walk(Span{}, func(l life) error {
		subject, version, err := m.version(l)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		return p.withStored(version, func(s *Stored) error {
			if s.Subject != subject { // a notice
				return nil
			}
			survivor := Survivor{Born: l.born, Event: bytes.Clone(s.Body)}
			if entry := v.Lookup(subject); entry != nil {
				survivor.Facts = entry.Facts
			}
			all = append(all, survivor)
			return nil
		})
	})
	return all, err
}

// each passes every object to use, with its event decoded.
func (c *Checkpoint) each(use func(Survivor, *events.Message) error) error {
	for _, survivor := range c.Objects {
		m := &events.Message{Body: survivor.Event}
		err := event.Unmarshal(m.Body, &m.Event)
		if err == nil {
			err = use(survivor, m)
		}
		if err != nil {
			return fmt.Errorf("the checkpoint's object from event %d: %w", survivor.Born, err)
		}
	}
	return nil
}

// Sealed gives the events of the objects that have a sealed part.
func (c *Checkpoint) Sealed() (sealed []*event.Event, err error) {
	err = c.each(func(_ Survivor, m *events.Message) error {
		if m.Data.Sealed != nil {
			sealed = append(sealed, &m.Event)
		}
		return nil
	})
	return sealed, err
}
