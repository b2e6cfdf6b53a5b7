package custom

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/schemas/kind"
)

// types is to one custom kind what the built-in scheme and its codecs are to the others. It leaves to that scheme
// whatever else a request or an answer holds, such as a Status.
type types struct {
	*runtime.Scheme
	kind *Kind
}

func (k *Kind) types() types { return types{k.all.builtin.Scheme, k} }

// New implements runtime.ObjectCreater.
func (t types) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	if gvk.GroupKind() != t.kind.groupKind() {
		return t.Scheme.New(gvk)
	}
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(gvk)
	return obj, nil
}

// Default implements runtime.ObjectDefaulter.
func (t types) Default(obj runtime.Object) {
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		t.kind.fill(custom)
	}
}

// ConvertFieldLabel refuses a field selector that could never match.
func (t types) ConvertFieldLabel(gvk schema.GroupVersionKind, label, value string) (string, string, error) {
	known := label == "metadata.name" || label == "metadata.namespace" && namesOf(t.kind.definition, gvk.Version).Namespaced
	for _, v := range t.kind.definition.Spec.Versions {
		for _, selectable := range v.SelectableFields {
			known = known || v.Name == gvk.Version && selectable.JSONPath == "."+label
		}
	}
	if !known {
		return "", "", fmt.Errorf("field label not supported: %s", label)
	}
	return label, value, nil
}

// SupportedMediaTypes implements runtime.NegotiatedSerializer.
func (t types) SupportedMediaTypes() []runtime.SerializerInfo {
	return t.kind.all.builtin.Codecs.SupportedMediaTypes()
}

// textual leaves out protobuf, in which only a custom object's metadata can be had.
func (t types) textual() []runtime.SerializerInfo {
	return slices.DeleteFunc(slices.Clone(t.SupportedMediaTypes()), func(info runtime.SerializerInfo) bool { return !info.EncodesAsText })
}

// EncoderForVersion converts nothing, since objects come from the store in the version that was asked for.
func (t types) EncoderForVersion(encoder runtime.Encoder, _ runtime.GroupVersioner) runtime.Encoder {
	return runtime.WithVersionEncoder{Encoder: encoder, ObjectTyper: t.Scheme}
}

// DecoderToVersion converts nothing either, since a body in another version than its path is refused.
func (t types) DecoderToVersion(plain runtime.Decoder, _ runtime.GroupVersioner) runtime.Decoder {
	return decoder{plain, t.kind}
}

// decoder prunes and defaults what it decodes. Over a strict one, it also reports the fields that it pruned.
type decoder struct {
	plain runtime.Decoder
	kind  *Kind
}

func (d decoder) Decode(data []byte, expected *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	decoded, gvk, err := d.plain.Decode(data, expected, into)
	obj, isCustom := decoded.(*unstructured.Unstructured)
	var faults []error
	if strict, ok := runtime.AsStrictDecodingError(err); ok && isCustom {
		faults = strict.Errors()
	} else if err != nil || !isCustom {
		return decoded, gvk, err
	}
	unknown, err := d.kind.prune(obj, refuseMalformed)
	if err != nil {
		return nil, gvk, err
	}
	d.kind.fill(obj)
	if plain, ok := d.plain.(interface{ IsStrict() bool }); !ok || !plain.IsStrict() || len(faults)+len(unknown) == 0 {
		return obj, gvk, nil
	}
	for _, path := range unknown {
		faults = append(faults, fmt.Errorf("unknown field %q", path))
	}
	return obj, gvk, runtime.NewStrictDecodingError(faults)
}

// DecodeStrictly reads a manifest in JSON as a request with strict field validation would.
func (v *Version) DecodeStrictly(manifest []byte) (kind.Object, error) {
	info, _ := runtime.SerializerInfoForMediaType(v.types.SupportedMediaTypes(), runtime.ContentTypeJSON)
	obj := v.Kind.New()
	_, _, err := v.types.DecoderToVersion(info.StrictSerializer, nil).Decode(manifest, nil, obj)
	return obj, err
}
