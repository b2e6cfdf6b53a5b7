package openapi

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"wake/reactors/apiserver/resources"
)

// Schema gives the published schema of a built-in kind, with no references left in it. It reads the document anew.
func Schema(gvk schema.GroupVersionKind) (*spec.Schema, error) {
	const prefix = "#/components/schemas/"
	d, err := load("documents/v3/" + resources.Prefix(gvk.GroupVersion()) + ".json.gz")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", gvk, resolver.ErrSchemaNotFound)
	}
	text, err := d.plain()
	if err != nil {
		return nil, err
	}
	var published struct {
		Components struct{ Schemas map[string]*spec.Schema }
	}
	if err := json.Unmarshal(text, &published); err != nil {
		return nil, fmt.Errorf("reading the OpenAPI document of %s: %w", gvk.GroupVersion(), err)
	}
	byReference := func(reference string) (*spec.Schema, bool) {
		s, ok := published.Components.Schemas[reference[len(prefix):]]
		return s, ok
	}
	for name, s := range published.Components.Schemas {
		var kinds []schema.GroupVersionKind
		if s.Extensions.GetObject("x-kubernetes-group-version-kind", &kinds) == nil && slices.Contains(kinds, gvk) {
			return resolver.PopulateRefs(byReference, prefix+name)
		}
	}
	return nil, fmt.Errorf("%s: %w", gvk, resolver.ErrSchemaNotFound)
}
