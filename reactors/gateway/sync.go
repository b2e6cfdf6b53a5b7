package gateway

import (
	"context"
	"time"

	"wake/projections/view"
	"wake/schemas/discovery"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/nodelink"
)

// replyBytes ends a reply. With one more object of the largest size, it still fits a NATS message.
const replyBytes = 2 << 20

// sync waits until a node has something to learn, and gives the next part of it.
func (g *Gateway) sync(ctx context.Context, node string, request nodelink.SyncRequest) (nodelink.Update, error) {
	f := g.feeds.open(node, request.Session)
	f.sending.Lock()
	defer f.sending.Unlock()
	if len(f.unsent) == 0 {
		g.feeds.confirm(f)
		if f.started {
			if err := g.feeds.await(ctx, f); err != nil {
				return nodelink.Update{}, err
			}
		}
		f.unsent, f.at = g.feeds.take(f)
	}

	update := nodelink.Update{Seq: f.at.Seq(), Reset: !f.started}
	f.started, f.answered = true, time.Now()
	for size := 0; len(f.unsent) > 0 && size < replyBytes; f.unsent = f.unsent[1:] {
		subject := f.unsent[0]
		size += len(subject.String())
		entry := lookUp(f.at, subject)
		if entry == nil || !request.SkipsUnknown && !knownToAll(entry.Kind) || !g.feeds.share.allows(f.at, node, entry) {
			update.Gone = append(update.Gone, subject)
			continue
		}
		encoded, err := g.encodeFor(ctx, node, entry)
		if err != nil {
			return nodelink.Update{}, err
		}
		update.Entries, size = append(update.Entries, encoded), size+len(encoded.Facts)+len(encoded.Object)
	}
	if update.More = len(f.unsent) > 0; !update.More {
		f.at = nil
	}
	return update, nil
}

// knownToAll reports whether the oldest agent knows a kind. Servers are upgraded before agents.
func knownToAll(k *kind.Kind) bool {
	return k.GVK.Group == "" || k == discovery.EndpointSlices.Kind
}

func (g *Gateway) encode(ctx context.Context, entry *view.Any) (encoded nodelink.Entry, err error) {
	obj := entry.Object
	if isSource(entry.Kind) { // the view holds these without their data
		record, err := g.store.Projection().Record(entry.Subject, entry.Version)
		if err != nil {
			return encoded, err
		}
		if obj, err = g.store.Decode(ctx, entry.Kind, record); err != nil {
			return encoded, err
		}
		obj.SetManagedFields(nil)
		obj.SetAnnotations(nil)
	}
	if encoded.Facts, err = event.Marshal(entry.Facts); err == nil {
		encoded.Object, err = event.Marshal(obj)
	}
	return encoded, err
}
