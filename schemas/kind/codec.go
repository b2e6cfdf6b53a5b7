package kind

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/schemas/event"
)

func (k *Kind) encode(obj Object) ([]byte, error) {
	meta := obj.GetObjectKind()
	defer meta.SetGroupVersionKind(meta.GroupVersionKind())
	meta.SetGroupVersionKind(k.GVK)
	return event.Marshal(obj)
}

func (k *Kind) decode(data []byte) (Object, error) {
	obj := k.New()
	if err := event.Unmarshal(data, obj); err != nil {
		return nil, fmt.Errorf("decoding a %s: %w", k.GVK.Kind, err)
	}
	obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return obj, nil
}
