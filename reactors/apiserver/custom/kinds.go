// Package custom serves the objects of CustomResourceDefinitions, through the same registry as those of built-in kinds.
//
// A definition is compiled when its objects are first asked for, and again once it has changed. Its schema, rules and
// conversions are carried out by k8s.io/apiextensions-apiserver's libraries. They apply as an object passes between a
// request and the log, so all that reads the log itself, the past included, sees objects as they were stored.
package custom

import (
	"context"
	"maps"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/conversion"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apiserver/pkg/util/webhook"

	"wake/reactors/apiserver/scheme"
	"wake/reactors/apiserver/store"
	"wake/schemas/apiextensions"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

var definitions = apiextensions.CustomResourceDefinitions

// Kinds is the custom kinds of one store.
type Kinds struct {
	store      *store.Store
	builtin    *scheme.Scheme
	converters func() (*conversion.CRConverterFactory, error)

	mu sync.Mutex
	// compiled is by the name of a definition, and loses those that are out of date whenever it gains one.
	compiled map[string]*Kind
}

// NewKinds does no work until a kind is asked for. Services leads to the conversion webhooks that are behind one,
// and the transport, unless nil, is how they are reached.
func NewKinds(st *store.Store, builtin *scheme.Scheme, services webhook.ServiceResolver, transport webhook.AuthenticationInfoResolverWrapper) *Kinds {
	return &Kinds{
		store: st, builtin: builtin, compiled: map[string]*Kind{},
		converters: sync.OnceValues(func() (*conversion.CRConverterFactory, error) {
			return conversion.NewCRConverterFactory(services, transport)
		}),
	}
}

// Find gives the kind of a resource such as backups.example.com, or nil if no definition of that name is in force.
// In the past, it goes by the definition of that time.
func (all *Kinds) Find(ctx context.Context, resource string) (*Kind, error) {
	if !apiextensions.IsCustom(resource) {
		return nil, nil
	}
	if _, past := store.PastOf(ctx); past {
		d, err := all.read(ctx, resource)
		if d == nil {
			return nil, err
		}
		return all.newKind(asStored(d), verbatim), nil
	}
	all.mu.Lock()
	k := all.compiled[resource]
	all.mu.Unlock()
	if k != nil && k.isCurrent() {
		return k, nil
	}
	// This is no part of the caller's transaction, which would otherwise depend on whether the kind was compiled already.
	d, err := all.read(context.Background(), resource) //nolint:contextcheck // as said
	if d == nil {
		return nil, err
	}
	return all.remember(all.newKind(d, bySchema)), nil
}

func (all *Kinds) read(ctx context.Context, name string) (*apiextensions.Definition, error) {
	obj, err := all.store.Get(ctx, definitions.Kind, definitions.Subject("", name))
	if d, ok := obj.(*apiextensions.Definition); ok && apiextensions.Established(d) {
		d.ManagedFields, d.Annotations = nil, nil
		return d, nil
	}
	if err == nil && gatewayapi.Outline(name) != nil {
		return gatewayapi.Bundled(name)
	}
	return nil, err
}

// remember keeps a kind, unless another request has just kept the same.
func (all *Kinds) remember(k *Kind) *Kind {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.compiled, func(_ string, k *Kind) bool { return !k.isCurrent() })
	if rival, ok := all.compiled[k.definition.Name]; ok {
		return rival
	}
	all.compiled[k.definition.Name] = k
	return k
}

// Undefined gives a stand-in for the kind of an object that has outlived its definition, so that it can be deleted.
func (all *Kinds) Undefined(stored *kind.Kind) *Kind {
	d := &apiextensions.Definition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: stored.GVK.Group, Scope: apiextensionsv1.ClusterScoped,
		Names:    apiextensionsv1.CustomResourceDefinitionNames{Plural: stored.Plural, Kind: stored.GVK.Kind},
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: stored.GVK.Version, Storage: true}},
	}}
	if stored.Namespaced {
		d.Spec.Scope = apiextensionsv1.NamespaceScoped
	}
	definitions.Default(d)
	d.Name, d.Status.AcceptedNames = stored.Resource(), d.Spec.Names
	return all.newKind(d, verbatim)
}

// asStored makes a past definition into one that needs neither schema nor webhook. What a webhook would answer today is
// not history, so a kind that had one is served only in its storage version.
func asStored(d *apiextensions.Definition) *apiextensions.Definition {
	apiextensions.DropSchemas(d)
	if d.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter {
		for i, v := range d.Spec.Versions {
			d.Spec.Versions[i].Served = v.Storage
		}
	}
	return d
}

// isCurrent reports whether the definition is still as it was compiled, as far as that matters to its objects.
func (k *Kind) isCurrent() bool {
	now := k.all.store.View().Definition(k.definition.Name)
	return now != nil && now.UID == k.definition.UID && now.Generation == k.definition.Generation &&
		equality.Semantic.DeepEqual(now.Status.AcceptedNames, k.definition.Status.AcceptedNames)
}

// AwaitChange returns true once the definition has changed or gone, or false if ctx ends first.
func (k *Kind) AwaitChange(ctx context.Context) bool {
	for projection := k.all.store.Projection(); ; {
		// Only the signal is wanted, which comes even with an error.
		_, _, changed, _ := projection.Changes(definitions.Resource(), projection.Cursor().Seq) //nolint:dogsled // as said
		if !k.isCurrent() {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}
