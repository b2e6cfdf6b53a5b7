// Package quantities refuses a request that holds a quantity too extreme to compute with.
//
// Kubernetes' Quantity does exact arithmetic, so decoding 1e-999999999, or comparing 1e999999999 with 1, takes a core
// for minutes and cannot be interrupted. Validation comes too late for that, so bodies are looked at before decoding.
package quantities

import (
	"bytes"
	"fmt"
	"mime"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"wake/reactors/apiserver/scheme"
)

const maxLength = 100

var longExponent = regexp.MustCompile(`[eE][+-]?0*[1-9][0-9]{3}`)

// Screen knows where the quantities are in each kind.
type Screen map[schema.GroupVersionKind]*place

// NewScreen covers every type of a scheme.
func NewScreen(types *runtime.Scheme) Screen {
	screen, known := Screen{}, places{}
	for gvk, t := range types.AllKnownTypes() {
		screen[gvk] = known.of(t)
	}
	return screen
}

// Check finds the first extreme quantity in an object or a patch that was sent for a kind.
// A malformed body passes, since its decoder explains that better.
func (s Screen) Check(gvk schema.GroupVersionKind, contentType string, body []byte) *field.Error {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	if strings.HasSuffix(mediaType, "yaml") {
		body, _ = yaml.YAMLToJSON(body)
	}
	switch mediaType {
	case string(types.JSONPatchType):
		return s[gvk].checkJSONPatch(body)
	case string(types.MergePatchType), string(types.StrategicMergePatchType), string(types.ApplyYAMLPatchType):
		if fault := s[gvk].checkJSON(nil, body); fault != nil {
			return fault
		}
	case runtime.ContentTypeProtobuf:
		var envelope runtime.Unknown
		if envelope.Unmarshal(bytes.TrimPrefix(body, []byte("k8s\x00"))) != nil {
			return nil
		}
		return s.claimed(envelope.GroupVersionKind(), gvk).checkProtobuf(nil, envelope.Raw)
	}
	claimed, err := scheme.Heading{}.Interpret(body)
	if err != nil {
		return nil
	}
	return s.claimed(*claimed, gvk).checkJSON(nil, body)
}

// claimed goes by what a body says it is, because it is decoded as that before it is refused for being the wrong kind.
func (s Screen) claimed(said, expected schema.GroupVersionKind) *place {
	if said.Kind == "" {
		said.Kind = expected.Kind
	}
	if said.Version == "" && (said.Group == "" || said.Group == expected.Group) {
		said.Group, said.Version = expected.Group, expected.Version
	}
	return s[said]
}

func checkText(path *field.Path, text string) *field.Error {
	switch {
	case len(text) > maxLength:
		return field.Invalid(path, field.OmitValueType{}, fmt.Sprintf("a quantity may have at most %d characters", maxLength))
	case longExponent.MatchString(text):
		return field.Invalid(path, text, "a quantity's exponent must be between -999 and 999")
	}
	return nil
}
