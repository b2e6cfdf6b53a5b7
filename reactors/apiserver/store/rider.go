package store

import (
	"context"

	"wake/events"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// ErrOvertaken is how a rider has the transaction's work run again.
var ErrOvertaken = events.ErrConflict

// Rider adds to a transaction the writes that follow from all of its own, such as the charge to a quota. It comes after
// the work, which may be slow, so an object that many transactions write is at stake only for the commit itself.
type Rider interface {
	// Board makes the writes. The function that it gives, even with an error, is called once the commit is over.
	Board(ctx context.Context) (alight func(), err error)
}

// RiderOf gives the rider of the transaction in ctx, which fresh makes at first. Outside one, no rider ever boards.
func RiderOf[R Rider](ctx context.Context, fresh func() R) R {
	tx, ok := ctx.Value(transactionKey{}).(*transaction)
	if !ok {
		return fresh()
	}
	if tx.rider == nil {
		tx.rider = fresh()
	}
	return tx.rider.(R)
}

// conclude commits the transaction with its rider's writes, and returns the last event of its own.
func (tx *transaction) conclude(ctx context.Context) (event.Seq, error) {
	own := len(tx.writes)
	if tx.rider != nil && own > 0 {
		alight, err := tx.rider.Board(context.WithValue(ctx, transactionKey{}, tx))
		defer alight()
		if err != nil {
			return 0, err
		}
	}
	last, err := tx.commit(ctx)
	if err != nil {
		return 0, err
	}
	return last - event.Seq(len(tx.writes)-own), nil
}

// SideEffect is the origin of an event of that type which the write in ctx brings about in another object.
func SideEffect(ctx context.Context, eventType string) Origin {
	effect := Origin{Type: eventType}
	if origin, ok := ctx.Value(originKey{}).(*Origin); ok {
		effect.Actor, effect.Request, effect.Decision, effect.Cause = origin.Actor, origin.Request, origin.Decision, origin.Cause
	}
	return effect
}

// Amend edits an object of a view, past its kind's rules, on condition that it is still at that version.
// It writes even if nothing differs, so of two transactions that amend one version, only one commits.
func (s *Store) Amend(ctx context.Context, facts *view.Facts, origin Origin, edit func(kind.Object)) error {
	return s.within(ctx, func(ctx context.Context, tx *transaction) error {
		Guard(ctx, event.Guard{Subject: facts.Subject, Version: facts.Version})
		old, err := tx.read(ctx, facts.Kind, facts.Subject)
		if old == nil {
			return err // if it has gone since the view, the guard fails
		}
		obj := clone(old)
		edit(obj)
		encoded, err := facts.Kind.Encode(obj)
		if err != nil {
			return err
		}
		w := &write{op: event.Put, kind: facts.Kind, subject: facts.Subject, object: obj, old: old, version: &version{encoded: encoded}}
		return tx.add(WithOrigin(ctx, &origin), w)
	})
}
