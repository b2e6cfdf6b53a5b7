package custom

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"wake/schemas/apiextensions"
	"wake/schemas/kind"
)

func (k *Kind) newConverter() (runtime.ObjectConvertor, error) {
	factory, err := k.all.converters()
	if err != nil {
		return nil, err
	}
	_, inPlace, err := factory.NewConverter(k.definition)
	return inPlace, err
}

// MayCall reports whether reading or writing one of the kind's objects may wait for a conversion webhook.
func (k *Kind) MayCall() bool {
	return k.definition.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter && k.treatment != verbatim
}

// convert gives an object, which it may change, in another version.
func (k *Kind) convert(obj *unstructured.Unstructured, version string) (*unstructured.Unstructured, error) {
	target := k.groupKind().WithVersion(version)
	switch {
	case obj.GroupVersionKind() == target:
		return obj, nil
	case k.definition.Spec.Conversion.Strategy != apiextensionsv1.WebhookConverter:
		obj.SetAPIVersion(target.GroupVersion().String())
		return obj, nil
	case k.treatment == verbatim:
		return obj, nil
	}
	converter, err := k.converter()
	if err != nil {
		return nil, apierrors.NewInternalError(fmt.Errorf("the conversion webhook of %s cannot be called: %w", k.definition.Name, err))
	}
	converted, err := converter.ConvertToVersion(obj, target.GroupVersion())
	if err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	return converted.(*unstructured.Unstructured), nil
}

// storedAs gives the kind by which the store keeps objects in the storage version, and hands them over in another.
func (k *Kind) storedAs(version string) *kind.Kind {
	names := namesOf(k.definition, version)
	served := apiextensions.NewKind(names)
	encode, decode := served.Encode, served.Decode
	served.Default = func(obj kind.Object) { k.fill(obj.(*unstructured.Unstructured)) }
	served.Encode = func(obj kind.Object) ([]byte, error) {
		stored, err := k.recast(obj.(*unstructured.Unstructured).DeepCopy(), k.StorageVersion())
		if err != nil {
			return nil, err
		}
		return encode(stored)
	}
	served.Decode = func(data []byte) (kind.Object, error) {
		obj, err := decode(data)
		if err != nil {
			return nil, err
		}
		stored := obj.(*unstructured.Unstructured)
		if _, err := k.prune(stored, dropMalformed); err != nil {
			return nil, err
		}
		if k.fill(stored); stored.GroupVersionKind() == names.GVK {
			return stored, nil
		}
		return k.recast(stored, version)
	}
	return served
}

// recast converts an object, and prunes it of whatever a webhook has added that the schema lacks.
func (k *Kind) recast(obj *unstructured.Unstructured, version string) (kind.Object, error) {
	obj, err := k.convert(obj, version)
	if err == nil {
		_, err = k.prune(obj, refuseMalformed)
	}
	if err != nil {
		return nil, err
	}
	return obj, nil
}

// ConvertToVersion implements runtime.ObjectConvertor.
func (t types) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	obj, ok := in.(*unstructured.Unstructured)
	if !ok {
		return t.Scheme.ConvertToVersion(in, target)
	}
	gvk, ok := target.KindForGroupVersionKinds([]schema.GroupVersionKind{obj.GroupVersionKind()})
	if !ok || t.kind.versions[gvk.Version] == nil {
		// By this error, field management knows to forget who owned fields in a version that has been dropped.
		return nil, runtime.NewNotRegisteredGVKErrForTarget(t.kind.definition.Name, obj.GroupVersionKind(), target)
	}
	converted, err := t.kind.convert(obj.DeepCopy(), gvk.Version)
	if err != nil {
		return nil, err
	}
	return converted, nil
}

// Convert implements runtime.ObjectConvertor.
func (t types) Convert(in, out, context any) error {
	from, isCustom := in.(*unstructured.Unstructured)
	into, staysCustom := out.(*unstructured.Unstructured)
	if !isCustom || !staysCustom {
		return t.Scheme.Convert(in, out, context)
	}
	converted, err := t.kind.convert(from.DeepCopy(), into.GroupVersionKind().Version)
	if err == nil {
		*into = *converted
	}
	return err
}
