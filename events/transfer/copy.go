package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Copy brings the streams at to up to date with those at from, going on from where an earlier copy ended.
// The copy is exact if nothing was written to from meanwhile.
func Copy(ctx context.Context, from, to *nats.Conn, replicas int) error {
	streams, err := List(ctx, from)
	if err != nil {
		return err
	}
	c := copier{from: from, to: to, replicas: replicas}
	if c.source, err = jetstream.New(from); err != nil {
		return err
	}
	if c.target, err = jetstream.New(to, jetstream.WithDefaultTimeout(batchPatience)); err != nil {
		return err
	}
	for _, s := range streams {
		if err := c.copy(ctx, s); err != nil {
			return fmt.Errorf("copying %s: %w", s.Config.Name, err)
		}
	}
	return nil
}

type copier struct {
	from, to       *nats.Conn
	source, target jetstream.JetStream
	replicas       int
}

func (c copier) copy(ctx context.Context, s Stream) error {
	loader, err := c.resume(ctx, s)
	if loader == nil && err == nil {
		loader, err = Load(ctx, c.to, s, c.replicas)
	}
	if err != nil {
		return err
	}
	after := loader.stored
	if s.IsMap() {
		after = 0
	}
	if err := Read(ctx, c.from, s, after, func(m Message) error { return loader.Add(ctx, m) }); err != nil {
		return err
	}
	return loader.Finish(ctx)
}

// resume gives a loader for what there is of a copy. It gives nil if there is none, or if it had to discard it.
func (c copier) resume(ctx context.Context, s Stream) (*Loader, error) {
	target, err := inspect(ctx, c.target, s.Config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	loader := &Loader{conn: c.to, source: s, target: target, stored: target.CachedInfo().State.LastSeq}
	if s.IsMap() {
		return loader, target.Purge(ctx)
	}
	source, err := inspect(ctx, c.source, s.Config.Name)
	if err != nil {
		return nil, err
	}
	if prefix, err := isPrefix(ctx, target, source); prefix || err != nil {
		return loader, err
	}
	return nil, c.target.DeleteStream(ctx, s.Config.Name)
}

// isPrefix reports whether part starts as whole does, has as many gaps, and ends with a message that whole has.
func isPrefix(ctx context.Context, part, whole jetstream.Stream) (bool, error) {
	p, w := part.CachedInfo().State, whole.CachedInfo().State
	if describe(part).First != describe(whole).First || p.NumDeleted != w.NumDeleted || p.LastSeq > w.LastSeq {
		return false, nil
	}
	if p.Msgs == 0 {
		return true, nil
	}
	ours, ourErr := part.GetMsg(ctx, p.LastSeq)
	theirs, theirErr := whole.GetMsg(ctx, p.LastSeq)
	if err := errors.Join(ourErr, theirErr); errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, nats.ErrNoResponders) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return bytes.Equal(ours.Data, theirs.Data), nil
}
