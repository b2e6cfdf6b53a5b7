package projections

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/bits"

	"github.com/cockroachdb/pebble/v2"

	"wake/events"
	"wake/schemas/core"
	"wake/schemas/event"
)

// Trim drops what a checkpoint stands in for, in one step, and leaves exactly what Restore and the later events would.
// Its cost follows what it drops and the size of the checkpoint. Apply waits only for its commit.
func (p *Projection) Trim(ctx context.Context, c *Checkpoint) error {
	if err := p.Await(ctx, c.Through); err != nil {
		return err
	}
	p.trimming.Lock()
	defer p.trimming.Unlock()
	if c.Through <= p.Horizon() {
		return nil
	}
	s := &sweep{fold: &fold{Projection: p, batch: p.db.NewIndexedBatch()}, through: c.Through, lost: map[string]event.Seq{}}
	if err := errors.Join(s.run(ctx, c), s.batch.Close()); err != nil {
		return fmt.Errorf("trimming the projections up to event %d: %w", c.Through, err)
	}
	_, err := p.db.AsyncFlush() // Pebble frees no space before that
	return err
}

// sweep is a trim being made.
type sweep struct {
	*fold
	through event.Seq
	// lost is the last change dropped, by resource.
	lost map[string]event.Seq
	// expiring are the Events that show a dropped notice, by subject, with the start of their lives.
	expiring map[string]event.Seq
	// refolded is how far those have been followed.
	refolded event.Seq
}

func (s *sweep) run(ctx context.Context, c *Checkpoint) error {
	for _, drop := range []func() error{s.dropEvents, s.dropChanges, s.dropLives, s.dropTurns, s.dropForgotten, s.findNotices} {
		if err := errors.Join(drop(), ctx.Err()); err != nil {
			return err
		}
	}
	err := s.seed(c, func(_ Survivor, m *events.Message) error {
		delete(s.expiring, m.Subject.String())
		return nil
	})
	if err != nil {
		return err
	}
	for subject := range s.expiring {
		s.delete(space(currentSpace).text(subject))
	}
	if err := s.refoldNotices(); err != nil {
		return err
	}

	s.folding.Lock()
	defer s.folding.Unlock()
	if err := errors.Join(s.refoldNotices(), s.err); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.batch.Commit(pebble.NoSync); err != nil {
		return err
	}
	s.horizon = horizon{c.Through, c.Time}
	maps.Copy(s.lostChanges.byResource, s.lost)
	return nil
}

func (s *sweep) dropEvents() error {
	s.lost[core.Events.Resource()] = 0
	drop := func(k, value []byte) error {
		stored := decodeStored(trailingSeq(k), value)
		s.delete(space(rootSpace).seq(stored.Root).seq(stored.Seq))
		s.delete(versionsOf(stored.Subject).seq(stored.Seq))
		s.lost[stored.Subject.Resource] = 0
		return nil
	}
	dropped := space(eventSpace).between(0, s.through)
	s.deleteAll(dropped)
	return errors.Join(scan(s.db, dropped, forward, drop), scan(s.db, space(survivorSpace).bounds(), forward, drop))
}

func (s *sweep) dropChanges() error {
	for resource := range s.lost {
		prefix := changesOf(resource)
		dropped := prefix.between(0, s.through)
		err := scan(s.db, dropped, forward, func(k, _ []byte) error {
			s.lost[resource] = readSeq(k[len(prefix):])
			if resource == core.Events.Resource() { // a notice's has no event with its subject
				s.delete(space(versionSpace).text(string(k[len(prefix)+seqSize:])).end().seq(s.lost[resource]))
			}
			return nil
		})
		if err != nil {
			return err
		}
		if s.lost[resource] == 0 {
			delete(s.lost, resource)
		} else {
			s.deleteAll(dropped)
		}
	}
	return nil
}

// dropWhere deletes the keys within bounds whose event is dropped.
func (s *sweep) dropWhere(bounds *pebble.IterOptions, eventOf func(k, value []byte) event.Seq) error {
	return scan(s.db, bounds, forward, func(k, value []byte) error {
		if eventOf(k, value) <= s.through {
			s.delete(k)
		}
		return nil
	})
}

func inKey(k, _ []byte) event.Seq       { return trailingSeq(k) }
func inValue(_, value []byte) event.Seq { return trailingSeq(value) }

func (s *sweep) dropLives() (err error) {
	for level := bits.Len64(uint64(s.through)); level >= 0 && err == nil; level-- {
		err = s.dropWhere(&pebble.IterOptions{LowerBound: block(level, 0), UpperBound: block(level, s.through).bounds().UpperBound}, inValue)
	}
	return err
}

// dropTurns reads whole indexes, whose keys are few or small beside the events.
func (s *sweep) dropTurns() (err error) {
	for _, first := range []byte{turnSpace, revisionSpace, restartSpace, trackSpace} {
		err = errors.Join(err, s.dropWhere(space(first).bounds(), inKey))
	}
	return err
}

// dropForgotten is safe because a key is given up only after its version was replaced, so that goes too.
func (s *sweep) dropForgotten() error { return s.dropWhere(space(forgottenSpace).bounds(), inValue) }

// findNotices lists every Event at the new horizon. Those that the checkpoint lacks are notices.
func (s *sweep) findNotices() error {
	m := s.At(s.through)
	defer m.Close()
	s.expiring, s.refolded = map[string]event.Seq{}, s.through
	return m.walk(Span{Prefix: core.Events.Resource() + "/"}, func(l life) error {
		s.expiring[string(l.subject)] = l.born
		return nil
	})
}

// refoldNotices takes back the later changes to the expiring Events, and makes them again as a fold would that had never
// seen those notices. A client may have edited or deleted one, or its namespace may have gone.
func (s *sweep) refoldNotices() error {
	prefix, after := changesOf(core.Events.Resource()), s.refolded
	s.refolded = s.Cursor().Seq
	return scan(s.db, prefix.between(after, s.refolded), forward, func(k, value []byte) error {
		text, seq := string(k[len(prefix)+seqSize:]), readSeq(k[len(prefix):])
		born, expiring := s.expiring[text]
		if !expiring {
			return nil
		}
		subject, err := event.ParseSubject(text)
		if err != nil {
			return err
		}
		s.delete(k)
		s.delete(versionsOf(subject).seq(seq))
		if born == 0 {
			born, s.expiring[text] = seq, seq
		}
		if value[0] == opCode(event.Delete) {
			s.delete(lifeOf(subject, born, seq))
			s.expiring[text] = 0
		}
		return s.refold(subject, seq)
	})
}

func (s *sweep) refold(notice event.Subject, seq event.Seq) error {
	ev, err := s.Event(seq)
	if err != nil {
		return err
	}
	if ev.Subject == notice {
		return s.store(ev.Data.Op, recordOf(ev))
	}
	_, version, err := currentVersion(s.batch, notice)
	if version == 0 {
		return err
	}
	return s.store(event.Delete, &Record{Subject: notice, Version: seq}) // with its namespace
}
