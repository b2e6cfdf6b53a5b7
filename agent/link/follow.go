package link

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"wake/projections/view"
	"wake/schemas"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/nodelink"
)

// follow keeps the view up to date until conn closes. After any other failure it lists again, in a new session.
func (l *Link) follow(ctx context.Context, conn *nats.Conn) {
	const firstPause, longestPause = 5 * time.Millisecond, 2 * time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		session := rand.Text()
		err := l.step(ctx, session)
		for ; err == nil; err = l.step(ctx, session) {
			pause = firstPause
			l.following.Store(conn)
		}
		l.following.Store(nil)
		if conn.IsClosed() {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		// At start-up the server may be a moment from listening.
		if !errors.Is(err, nats.ErrNoResponders) || pause == longestPause {
			slog.Warn("lost the server; listing again", "node", l.node, "error", err)
		}
	}
}

// step reads one whole update and publishes the view that it leads to.
func (l *Link) step(ctx context.Context, session string) error {
	before := l.View()
	next := map[event.Subject]*view.Any{} // nil for what is gone
	for {
		update, err := call[nodelink.Update](ctx, l, nodelink.Sync, nodelink.SyncRequest{Session: session, SkipsUnknown: true})
		if err != nil {
			return err
		}
		if update.Reset {
			clear(next)
			for entry := range before.All() {
				next[entry.Subject] = nil
			}
		}
		for _, subject := range update.Gone {
			next[subject] = nil
		}
		for _, encoded := range update.Entries {
			entry, err := decode(encoded)
			if err != nil {
				return err
			} else if entry.Kind != nil {
				next[entry.Subject] = entry
			}
		}
		if !update.More {
			l.publish(advance(before, next, update.Seq))
			return nil
		}
	}
}

// decode gives an entry with no Kind for one that only a newer server knows.
func decode(encoded nodelink.Entry) (entry *view.Any, err error) {
	entry = &view.Any{Facts: &view.Facts{}}
	if err := json.Unmarshal(encoded.Facts, entry.Facts); err != nil {
		return nil, err
	}
	resource := entry.Subject.Resource
	if entry.Kind = cmp.Or(schemas.Builtin.ByResource(resource), gatewayapi.Kinds.ByResource(resource), nodelink.Kinds.ByResource(resource)); entry.Kind == nil {
		return entry, nil
	}
	entry.Object, err = entry.Kind.Decode(encoded.Object)
	return entry, err
}

// advance applies what is new in next, and lists it.
func advance(before *view.View, next map[event.Subject]*view.Any, seq event.Seq) (*view.View, []view.Change) {
	editor := before.Edit()
	var changes []view.Change
	for subject, entry := range next {
		old := before.Lookup(subject)
		switch {
		case entry == nil && old != nil:
			changes = append(changes, view.Change{Kind: old.Kind, Subject: subject, Old: editor.Remove(subject)})
		case entry != nil && (old == nil || latest(old) != latest(entry)):
			changes = append(changes, view.Change{Kind: entry.Kind, Subject: subject, Old: editor.Set(entry), New: entry})
		}
	}
	return editor.Done(seq), changes
}

// latest is the last event about an object, notes included.
func latest(entry *view.Any) event.Seq {
	if n := len(entry.Notes); n > 0 {
		return max(entry.Version, entry.Notes[n-1].Seq)
	}
	return entry.Version
}

func (l *Link) publish(next *view.View, changes []view.Change) {
	l.observing.Lock()
	defer l.observing.Unlock()
	l.mu.Lock()
	moved := next.Seq() != l.view.Seq() || len(changes) > 0
	l.view = next
	close(l.advanced)
	l.advanced = make(chan struct{})
	l.mu.Unlock()
	if moved {
		for _, observer := range l.observers {
			observer(next, changes)
		}
	}
}
