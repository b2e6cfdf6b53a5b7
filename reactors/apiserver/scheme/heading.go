package scheme

import (
	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
