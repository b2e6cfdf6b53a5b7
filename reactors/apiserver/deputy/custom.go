package deputy

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/warning"

	"wake/schemas/event"
	"wake/schemas/kind"
)

// underDefinition makes an intent for a custom object read and write it in its own version, by the definition that the
// deputy's store has now. The object is pruned and defaulted, as a request's would be.
func (d *deputy) underDefinition(ctx context.Context, i intent) (intent, error) {
	version, err := d.writer.CustomVersion(ctx, i.kind.Resource(), i.version)
	if err != nil {
		return i, err
	} else if version == nil || !version.Served && !i.lenient {
		return i, apierrors.NewBadRequest(fmt.Sprintf("no CustomResourceDefinition serves %s in version %s; bring that back first", i.kind.Resource(), i.version))
	}
	next := i.next
	i.kind, i.next = version.Kind, func(ctx context.Context, current kind.Object) (kind.Object, error) {
		obj, err := next(ctx, current)
		if obj == nil || err != nil {
			return nil, err
		}
		encoded, err := event.Marshal(obj)
		if err != nil {
			return nil, err
		}
		obj, err = version.DecodeStrictly(encoded)
		if unknown, ok := runtime.AsStrictDecodingError(err); ok && i.lenient {
			for _, field := range unknown.Errors() {
				warning.AddWarning(ctx, "", fmt.Sprintf("%v, which its schema no longer has, is left out", field))
			}
		} else if err != nil {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("%s %q: %v", version.Kind.GVK.Kind, i.subject.Name, err))
		}
		return obj, nil
	}
	return i, nil
}
