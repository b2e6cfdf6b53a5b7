package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// replyBytes ends a reply. With one more object of the largest size, and nodelink.MaxHeld sums, it still fits a NATS message.
const replyBytes = 2 << 20

// open starts a session, and gives the first part of how the node's share differs from what it holds.
func (g *Gateway) open(ctx context.Context, node string, request nodelink.OpenRequest) (nodelink.Update, error) {
	if len(request.Held) > nodelink.MaxHeld {
		return nodelink.Update{}, fmt.Errorf("it names %d entries as held, and the most is %d", len(request.Held), nodelink.MaxHeld)
	}
	f := g.feeds.start(node, request.Session)
	f.sending.Lock()
	defer f.sending.Unlock()
	_, f.at = g.feeds.take(f)
	f.unsent, f.held = g.feeds.share.list(f.at, node), sets.New(request.Held...)
	slices.SortFunc(f.unsent, event.Subject.Compare)
	f.unsent = slices.Compact(f.unsent)
	return g.nextPart(ctx, node, f)
}

// sync waits until a node has something to learn, and gives the next part of it.
func (g *Gateway) sync(ctx context.Context, node string, request nodelink.SyncRequest) (nodelink.Update, error) {
	f, err := g.feeds.resume(node, request.Session)
	if err != nil {
		return nodelink.Update{}, err
	}
	f.sending.Lock()
	defer f.sending.Unlock()
	if len(f.unsent) == 0 {
		g.feeds.confirm(f)
		if err := g.feeds.await(ctx, f); err != nil {
			return nodelink.Update{}, err
		}
		f.unsent, f.at = g.feeds.take(f)
	}
	return g.nextPart(ctx, node, f)
}

func (g *Gateway) nextPart(ctx context.Context, node string, f *feed) (nodelink.Update, error) {
	update := nodelink.Update{Seq: f.at.Seq()}
	f.answered = time.Now()
	for size := 0; len(f.unsent) > 0 && size < replyBytes; f.unsent = f.unsent[1:] {
		subject := f.unsent[0]
		entry := lookUp(f.at, subject)
		if entry == nil || !g.feeds.share.allows(f.at, node, entry) {
			update.Gone, size = append(update.Gone, subject), size+len(subject.String())
			continue
		}
		encoded, err := g.encodeFor(ctx, node, entry)
		if err != nil {
			return nodelink.Update{}, err
		}
		if f.held.Has(encoded.Sum) {
			f.held.Delete(encoded.Sum)
		} else {
			update.Entries, size = append(update.Entries, encoded), size+len(encoded.Facts)+len(encoded.Object)
		}
	}
	if update.More = len(f.unsent) > 0; !update.More {
		update.Outdated = f.held.UnsortedList()
		f.unsent, f.at, f.held = nil, nil, nil
	}
	return update, nil
}
