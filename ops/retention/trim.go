package retention

import (
	"context"

	"wake/events"
	"wake/reactors/apiserver/store"
	"wake/schemas/event"
)

// trim is one under way.
type trim struct {
	*Trimmer
	cut    events.Range
	record event.Trim
	// keyIDs are the sealing keys that go with the events.
	keyIDs []string
}

func (t *trim) steps() []func(context.Context) error {
	return []func(context.Context) error{t.archive, t.checkpoint, t.commit, t.Store.FinishTrim}
}

func (t *trim) checkpoint(ctx context.Context) error {
	projection := t.Store.Projection()
	c, err := projection.Checkpoint(ctx, events.Cursor{Seq: t.record.Through, Hash: t.record.Hash})
	if err != nil {
		return err
	}
	if t.keyIDs, err = projection.KeysLeftBehind(c); err != nil {
		return err
	}
	encoded, err := c.Encode()
	if err != nil {
		return err
	}
	if err := t.Store.Fits(store.Need{Bytes: len(encoded)}); err != nil {
		return err
	}
	return t.Store.Log().SaveCheckpoint(ctx, encoded, &t.record)
}

func (t *trim) commit(ctx context.Context) error { return t.Store.CommitTrim(ctx, &t.record, t.keyIDs) }
