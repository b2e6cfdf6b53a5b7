package events

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/schemas/event"
)

// MaxEvent is the most that one event may take. It leaves room in a message for the subject and headers.
const MaxEvent = MaxMessage - 64<<10

// tip is what the next event takes from the last.
type tip struct {
	Cursor
	time   time.Time
	source string
	epoch  uint32
}

func tipAt(m *Message) tip { return tip{m.Cursor(), m.Time.Time, m.Source, m.Epoch} }

// batch turns proposals into messages. It checks each against the ledger and against those before it in the batch.
type batch struct {
	ledger   State
	tip      tip
	messages []*Message
	size     int
	written  map[event.Subject]bool
	claimed  map[string]event.Subject
}

func newBatch(ledger State, last tip, now time.Time) *batch {
	// The log's time stands still while the clock is behind it.
	if now = now.Round(0).Truncate(time.Microsecond); now.After(last.time) {
		last.time = now
	}
	return &batch{ledger: ledger, tip: last, written: map[event.Subject]bool{}, claimed: map[string]event.Subject{}}
}

func (b *batch) fits(p Proposal) bool {
	return len(b.messages)+len(p.Drafts) <= maxBatch && b.size < batchBytes
}

// add takes a proposal whole and returns its first sequence, or leaves the batch as it was.
func (b *batch) add(p Proposal) (event.Seq, error) {
	if err := b.check(p); err != nil {
		return 0, err
	}
	last, end := b.tip, b.tip.Seq+event.Seq(len(p.Drafts))
	messages := make([]*Message, len(p.Drafts))
	for i, draft := range p.Drafts {
		m, err := b.stamp(draft, last, end)
		if err != nil {
			return 0, fmt.Errorf("%s on %s: %w", draft.Type, draft.Subject, err)
		}
		messages[i], last.Cursor = m, m.Cursor()
	}

	b.tip, b.messages = last, append(b.messages, messages...)
	for _, m := range messages {
		b.size += len(m.Body)
		if m.Data.Op != event.Note {
			b.written[m.Subject] = true
		}
		for _, claim := range m.Data.Claims {
			b.claimed[claim] = m.Subject
		}
	}
	return messages[0].ID, nil
}

func (b *batch) check(p Proposal) error {
	for _, guard := range p.Guards {
		version, err := b.ledger.Version(guard.Subject)
		if err != nil {
			return err
		}
		if version != guard.Version || b.written[guard.Subject] {
			return fmt.Errorf("%s: %w", guard.Subject, ErrConflict)
		}
	}
	own := map[string]event.Subject{}
	for _, draft := range p.Drafts {
		for _, claim := range draft.Data.Claims {
			if holder, held := own[claim]; held && holder != draft.Subject {
				return fmt.Errorf("both %s and %s claim %s", holder, draft.Subject, claim)
			}
			own[claim] = draft.Subject
			holder, held := b.claimed[claim]
			if !held {
				holder, held = b.ledger.Holder(claim)
			}
			if held && holder != draft.Subject {
				return fmt.Errorf("%s is held by %s: %w", claim, holder, ErrConflict)
			}
		}
	}
	return nil
}

// stamp completes a draft as the event after last.
func (b *batch) stamp(draft Draft, last tip, decisionEnd event.Seq) (m *Message, err error) {
	ev := draft.Event
	ev.SpecVersion, ev.Format, ev.Source, ev.Epoch = event.SpecVersion, event.Format, last.source, last.epoch
	ev.ID, ev.DecisionEnd, ev.PrevHash, ev.Time = last.Seq+1, decisionEnd, last.Hash, metav1.NewMicroTime(last.time)
	if ev.Root = ev.ID; ev.Cause != 0 {
		if ev.Root, err = b.ledger.Root(ev.Cause); err != nil {
			return nil, fmt.Errorf("finding the root of its cause: %w", err)
		}
	}
	if ev.Data.Op != event.Note {
		if ev.Data.Object, err = event.WithVersion(ev.Data.Object, ev.ID); err != nil {
			return nil, err
		}
	}
	m = &Message{Event: ev, NATSSubject: ev.Subject.NATSSubject(draft.Node)}
	if m.Body, err = event.Marshal(&ev); err != nil {
		return nil, err
	}
	// Either of these, once stored, would stop every follower for ever.
	if len(m.Body) > MaxEvent {
		return nil, fmt.Errorf("the event takes %d bytes, and the limit is %d", len(m.Body), MaxEvent)
	}
	if parsed, err := event.ParseSubject(ev.Subject.String()); err != nil || parsed != ev.Subject {
		return nil, fmt.Errorf("%q cannot be a subject", ev.Subject)
	}
	m.Hash = event.HashMessage(m.NATSSubject, m.Body)
	return m, nil
}
