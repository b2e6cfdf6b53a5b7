package projections

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"wake/schemas/apiextensions"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/kind"
)

// viewedKind gives the kind under which views hold a stored object, or nil if they do not.
func (p *Projection) viewedKind(s event.Subject, object []byte) *kind.Kind {
	switch k := cmp.Or(p.catalog.ByResource(s.Resource), gatewayapi.Kinds.ByResource(s.Resource)); {
	case k == nil:
		return apiextensions.KindOfStored(s, object)
	case k.Unviewed:
		return nil
	default:
		return k
	}
}

// viewsAll reports whether a view holds every object of a resource, and so knows without Pebble which do not exist.
func (p *Projection) viewsAll(resource string) bool {
	k := p.catalog.ByResource(resource)
	return k != nil && !k.Unviewed
}

// viewedDigest stands for the built-in kinds that views hold. A server that follows a newer leader folds the objects of
// kinds that it does not know into no view, so it must rebuild once it knows them.
func viewedDigest(catalog *kind.Catalog) []byte {
	digest := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(viewedBuiltins(catalog))), " ")))
	return digest[:]
}

func viewedBuiltins(catalog *kind.Catalog) (resources []string) {
	for _, k := range catalog.All() {
		if !k.Unviewed {
			resources = append(resources, k.Resource())
		}
	}
	return resources
}

// Catalog holds every kind that history can be asked about: the built-in ones, those that are defined when it is
// consulted, and those of which the log still has objects though their definitions are gone.
func (p *Projection) Catalog() *kind.Catalog {
	return p.catalog.Extended(func() []*kind.Kind {
		kinds, err := p.customKinds()
		if err != nil {
			slog.Error("cannot tell which custom kinds the log has had", "error", err)
		}
		return kinds
	})
}

func (p *Projection) customKinds() ([]*kind.Kind, error) {
	now := p.At(0)
	defer now.Close()
	kinds := now.latest.CustomKinds()
	resources, err := customResources(now.snapshot)
	for _, resource := range resources {
		if slices.ContainsFunc(kinds, func(k *kind.Kind) bool { return k.Resource() == resource }) {
			continue
		}
		k, kindErr := now.formerKind(resource)
		if err = errors.Join(err, kindErr); k != nil {
			kinds = append(kinds, k)
		}
	}
	return kinds, err
}

// formerKind learns a kind from one of its objects.
func (m *Moment) formerKind(resource string) (k *kind.Kind, err error) {
	err = scan(m.snapshot, space(versionSpace).text(resource+"/").bounds(), backward, func(key, op []byte) error {
		if op[0] == opCode(event.Note) {
			return nil
		}
		ev, err := m.p.Event(trailingSeq(key))
		if IsTrimmed(err) {
			return nil
		} else if err != nil {
			return err
		}
		k = apiextensions.KindOfStored(ev.Subject, ev.Data.Object)
		return errStop
	})
	return k, err
}

// customResources lists those of which any version is kept, with one seek for each resource.
func customResources(r pebble.Reader) (resources []string, err error) {
	it, err := r.NewIter(space(versionSpace).bounds())
	if err != nil {
		return nil, err
	}
	for valid := it.First(); valid; {
		resource, _, named := bytes.Cut(it.Key()[1:], []byte("/"))
		if !named {
			valid = it.Next()
			continue
		}
		if apiextensions.IsCustom(string(resource)) {
			resources = append(resources, string(resource))
		}
		valid = it.SeekGE(space(versionSpace).text(string(resource) + "/").bounds().UpperBound)
	}
	return resources, it.Close()
}

// viewedResources lists the resources whose objects a view at any kept moment may hold.
func (m *Moment) viewedResources() ([]string, error) {
	resources, err := customResources(m.snapshot)
	resources = slices.DeleteFunc(resources, func(resource string) bool { return m.p.catalog.ByResource(resource) != nil })
	return append(resources, viewedBuiltins(m.p.catalog)...), err
}
