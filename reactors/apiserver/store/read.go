package store

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apiserver/pkg/storage"

	"wake/projections"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/kind"
)

func (r *resource) Get(ctx context.Context, key string, opts storage.GetOptions, out runtime.Object) error {
	s, err := r.subject(key)
	if err != nil {
		return err
	}
	if err := r.reached(ctx, opts.ResourceVersion); err != nil {
		return err
	}
	obj, err := r.Store.Get(ctx, r.kind, s)
	switch {
	case err != nil:
		return err
	case obj != nil:
		assign(out, obj)
		return nil
	case opts.IgnoreNotFound:
		return runtime.SetZeroValue(out)
	}
	return storage.NewKeyNotFoundError(key, 0)
}

// Get reads an object, or gives nil. Inside a transaction, that then depends on what was read.
func (s *Store) Get(ctx context.Context, k *kind.Kind, subject event.Subject) (kind.Object, error) {
	if tx, ok := ctx.Value(transactionKey{}).(*transaction); ok {
		return tx.read(ctx, k, subject)
	}
	record, err := s.record(ctx, subject)
	if record == nil {
		return nil, err
	}
	return s.Decode(ctx, k, record)
}

// viewed finds a record's object in the view, if all of it is there. Copying it is several times quicker than decoding it.
func (s *Store) viewed(k *kind.Kind, record *projections.Record) kind.Object {
	if s.present != s.projection { // a fork gives other events the same sequences
		return nil
	}
	entry := s.View().Lookup(record.Subject)
	if entry == nil || entry.Version != record.Version || entry.Kind != k || !view.Whole(k, record.Object) {
		return nil
	}
	return entry.Object
}

func (r *resource) parseVersion(resourceVersion string) (event.Seq, error) {
	seq, err := r.Versioner().ParseResourceVersion(resourceVersion)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version: %v", err))
	}
	return event.Seq(seq), nil
}

// reached refuses a resourceVersion that is malformed, or has not happened.
func (r *resource) reached(ctx context.Context, resourceVersion string) error {
	seq, err := r.parseVersion(resourceVersion)
	if head := r.head(ctx); seq > head {
		return storage.NewTooLargeResourceVersionError(uint64(seq), uint64(head), 1)
	}
	return err
}

// GetList reads every page of a list at the sequence of the first, which is possible for as long as history is kept.
func (r *resource) GetList(ctx context.Context, key string, opts storage.ListOptions, list runtime.Object) error {
	span, err := r.span(key, opts.Recursive)
	if err != nil {
		return err
	}
	at, from, err := storage.ValidateListOptions("/"+span.Prefix, r.Versioner(), opts)
	if err != nil {
		return err
	}
	for _, wanted := range []string{opts.ResourceVersion, fmt.Sprint(max(at, 0))} {
		if err := r.reached(ctx, wanted); err != nil {
			return err
		}
	}
	span.From = strings.TrimPrefix(from, "/")
	moment, err := r.moment(ctx, event.Seq(at))
	if err != nil {
		return err
	}
	defer moment.Close()

	items, last, err := r.page(ctx, moment, span, opts.Predicate)
	if err != nil {
		return err
	}
	if err := meta.SetList(list, items); err != nil {
		return err
	}
	var total int64
	if last != "" && opts.Predicate.Empty() {
		if total, err = moment.Count(span); err != nil {
			return err
		}
	}
	token, remaining, err := storage.PrepareContinueToken("/"+last, "/"+span.Prefix, int64(moment.Seq), total, last != "", opts)
	if err != nil {
		return err
	}
	r.rememberList(moment.Seq)
	opts.Predicate.SetShardInfoOnList(list)
	return r.Versioner().UpdateList(list, uint64(moment.Seq), token, remaining)
}

// page reads matching objects up to the limit. If the span goes on, it also gives the subject of the last.
func (r *resource) page(ctx context.Context, moment *projections.Moment, span projections.Span, p storage.SelectionPredicate) (items []runtime.Object, last string, err error) {
	mayMatch := prefilter(p)
	for record, err := range moment.Records(span) {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return nil, "", err
		}
		if p.Limit > 0 && int64(len(items)) == p.Limit {
			return items, last, nil
		}
		if !mayMatch(record) {
			continue
		}
		obj, err := r.Decode(ctx, r.kind, record)
		if err != nil {
			return nil, "", err
		}
		if matches, err := p.Matches(obj); err != nil {
			return nil, "", err
		} else if matches {
			items, last = append(items, obj), record.Subject.String()
		}
	}
	return items, "", nil
}

// prefilter rules out, without decoding them, the records that lack a value which the selectors require.
// Events last as long as the log, and this is what keeps `kubectl describe` quick among them.
func prefilter(p storage.SelectionPredicate) func(*projections.Record) bool {
	var required [][]byte
	if p.Label != nil {
		requirements, _ := p.Label.Requirements()
		for _, r := range requirements {
			if r.Operator() == selection.Equals || r.Operator() == selection.DoubleEquals {
				required = append(required, []byte(`"`+r.Key()+`":"`+r.ValuesUnsorted()[0]+`"`))
			}
		}
	}
	if p.Field != nil {
		if name, ok := p.Field.RequiresExactMatch("involvedObject.name"); ok && name != "" {
			quoted, _ := event.Marshal(name) // a string always encodes
			required = append(required, quoted)
		}
	}
	return func(record *projections.Record) bool {
		for _, text := range required {
			if !bytes.Contains(record.Object, text) {
				return false
			}
		}
		return true
	}
}
