package store

import (
	"bytes"
	"context"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"

	"wake/schemas/event"
	"wake/schemas/kind"
)

// ClaimError is the Conflict of a write that needs a unique value which another object holds.
type ClaimError struct {
	*apierrors.StatusError
	// Since is the holder's version.
	Since event.Seq
}

// Unwrap gives the API error.
func (e *ClaimError) Unwrap() error { return e.StatusError }

// Nothing in Wake expires, so the methods below ignore every time to live. They also ignore the caller's cached
// object, since the projection is as near as any cache.

func (r *resource) Create(ctx context.Context, key string, obj, out runtime.Object, _ uint64) error {
	created := obj.(kind.Object)
	if created.GetResourceVersion() != "" {
		return storage.ErrResourceVersionSetOnCreate
	}
	return r.change(ctx, key, func(ctx context.Context, tx *transaction, s event.Subject, old kind.Object) error {
		if old != nil {
			return storage.NewKeyExistsError(key, 0)
		}
		return r.put(ctx, tx, s, created, nil, out)
	})
}

func (r *resource) GuaranteedUpdate(
	ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, _ runtime.Object,
) error {
	return r.change(ctx, key, func(ctx context.Context, tx *transaction, s event.Subject, old kind.Object) error {
		input := r.kind.New()
		if old != nil {
			input = clone(old)
		} else if !ignoreNotFound {
			return storage.NewKeyNotFoundError(key, 0)
		}
		if err := preconditions.Check(key, input); err != nil {
			return err
		}
		current, err := r.Versioner().ObjectResourceVersion(input)
		if err != nil {
			return err
		}
		updated, _, err := update(input, storage.ResponseMeta{ResourceVersion: current})
		if err != nil {
			return err
		}
		return r.put(ctx, tx, s, updated.(kind.Object), old, out)
	})
}

func (r *resource) Delete(
	ctx context.Context, key string, out runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, _ runtime.Object, _ storage.DeleteOptions,
) error {
	return r.change(ctx, key, func(ctx context.Context, tx *transaction, s event.Subject, old kind.Object) error {
		if old == nil {
			return storage.NewKeyNotFoundError(key, 0)
		}
		if err := preconditions.Check(key, old); err != nil {
			return err
		}
		if err := validate(ctx, old); err != nil {
			return err
		}
		return tx.add(ctx, &write{op: event.Delete, kind: r.kind, subject: s, object: old, version: tx.known[s], results: answer(out, old)})
	})
}

// change runs a write in a transaction, given the object as it is now, or nil.
func (r *resource) change(ctx context.Context, key string, work func(context.Context, *transaction, event.Subject, kind.Object) error) error {
	s, err := r.subject(key)
	if err != nil {
		return err
	}
	return r.within(ctx, func(ctx context.Context, tx *transaction) error {
		old, err := tx.read(ctx, r.kind, s)
		if err != nil {
			return err
		}
		return work(ctx, tx, s, old)
	})
}

// encode gives what is stored of obj, with the version that it replaces. It leaves obj as it was.
func (r *resource) encode(obj, old kind.Object) ([]byte, error) {
	defer obj.SetSelfLink(obj.GetSelfLink())
	defer obj.SetResourceVersion(obj.GetResourceVersion())
	obj.SetSelfLink("")
	obj.SetResourceVersion("0") // the sequencer needs a value to replace
	if old != nil {
		obj.SetResourceVersion(old.GetResourceVersion())
	}
	return r.kind.Encode(obj)
}

// put writes obj, unless that would change nothing.
func (r *resource) put(ctx context.Context, tx *transaction, s event.Subject, obj, old kind.Object, out runtime.Object) error {
	encoded, err := r.encode(obj, old)
	if err != nil {
		return err
	}
	if tooDeep(encoded) {
		return apierrors.NewBadRequest(fmt.Sprintf("%s cannot be stored: it nests more than %d levels deep", s, maxDepth))
	}
	// Decoding gives the caller what a later read will, and proves that every follower can decode the event.
	if obj, err = r.kind.Decode(encoded); apierrors.IsInternalError(err) {
		return err // a conversion webhook failed, which says nothing of the object
	} else if err != nil {
		return apierrors.NewBadRequest(fmt.Sprintf("%s cannot be stored: %v", s, err))
	}
	results := answer(out, obj)
	if old != nil && bytes.Equal(encoded, tx.known[s].encoded) {
		return nil
	}
	for _, claim := range r.kind.Claims(obj) {
		if holder := r.View().Holder(claim); holder != nil && holder.Subject != s {
			return &ClaimError{apierrors.NewConflict(r.kind.GVR().GroupResource(), s.Name, fmt.Errorf("%s is already allocated", claim)), holder.Version}
		}
	}
	return tx.add(ctx, &write{op: event.Put, kind: r.kind, subject: s, object: obj, old: old, version: &version{encoded: encoded}, results: results})
}

// answer copies obj into the caller's out, if there is one, and lists it as a result.
func answer(out runtime.Object, obj kind.Object) []kind.Object {
	if out == nil {
		return nil
	}
	assign(out, clone(obj))
	return []kind.Object{out.(kind.Object)}
}

func assign(out, obj runtime.Object) { reflect.ValueOf(out).Elem().Set(reflect.ValueOf(obj).Elem()) }

func clone(obj runtime.Object) kind.Object { return obj.DeepCopyObject().(kind.Object) }
