package scheme

import (
	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	kjson "k8s.io/apimachinery/pkg/runtime/serializer/json"
)

// Heading finds the kind that a body claims, as Kubernetes does, but in one quick pass where that makes two slow ones.
type Heading struct{}

var onePass = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

// Interpret implements kjson.MetaFactory.
func (Heading) Interpret(body []byte) (*schema.GroupVersionKind, error) {
	var said runtime.TypeMeta
	if json.Unmarshal(body, &said, onePass) != nil {
		return kjson.DefaultMetaFactory.Interpret(body) // for the error that clients know
	}
	version, err := schema.ParseGroupVersion(said.APIVersion)
	if err != nil {
		return nil, err
	}
	return new(version.WithKind(said.Kind)), nil
}

func newCodecs(s *runtime.Scheme) serializer.CodecFactory {
	codecs := serializer.NewCodecFactory(s,
		serializer.WithStreamingCollectionEncodingToJSON(), serializer.WithStreamingCollectionEncodingToProtobuf())
	// The factory has no option for this, but hands out its own list.
	formats := codecs.SupportedMediaTypes()
	for i, format := range formats {
		if format.MediaType == runtime.ContentTypeJSON {
			formats[i].Serializer = kjson.NewSerializerWithOptions(Heading{}, s, s, kjson.SerializerOptions{StreamingCollectionsEncoding: true})
			formats[i].StrictSerializer = kjson.NewSerializerWithOptions(Heading{}, s, s, kjson.SerializerOptions{StreamingCollectionsEncoding: true, Strict: true})
		}
	}
	return codecs
}
