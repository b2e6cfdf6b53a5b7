package deputy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	kjson "sigs.k8s.io/json"

	"wake/schemas/autoscaling"
	"wake/schemas/kind"
)

// applying gives the intent of `kubectl apply` with a manifest.
func (s *Service) applying(manifest json.RawMessage) (intent, error) {
	var obj unstructured.Unstructured
	if err := obj.UnmarshalJSON(manifest); err != nil {
		return intent{}, errors.New("it is not an object with an apiVersion and a kind")
	}
	gvk := obj.GroupVersionKind()
	k := s.Catalog.ByKind(gvk.GroupKind())
	switch {
	case k == nil || k.GVK != gvk && !k.Custom && gvk != autoscaling.InV1.GVK:
		return intent{}, fmt.Errorf("the cluster stores no kind %s in %s", gvk.Kind, gvk.GroupVersion())
	case obj.GetName() == "":
		return intent{}, fmt.Errorf("the %s has no metadata.name", gvk.Kind)
	case !k.Namespaced:
		obj.SetNamespace("")
	case obj.GetNamespace() == "":
		return intent{}, fmt.Errorf("%s %s has no metadata.namespace", gvk.Kind, obj.GetName())
	}
	applied, err := withLastApplied(&obj)
	return intent{kind: k, subject: k.SubjectOf(&obj), version: gvk.Version, updateVerb: "patch", next: func(_ context.Context, current kind.Object) (kind.Object, error) {
		if err := s.API.Screen(gvk, obj.GetName(), applied); err != nil {
			return nil, err
		}
		next, err := mergedIn(gvk, k, applied, current)
		if err != nil {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("%s %q: %v", k.GVK.Kind, obj.GetName(), err))
		}
		return next, nil
	}}, err
}

// withLastApplied encodes a manifest with a copy of itself in the annotation from which the next apply learns what to remove.
func withLastApplied(obj *unstructured.Unstructured) ([]byte, error) {
	path := []string{"metadata", "annotations"}
	found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...) // the name shows that metadata is a map
	annotations, ok := found.(map[string]any)
	if !ok && found != nil {
		return nil, errors.New("metadata.annotations is not a map")
	} else if !ok {
		annotations = map[string]any{}
		obj.Object[path[0]].(map[string]any)[path[1]] = annotations
	}
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	itself, err := obj.MarshalJSON()
	if err != nil {
		return nil, err
	}
	annotations[corev1.LastAppliedConfigAnnotation] = string(itself)
	return obj.MarshalJSON()
}

// mergedIn is merged for a manifest in any version that is served.
func mergedIn(gvk schema.GroupVersionKind, k *kind.Kind, manifest []byte, current kind.Object) (kind.Object, error) {
	if gvk != autoscaling.InV1.GVK {
		return merged(k, manifest, current)
	}
	return autoscaling.EditInV1(current, func(older kind.Object) (kind.Object, error) { return merged(autoscaling.InV1.Kind, manifest, older) })
}

// merged gives what a three-way merge of a manifest makes of an object, which may be nil.
func merged(k *kind.Kind, manifest []byte, current kind.Object) (kind.Object, error) {
	if current == nil {
		return decodeStrictly(k, manifest)
	}
	live, err := k.Encode(current)
	if err != nil {
		return nil, err
	}
	patched, err := patch(k, []byte(current.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), manifest, live)
	if err != nil {
		return nil, err
	}
	next, err := decodeStrictly(k, patched)
	if err == nil && next.GetResourceVersion() != current.GetResourceVersion() {
		return nil, errors.New("it has been modified since the manifest's metadata.resourceVersion")
	}
	return next, err
}

// patch changes live as a manifest differs from it, and from the one that was applied last.
func patch(k *kind.Kind, last, manifest, live []byte) ([]byte, error) {
	if k.Custom { // which has no Go type to say how its lists merge
		changes, err := jsonmergepatch.CreateThreeWayJSONMergePatch(last, manifest, live)
		if err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(live, changes)
	}
	structure, err := strategicpatch.NewPatchMetaFromStruct(k.New())
	if err != nil {
		return nil, err
	}
	changes, err := strategicpatch.CreateThreeWayMergePatch(last, manifest, live, structure, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(live, changes, structure)
}

func decodeStrictly(k *kind.Kind, encoded []byte) (kind.Object, error) {
	obj := k.New()
	unknown, err := kjson.UnmarshalStrict(encoded, obj)
	if err == nil && len(unknown) > 0 {
		err = fmt.Errorf("strict decoding error: %w", unknown[0])
	}
	return obj, err
}
