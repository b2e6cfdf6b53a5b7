package store

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/events"
	"wake/projections"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Limits on what is stored, as JSON.
const (
	maxObject      = 3 << 20
	maxTransaction = 32 << 20
)

type transactionKey struct{}

// Guard makes the transaction in ctx commit only if an object is still at a version. Outside one, it does nothing.
func Guard(ctx context.Context, guard event.Guard) {
	if tx, ok := ctx.Value(transactionKey{}).(*transaction); ok {
		tx.guards = append(tx.guards, guard)
	}
}

// Atomically commits, as one decision, all the writes that work makes with the context that it is given.
// If that loses a race, work is run again. Inside another call, work joins that transaction.
func (s *Store) Atomically(ctx context.Context, work func(context.Context) error) error {
	_, err := s.Transact(ctx, work)
	return err
}

// Transact is Atomically, and also returns the event of its last write, or 0 if there was none.
func (s *Store) Transact(ctx context.Context, work func(context.Context) error) (event.Seq, error) {
	if ctx.Value(transactionKey{}) != nil {
		return 0, work(ctx)
	}
	if _, past := PastOf(ctx); past {
		return 0, errors.New("the past is read-only")
	}
	for {
		tx := &transaction{Store: s, known: map[event.Subject]*version{}}
		if err := work(context.WithValue(ctx, transactionKey{}, tx)); err != nil {
			return 0, err
		}
		last, err := tx.conclude(ctx)
		switch {
		case errors.Is(err, events.ErrConflict):
			continue
		case errors.Is(err, events.ErrStopped):
			return 0, apierrors.NewServiceUnavailable("this server is stopping, or no longer leads; the change may or may not have been stored")
		}
		return last, err
	}
}

// within runs work in the transaction of ctx, or else in one of its own.
func (s *Store) within(ctx context.Context, work func(context.Context, *transaction) error) error {
	return s.Atomically(ctx, func(ctx context.Context) error { return work(ctx, ctx.Value(transactionKey{}).(*transaction)) })
}

// transaction is one try at a commit. It is used from one goroutine.
type transaction struct {
	*Store
	known  map[event.Subject]*version // what was read or written; nil for an object that does not exist
	guards []event.Guard
	writes []*write
	size   int
	rider  Rider
}

// version is an object as a transaction sees it. Until the commit it keeps the resourceVersion that was read.
type version struct {
	// encoded is in the clear, even for a sealed kind.
	encoded []byte
	// record is where it was read from, or nil if this transaction wrote it.
	record *projections.Record
}

// write is an event in the making.
type write struct {
	origin  *Origin
	op      event.Op
	kind    *kind.Kind
	subject event.Subject
	// object is the state after a put, and before a deletion or a note. old is the state before a put, or nil.
	object, old kind.Object
	*version
	admission *event.Admission
	// results are the callers' copies, which get their resourceVersion at the commit.
	results []kind.Object
}

// read gives a copy of an object as the transaction sees it, or nil, and guards the commit with its version.
func (tx *transaction) read(ctx context.Context, k *kind.Kind, s event.Subject) (kind.Object, error) {
	if v, ok := tx.known[s]; ok {
		if v == nil {
			return nil, nil
		}
		return k.Decode(v.encoded)
	}
	record, err := tx.present.Get(s)
	if err != nil {
		return nil, err
	}
	if record == nil {
		tx.known[s], tx.guards = nil, append(tx.guards, event.Guard{Subject: s})
		return nil, nil
	}
	obj, err := tx.Decode(ctx, k, record)
	if err != nil {
		return nil, err
	}
	v := &version{record.Object, record}
	if record.Sealed != nil {
		if v.encoded, err = k.Encode(obj); err != nil {
			return nil, err
		}
	}
	tx.known[s], tx.guards = v, append(tx.guards, event.Guard{Subject: s, Version: record.Version})
	return obj, nil
}

// add appends a write, or folds it into the last if that was to the same object for the same reason.
func (tx *transaction) add(ctx context.Context, w *write) (err error) {
	if w.origin, err = originOf(ctx, w.subject); err != nil {
		return err
	}
	if w.op == event.Note {
		tx.writes = append(tx.writes, w)
		return nil
	}
	w.admission = w.origin.admitted.record(w)
	if tx.size += len(w.encoded); len(w.encoded) > maxObject && w.op == event.Put {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("%s would take %d bytes, and the limit is %d", w.subject, len(w.encoded), maxObject))
	} else if tx.size > maxTransaction {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("one decision may write at most %d bytes", maxTransaction))
	}
	if tx.known[w.subject] = w.version; w.op == event.Delete {
		tx.known[w.subject] = nil
	}
	if n := len(tx.writes) - 1; n >= 0 {
		if last := tx.writes[n]; last.op == event.Put && last.subject == w.subject && last.origin == w.origin {
			w.old, w.results, tx.writes = last.old, append(last.results, w.results...), tx.writes[:n]
		}
	}
	tx.writes = append(tx.writes, w)
	return nil
}

// Note records the origin's type, reason and notices on an object, without changing it.
// It records nothing if the object is gone, or has said the same already.
func (s *Store) Note(ctx context.Context, k *kind.Kind, obj kind.Object) error {
	return s.within(ctx, func(ctx context.Context, tx *transaction) error {
		entry := s.View().Lookup(k.SubjectOf(obj))
		if entry == nil || entry.Object.GetUID() != obj.GetUID() {
			return nil
		}
		if origin, ok := ctx.Value(originKey{}).(*Origin); ok && entry.Repeats(origin.Type, clip(origin.Reason), s.now()) {
			return nil
		}
		return tx.add(ctx, &write{op: event.Note, kind: k, subject: entry.Subject, object: entry.Object})
	})
}

func (tx *transaction) commit(ctx context.Context) (event.Seq, error) {
	if len(tx.writes) == 0 {
		return 0, nil
	}
	if err := tx.Fits(tx.need()); err != nil {
		return 0, err
	}
	proposal := events.Proposal{Guards: tx.guards, Drafts: make([]events.Draft, len(tx.writes))}
	for i, w := range tx.writes {
		var err error
		if proposal.Drafts[i], err = tx.draft(ctx, w); err != nil {
			return 0, err
		}
	}
	first, err := tx.sequencer.Commit(ctx, proposal)
	if err != nil {
		return 0, err
	}
	for i, w := range tx.writes {
		for _, result := range w.results {
			result.SetResourceVersion((first + event.Seq(i)).String())
		}
	}
	return first + event.Seq(len(tx.writes)-1), nil
}
