package store

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"wake/projections"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// confidential is the plaintext of a sealed Secret. Annotations are in it because kubectl's
// last-applied-configuration repeats the values.
type confidential struct {
	Data        map[string][]byte `json:"data,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// seal splits a written Secret into the part that the log may show, and the rest.
func (s *Store) seal(ctx context.Context, w *write) ([]byte, *event.Sealed, error) {
	secret, ok := w.object.(*corev1.Secret)
	if !ok {
		return nil, nil, fmt.Errorf("cannot seal a %T", w.object)
	}
	plain, err := event.Marshal(confidential{secret.Data, secret.Annotations})
	if err != nil {
		return nil, nil, err
	}
	sealed, err := s.vault.Seal(ctx, w.subject.String(), plain)
	if err != nil {
		return nil, nil, err
	}
	public := *secret
	public.Data, public.StringData, public.Annotations = nil, nil, nil
	object, err := w.kind.Encode(&public)
	return object, sealed, err
}

// Decode gives the whole object in a record, unsealed.
func (s *Store) Decode(ctx context.Context, k *kind.Kind, record *projections.Record) (kind.Object, error) {
	if viewed := s.viewed(k, record); viewed != nil {
		return clone(viewed), nil
	}
	obj, err := k.Decode(record.Object)
	if err != nil || record.Sealed == nil {
		return obj, err
	}
	secret, ok := obj.(*corev1.Secret)
	if !ok {
		return nil, fmt.Errorf("%s is sealed, but is not a Secret", record.Subject)
	}
	plain, forgotten, err := s.unseal(ctx, record.Subject, record.Sealed)
	if err != nil {
		return nil, err
	}
	if forgotten != 0 {
		secret.Annotations = map[string]string{ForgottenAnnotation: forgotten.String()}
		return secret, nil
	}
	var hidden confidential
	if err := json.Unmarshal(plain, &hidden); err != nil {
		return nil, fmt.Errorf("the sealed part of %s: %w", record.Subject, err)
	}
	secret.Data, secret.Annotations = hidden.Data, hidden.Annotations
	return secret, nil
}

// unseal gives the plaintext, or else the event that gave up its key. That event counts even while the key is still there.
func (s *Store) unseal(ctx context.Context, owner event.Subject, sealed *event.Sealed) ([]byte, event.Seq, error) {
	plain, openErr := s.vault.Open(ctx, owner.String(), sealed)
	if forgotten, err := s.projection.Forgotten(sealed.KeyID); forgotten != 0 || err != nil {
		return nil, forgotten, err
	}
	return plain, 0, openErr
}
