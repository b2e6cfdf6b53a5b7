package kind

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Catalog is a fixed set of kinds, and perhaps others that come and go.
type Catalog struct {
	all        []*Kind
	byResource map[string]*Kind
	byKind     map[schema.GroupKind]*Kind
	others     func() []*Kind
}

// NewCatalog collects kinds.
func NewCatalog(kinds ...*Kind) *Catalog {
	c := &Catalog{all: kinds, byResource: map[string]*Kind{}, byKind: map[schema.GroupKind]*Kind{}, others: func() []*Kind { return nil }}
	for _, k := range kinds {
		c.byResource[k.Resource()] = k
		c.byKind[k.GVK.GroupKind()] = k
	}
	return c
}

// Extended gives a catalog that has, after c's fixed kinds, those that others lists at the time of each look-up.
func (c *Catalog) Extended(others func() []*Kind) *Catalog {
	extended := *c
	extended.others = others
	return &extended
}

// All lists the kinds in the order given. Callers do not change the slice.
func (c *Catalog) All() []*Kind { return append(slices.Clip(c.all), c.others()...) }

// ByResource finds the kind of a subject's resource, or nil.
func (c *Catalog) ByResource(resource string) *Kind {
	if k, ok := c.byResource[resource]; ok || resource == "" {
		return k
	}
	return c.other(func(k *Kind) bool { return k.resource == resource })
}

// ByKind finds the kind that an owner reference or a manifest names, or nil.
func (c *Catalog) ByKind(gk schema.GroupKind) *Kind {
	if k, ok := c.byKind[gk]; ok {
		return k
	}
	return c.other(func(k *Kind) bool { return k.GVK.GroupKind() == gk })
}

func (c *Catalog) other(matches func(*Kind) bool) *Kind {
	others := c.others()
	if i := slices.IndexFunc(others, matches); i >= 0 {
		return others[i]
	}
	return nil
}
