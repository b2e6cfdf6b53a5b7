package projections

import (
	"sort"
	"sync"

	"wake/schemas/event"
	"wake/schemas/kind"
)

// Change is a put or a deletion of one object. For a deletion, Record is its last state.
type Change struct {
	*Record
	Deleted bool
	// Previous is the version that it replaced, or 0.
	Previous event.Seq
	// Old and New are the object as views hold it, which is enough to match a selector without decoding anything.
	// Both are nil unless the kind is built in and viewed, and the change is recent.
	Old, New kind.Object

	once   sync.Once
	shared any
}

// Shared gives what the first caller built from the change. The watchers that keep up are all handed the same Change,
// so this lets them decode and encode it once.
func (c *Change) Shared(build func() any) any {
	c.once.Do(func() { c.shared = build() })
	return c.shared
}

// Changes gives the next changes to a resource after a sequence, and the sequence up to which those are all.
// The channel is closed once there may be more. A watcher pulls at its own pace, so a slow one costs the others nothing.
// It fails if one of those changes has been trimmed.
func (p *Projection) Changes(resource string, after event.Seq) ([]*Change, event.Seq, <-chan struct{}, error) {
	changes, through, more, err := p.changes(resource, after)
	p.mu.RLock()
	defer p.mu.RUnlock()
	if after < max(p.lostChanges.all, p.lostChanges.byResource[resource]) {
		err = trimmedError(after, p.horizon.seq)
	}
	return changes, through, more, err
}

// lostChanges is the last change that trimming has taken. A watcher of a quiet resource may be far behind the horizon
// and have missed nothing, so this tells resources apart, as far as the trims were made since the projection was opened.
type lostChanges struct {
	all        event.Seq
	byResource map[string]event.Seq
}

func (p *Projection) changes(resource string, after event.Seq) ([]*Change, event.Seq, <-chan struct{}, error) {
	p.mu.Lock()
	head := p.cursor.Seq
	if after < p.tail.after {
		p.mu.Unlock()
		changes, through, err := p.storedChanges(resource, after, head)
		again := make(chan struct{})
		close(again)
		return changes, through, again, err
	}
	defer p.mu.Unlock()
	if p.changed[resource] == nil {
		p.changed[resource] = make(chan struct{})
	}
	return p.tail.since(resource, after), max(head, after), p.changed[resource], nil
}

func changesOf(resource string) key { return space(changeSpace).text(resource).end() }

// storedChanges reads a page from the index. It never ends within one event's changes.
func (p *Projection) storedChanges(resource string, after, through event.Seq) (changes []*Change, _ event.Seq, err error) {
	prefix, size := changesOf(resource), 0
	err = scan(p.db, prefix.between(after, through), forward, func(k, value []byte) error {
		seq := readSeq(k[len(prefix):])
		if (len(changes) >= tailLength || size >= tailBytes) && seq > changes[len(changes)-1].Version {
			through = seq - 1
			return errStop
		}
		subject, err := event.ParseSubject(string(k[len(prefix)+seqSize:]))
		if err != nil {
			return err
		}
		change := &Change{Deleted: value[0] == opCode(event.Delete), Previous: readSeq(value[1:])}
		if change.Record, err = p.changedRecord(subject, seq, change); err != nil {
			return err
		}
		changes, size = append(changes, change), size+len(change.Object)
		return nil
	})
	return changes, through, err
}

func (p *Projection) changedRecord(subject event.Subject, seq event.Seq, change *Change) (*Record, error) {
	record, err := p.Record(subject, seq)
	if err == nil || !change.Deleted {
		return record, err
	}
	// An Event that went with its namespace has no deletion of its own on the log.
	if record, err = p.Record(subject, change.Previous); err != nil {
		return nil, err
	}
	return record.restamped(seq)
}

// The bounds of the tail, and of a page of stored changes. The tail holds a full batch of pods, each with an Event.
const (
	tailLength = 2048
	tailBytes  = 3 << 20
)

// tail is every change after a recent sequence.
type tail struct {
	after   event.Seq
	changes []*Change
	size    int
}

func (t *tail) add(c *Change) {
	t.changes, t.size = append(t.changes, c), t.size+len(c.Object)
	for len(t.changes) > tailLength || t.size > tailBytes {
		oldest := t.changes[0]
		t.changes[0] = nil
		t.after, t.changes, t.size = oldest.Version, t.changes[1:], t.size-len(oldest.Object)
	}
}

func (t *tail) since(resource string, after event.Seq) (changes []*Change) {
	first := sort.Search(len(t.changes), func(i int) bool { return t.changes[i].Version > after })
	for _, c := range t.changes[first:] {
		if c.Subject.Resource == resource {
			changes = append(changes, c)
		}
	}
	return changes
}
