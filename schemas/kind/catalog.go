package kind

import "k8s.io/apimachinery/pkg/runtime/schema"

// Catalog is an immutable set of kinds.
type Catalog struct {
	all        []*Kind
	byResource map[string]*Kind
	byKind     map[schema.GroupKind]*Kind
}

// NewCatalog collects kinds.
func NewCatalog(kinds ...*Kind) *Catalog {
	c := &Catalog{all: kinds, byResource: map[string]*Kind{}, byKind: map[schema.GroupKind]*Kind{}}
	for _, k := range kinds {
		c.byResource[k.Resource()] = k
		c.byKind[k.GVK.GroupKind()] = k
	}
	return c
}

// All lists the kinds in the order given. Callers do not change the slice.
func (c *Catalog) All() []*Kind { return c.all }

// ByResource finds the kind of a subject's resource, or nil.
func (c *Catalog) ByResource(resource string) *Kind { return c.byResource[resource] }

// ByKind finds the kind that an owner reference or a manifest names, or nil.
func (c *Catalog) ByKind(gk schema.GroupKind) *Kind { return c.byKind[gk] }
