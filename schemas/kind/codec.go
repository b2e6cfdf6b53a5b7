package kind

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	"wake/schemas/event"
)

// Encode gives obj as the log holds it: JSON with its apiVersion and kind. It briefly writes to obj.
func (k *Kind) Encode(obj Object) ([]byte, error) {
	meta := obj.GetObjectKind()
	defer meta.SetGroupVersionKind(meta.GroupVersionKind())
	meta.SetGroupVersionKind(k.GVK)
	return event.Marshal(obj)
}

// Decode is the inverse of Encode. It applies no defaults, and leaves apiVersion and kind empty, as clients' decoders do.
func (k *Kind) Decode(data []byte) (Object, error) {
	obj := k.New()
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, obj); err != nil {
		return nil, fmt.Errorf("decoding a %s: %w", k.GVK.Kind, err)
	}
	obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return obj, nil
}
