package custom

import (
	"errors"

	internal "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// versionSchema is one version's schema in the forms that the libraries take. Without a schema, it lets anything pass.
type versionSchema struct {
	structure     *structural.Structural
	whole, status validation.SchemaValidator
}

func newSchema(given *apiextensionsv1.CustomResourceValidation) (s *versionSchema, err error) {
	s = &versionSchema{}
	props := &internal.JSONSchemaProps{}
	if given != nil && given.OpenAPIV3Schema != nil {
		if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(given.OpenAPIV3Schema, props, nil); err != nil {
			return nil, err
		}
		if s.structure, err = structural.NewStructural(props); err != nil {
			return nil, err
		}
		s.structure = s.structure.DeepCopy() // it shares its defaults with props
		if err := defaulting.PruneDefaults(s.structure); err != nil {
			return nil, err
		}
	}
	var wholeErr, statusErr error
	s.whole, _, wholeErr = validation.NewSchemaValidator(props)
	s.status, _, statusErr = validation.NewSchemaValidator(new(props.Properties["status"]))
	return s, errors.Join(wholeErr, statusErr)
}

// malformed says what becomes of a field of metadata that has the wrong type.
type malformed bool

const (
	refuseMalformed malformed = false
	// dropMalformed is for what is stored, where a later schema may call a field metadata that was not.
	dropMalformed malformed = true
)

// schemaOf gives the schema of an object's version, or nil if it is not of this kind or there is none.
func (k *Kind) schemaOf(obj *unstructured.Unstructured) (*structural.Structural, error) {
	gvk := obj.GroupVersionKind()
	compile, ok := k.schemas[gvk.Version]
	if !ok || gvk.GroupKind() != k.groupKind() {
		return nil, nil
	}
	s, err := compile()
	if err != nil {
		return nil, err
	}
	return s.structure, nil
}

// prune removes the fields that an object's schema does not have, and gives their paths.
func (k *Kind) prune(obj *unstructured.Unstructured, m malformed) ([]string, error) {
	s, err := k.schemaOf(obj)
	if s == nil {
		return nil, err
	}
	metadata, found, unknown, err := objectmeta.GetObjectMetaWithOptions(obj.Object, objectmeta.ObjectMetaOptions{
		DropMalformedFields: bool(m), ReturnUnknownFieldPaths: true,
	})
	if err != nil {
		return nil, err
	}
	unknown = append(unknown, pruning.PruneWithOptions(obj.Object, s, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(obj.Object, s)
	fault, embedded := objectmeta.CoerceWithOptions(nil, obj.Object, s, false, objectmeta.CoerceOptions{
		DropInvalidFields: bool(m), ReturnUnknownFieldPaths: true,
	})
	if fault != nil {
		return nil, fault
	}
	if found {
		err = objectmeta.SetObjectMeta(obj.Object, metadata)
	}
	return append(unknown, embedded...), err
}

// fill gives an object its schema's defaults. A schema that does not compile has been reported by prune.
func (k *Kind) fill(obj *unstructured.Unstructured) {
	if s, _ := k.schemaOf(obj); s != nil {
		defaulting.Default(obj.Object, s)
	}
}
