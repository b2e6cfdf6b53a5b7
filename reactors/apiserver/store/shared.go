package store

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/projections"
	"wake/schemas/kind"
)

// sharedChange is the two sides of a change, each decoded once however many watchers want it.
// Both have the change's own resourceVersion, so that a client can resume after either.
type sharedChange struct {
	before, after func() (*sharedObject, error)
}

// shared gives the sides of a change as this kind decodes them. The versions of a custom kind each do that their own way.
func (r *resource) shared(change *projections.Change) *sharedChange {
	if !r.kind.Custom {
		return change.Shared(func() any { return r.share(change) }).(*sharedChange)
	}
	byKind := change.Shared(func() any { return new(sync.Map) }).(*sync.Map)
	sides, _ := byKind.LoadOrStore(r.kind, r.share(change))
	return sides.(*sharedChange)
}

func (r *resource) share(change *projections.Change) *sharedChange {
	decode := func(record *projections.Record) (*sharedObject, error) {
		// The result is shared, so it must not fail because the watcher that asked first has gone.
		obj, err := r.Decode(r.closing, r.kind, record)
		if err != nil {
			return nil, err
		}
		obj.SetResourceVersion(change.Version.String())
		return &sharedObject{object: obj}, nil
	}
	return &sharedChange{
		after: untilDecoded(func() (*sharedObject, error) { return decode(change.Record) }),
		before: untilDecoded(func() (*sharedObject, error) {
			record, err := r.projection.Record(change.Subject, change.Previous)
			if err != nil {
				return nil, err
			}
			return decode(record)
		}),
	}
}

// untilDecoded keeps a success for good, but shares a failure only among those who waited for it. A conversion webhook
// that was down for a moment would otherwise stop every watcher that resumes from before the change.
func untilDecoded(decode func() (*sharedObject, error)) func() (*sharedObject, error) {
	var current atomic.Pointer[func() (*sharedObject, error)]
	current.Store(new(sync.OnceValues(decode)))
	return func() (*sharedObject, error) {
		attempt := current.Load()
		obj, err := (*attempt)()
		if err != nil {
			current.CompareAndSwap(attempt, new(sync.OnceValues(decode)))
		}
		return obj, err
	}
}

// sharedObject is a runtime.CacheableObject: it is encoded once for each format that its watchers ask for.
type sharedObject struct {
	object kind.Object

	mu        sync.Mutex
	encodings map[runtime.Identifier]func() ([]byte, error)
}

func (o *sharedObject) CacheEncode(id runtime.Identifier, encode func(runtime.Object, io.Writer) error, w io.Writer) error {
	// One encoding may be made from another, so the lock is not held while making it.
	o.mu.Lock()
	encoding, ok := o.encodings[id]
	if !ok {
		encoding = sync.OnceValues(func() ([]byte, error) {
			var out bytes.Buffer
			err := encode(o.GetObject(), &out)
			return out.Bytes(), err
		})
		if o.encodings == nil {
			o.encodings = map[runtime.Identifier]func() ([]byte, error){}
		}
		o.encodings[id] = encoding
	}
	o.mu.Unlock()

	encoded, err := encoding()
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}

func (o *sharedObject) GetObject() runtime.Object      { return o.object.DeepCopyObject() }
func (o *sharedObject) DeepCopyObject() runtime.Object { return &sharedObject{object: o.object} }

// GetObjectKind gives a copy, because encoders write to it.
func (o *sharedObject) GetObjectKind() schema.ObjectKind { return &metav1.TypeMeta{} }

// GetObjectMeta lets meta.Accessor read the object's metadata. Callers do not change it.
func (o *sharedObject) GetObjectMeta() metav1.Object { return o.object }
