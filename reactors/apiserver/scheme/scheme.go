// Package scheme tells Kubernetes' request handlers about Wake's kinds: their Go types, their defaults, the
// fields that select them and how they merge. There are no internal types.
package scheme

import (
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/sets"

	"wake/schemas/core"
	"wake/schemas/kind"
)

// Scheme is the types of one catalog, with their JSON, YAML and protobuf codecs.
type Scheme struct {
	*runtime.Scheme
	Codecs    serializer.CodecFactory
	structure lazyStructure
}

// New registers a catalog's kinds, and the types that only requests and answers hold.
func New(catalog *kind.Catalog) (*Scheme, error) {
	s := runtime.NewScheme()
	unstored := runtime.NewSchemeBuilder(
		authenticationv1.AddToScheme, authorizationv1.AddToScheme, autoscalingv1.AddToScheme, eventsv1.AddToScheme, addAutoscaling,
	)
	if err := unstored.AddToScheme(s); err != nil {
		return nil, fmt.Errorf("registering the types of subresources and reviews: %w", err)
	}
	s.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Binding{}, &corev1.PodLogOptions{},
		&corev1.PodExecOptions{}, &corev1.PodAttachOptions{}, &corev1.PodPortForwardOptions{})
	s.AddKnownTypes(policyv1.SchemeGroupVersion, &policyv1.Eviction{})
	metav1.AddToGroupVersion(s, policyv1.SchemeGroupVersion)

	versions := sets.New[schema.GroupVersion]()
	for _, k := range catalog.All() {
		if gv := k.GVK.GroupVersion(); !versions.Has(gv) {
			versions.Insert(gv)
			metav1.AddToGroupVersion(s, gv)
		}
		if err := register(s, k); err != nil {
			return nil, fmt.Errorf("registering %s: %w", k.Resource(), err)
		}
	}
	if err := s.AddFieldLabelConversionFunc(eventsv1.SchemeGroupVersion.WithKind("Event"), eventFields()); err != nil {
		return nil, fmt.Errorf("registering %s: %w", eventsv1.GroupName, err)
	}
	return &Scheme{Scheme: s, Codecs: newCodecs(s), structure: newStructure(s)}, nil
}

func register(s *runtime.Scheme, k *kind.Kind) error {
	s.AddKnownTypeWithName(k.GVK, k.New())
	s.AddKnownTypeWithName(k.GVK.GroupVersion().WithKind(k.GVK.Kind+"List"), k.NewList())
	s.AddTypeDefaultingFunc(k.New(), func(obj any) { k.Default(obj.(kind.Object)) })
	return s.AddFieldLabelConversionFunc(k.GVK, selectable(k))
}

// selectable refuses a field selector that could never match.
func selectable(k *kind.Kind) runtime.FieldLabelConversionFunc {
	known := sets.KeySet(k.Fields(k.New())).Insert("metadata.name", "metadata.namespace")
	return func(label, value string) (string, string, error) {
		if !known.Has(label) {
			return "", "", fmt.Errorf("field label not supported: %s; %s can be selected by %s",
				label, k.Plural, strings.Join(sets.List(known), ", "))
		}
		return label, value, nil
	}
}

// eventFields renames the events group's fields to the core group's, under which Events are stored.
func eventFields() runtime.FieldLabelConversionFunc {
	stored := selectable(core.Events.Kind)
	return func(label, value string) (string, string, error) {
		if rest, ok := strings.CutPrefix(label, "regarding."); ok {
			label = "involvedObject." + rest
		} else if label == "reportingController" {
			label = "reportingComponent"
		}
		return stored(label, value)
	}
}
