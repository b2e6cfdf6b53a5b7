package custom

import (
	"fmt"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/version"

	"wake/reactors/apiserver/resources"
	"wake/schemas/apiextensions"
)

// treatment is what is done to objects on their way to and from the log.
type treatment bool

const (
	// bySchema prunes, defaults and converts them.
	bySchema treatment = false
	// verbatim at most gives them another apiVersion, and that only if the definition says that this is all it takes.
	verbatim treatment = true
)

// Kind is one definition, whose parts are compiled as they are needed.
type Kind struct {
	all        *Kinds
	definition *apiextensions.Definition
	treatment  treatment

	schemas   map[string]func() (*versionSchema, error)
	versions  map[string]func() (*Version, error)
	converter func() (runtime.ObjectConvertor, error)
	structure func() (managedfields.TypeConverter, error)
	// equivalents tells admission which versions and subresources stand for the same objects.
	equivalents runtime.EquivalentResourceRegistry
}

func (all *Kinds) newKind(d *apiextensions.Definition, t treatment) *Kind {
	k := &Kind{
		all: all, definition: d, treatment: t, equivalents: runtime.NewEquivalentResourceRegistry(),
		schemas: map[string]func() (*versionSchema, error){}, versions: map[string]func() (*Version, error){},
	}
	k.converter, k.structure = sync.OnceValues(k.newConverter), sync.OnceValues(k.newStructure)
	for _, v := range d.Spec.Versions {
		k.schemas[v.Name] = sync.OnceValues(func() (*versionSchema, error) { return newSchema(v.Schema) })
		k.versions[v.Name] = sync.OnceValues(func() (*Version, error) { return k.newVersion(v) })
		for _, r := range resourcesOf(d, v) {
			k.equivalents.RegisterKindFor(r.GVR, r.Subresource, r.GVK)
		}
	}
	return k
}

// Version gives one of the kind's versions, served or not, or nil if it has no such version.
func (k *Kind) Version(name string) (*Version, error) {
	compile, ok := k.versions[name]
	if !ok {
		return nil, nil
	}
	v, err := compile()
	if err != nil {
		return nil, fmt.Errorf("compiling version %s of %s: %w", name, k.definition.Name, err)
	}
	return v, nil
}

// StorageVersion is the name of the version in which objects are written.
func (k *Kind) StorageVersion() string { return apiextensions.StorageVersion(k.definition) }

func (k *Kind) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: k.definition.Spec.Group, Kind: k.definition.Spec.Names.Kind}
}

// deprecation is the warning for those who use a version, if it has one.
func (k *Kind) deprecation(v apiextensionsv1.CustomResourceDefinitionVersion) string {
	if !v.Deprecated {
		return ""
	} else if v.DeprecationWarning != nil {
		return *v.DeprecationWarning
	}
	gk, best := k.groupKind(), v.Name
	for _, other := range k.definition.Spec.Versions {
		if other.Served && !other.Deprecated && version.CompareKubeAwareVersionStrings(other.Name, best) > 0 {
			best = other.Name
		}
	}
	warning := fmt.Sprintf("%s/%s %s is deprecated", gk.Group, v.Name, gk.Kind)
	if best != v.Name {
		warning += fmt.Sprintf("; use %s/%s %s", gk.Group, best, gk.Kind)
	}
	return warning
}

// Resource finds the version's collection or, if it is named, one of its subresources.
func (v *Version) Resource(subresource string) (resources.Resource, bool) {
	i := slices.IndexFunc(v.resources, func(r resources.Resource) bool { return r.Subresource == subresource })
	if i < 0 {
		return resources.Resource{}, false
	}
	return v.resources[i], true
}
