package scheme

import (
	"io"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	kjson "k8s.io/apimachinery/pkg/runtime/serializer/json"
)

func newCodecs(s *runtime.Scheme) serializer.CodecFactory {
	codecs := serializer.NewCodecFactory(s,
		serializer.WithStreamingCollectionEncodingToJSON(), serializer.WithStreamingCollectionEncodingToProtobuf())
	// The factory has no option for this, but hands out its own list.
	formats := codecs.SupportedMediaTypes()
	for i, format := range formats {
		if format.MediaType == runtime.ContentTypeJSON {
			formats[i].Serializer, formats[i].StrictSerializer = newQuickJSON(s, false), newQuickJSON(s, true)
			formats[i].StreamSerializer.Serializer = formats[i].Serializer
		}
	}
	return codecs
}

// quickJSON is Kubernetes' JSON serializer with a short cut for the usual case: one object of a built-in type, with nothing
// wrong with it. All else takes the long way, so that errors and warnings are the ones that clients know.
type quickJSON struct {
	*kjson.Serializer
	types *runtime.Scheme
}

func newQuickJSON(s *runtime.Scheme, strict bool) quickJSON {
	return quickJSON{kjson.NewSerializerWithOptions(Heading{}, s, s, kjson.SerializerOptions{StreamingCollectionsEncoding: true, Strict: strict}), s}
}

var flawless = json.JoinOptions(onePass, json.MatchCaseInsensitiveNames(false), json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(false))

func (q quickJSON) Decode(body []byte, expected *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if expected == nil || !q.isBlank(into, *expected) {
		return q.Serializer.Decode(body, expected, into)
	}
	if json.Unmarshal(body, into, flawless) == nil && claims(into, *expected) {
		return into, new(*expected), nil
	}
	reflect.ValueOf(into).Elem().SetZero()
	return q.Serializer.Decode(body, expected, into)
}

// isBlank reports whether obj is the zero value of a built-in kind's type.
func (q quickJSON) isBlank(obj runtime.Object, gvk schema.GroupVersionKind) bool {
	value := reflect.ValueOf(obj)
	return value.Kind() == reflect.Pointer && value.Type().Elem() == q.types.AllKnownTypes()[gvk] && !value.IsNil() && value.Elem().IsZero()
}

// claims reports whether an object says that it is of a kind, or says nothing.
func claims(obj runtime.Object, gvk schema.GroupVersionKind) bool {
	said, ok := obj.GetObjectKind().(*metav1.TypeMeta)
	return ok && (said.Kind == "" || said.Kind == gvk.Kind) && (said.APIVersion == "" || said.APIVersion == gvk.GroupVersion().String())
}

func (q quickJSON) Encode(obj runtime.Object, w io.Writer) error {
	if cacheable, ok := obj.(runtime.CacheableObject); ok {
		return cacheable.CacheEncode(q.Identifier(), q.Encode, w)
	}
	if meta.IsListType(obj) { // which is streamed
		return q.Serializer.Encode(obj, w)
	}
	encoded, err := json.Marshal(obj, jsonv1.DefaultOptionsV1())
	if err == nil {
		_, err = w.Write(append(encoded, '\n'))
	}
	return err
}
