package gateway

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// encodingLife is how long the encoding of what all nodes are sent alike is kept, which is long enough for all to ask for it.
const encodingLife = time.Minute

type encoding struct {
	of *view.Any
	nodelink.Entry
}

// bareFacts are those of what the gateway makes up. A version would change while the content stays, and have it sent again.
type bareFacts struct {
	Subject event.Subject `json:"subject"`
}

// encodeFor gives an entry as a node is to see it.
func (g *Gateway) encodeFor(ctx context.Context, node string, entry *view.Any) (encoded nodelink.Entry, err error) {
	switch {
	case entry.Kind == nodelink.Peers.Kind:
		return encode(bareFacts{entry.Subject}, entry.Object)
	case isSource(entry.Kind):
		return g.encodeSource(ctx, entry)
	case entry.Kind.Node(entry.Object) == node:
		return encode(entry.Facts, entry.Object)
	}
	if kept, ok := g.feeds.encodings.Get(entry.Subject); ok && kept.(encoding).of == entry {
		return kept.(encoding).Entry, nil
	}
	if other, isNode := entry.Object.(*corev1.Node); isNode {
		encoded, err = encode(bareFacts{entry.Subject}, outlineOf(other))
	} else {
		encoded, err = encode(entry.Facts, entry.Object)
	}
	if err == nil {
		g.feeds.encodings.Set(entry.Subject, encoding{entry, encoded}, encodingLife)
	}
	return encoded, err
}

// encodeSource reads the store, since a view holds a source without its data.
func (g *Gateway) encodeSource(ctx context.Context, entry *view.Any) (nodelink.Entry, error) {
	record, err := g.store.Projection().Record(entry.Subject, entry.Version)
	if err != nil {
		return nodelink.Entry{}, err
	}
	obj, err := g.store.Decode(ctx, entry.Kind, record)
	if err != nil {
		return nodelink.Entry{}, err
	}
	obj.SetManagedFields(nil)
	obj.SetAnnotations(nil)
	return encode(entry.Facts, obj)
}

func encode(facts, object any) (nodelink.Entry, error) {
	encodedFacts, factsErr := event.Marshal(facts)
	encodedObject, objectErr := event.Marshal(object)
	digest := sha256.New()
	digest.Write(encodedFacts)
	digest.Write(encodedObject)
	sum := nodelink.Sum(binary.BigEndian.Uint64(digest.Sum(nil)))
	return nodelink.Entry{Sum: sum, Facts: encodedFacts, Object: encodedObject}, errors.Join(factsErr, objectErr)
}
