package apiserver

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"k8s.io/utils/lru"

	"wake/reactors/apiserver/custom"
	"wake/reactors/apiserver/discovery"
	"wake/reactors/apiserver/openapi"
	"wake/reactors/apiserver/resources"
	"wake/reactors/apiserver/store"
	"wake/schemas/apiextensions"
)

// rememberedEditions allows for the present and a few visitors to the past.
const rememberedEditions = 4

// documents are the paths that name no resource. Discovery and OpenAPI have an edition for each set of definitions.
type documents struct {
	// fixed has them all for a cluster with only the bundled definitions.
	fixed    map[string]http.Handler
	builtin  []resources.Resource
	address  string
	custom   *custom.Kinds
	editions *lru.Cache
}

// find gives nil if a reader with that context has no such path.
func (d *documents) find(ctx context.Context, path string) (http.Handler, error) {
	if path != "/apis" && !strings.HasPrefix(path, "/apis/") && !strings.HasPrefix(path, "/openapi/") {
		return d.fixed[path], nil
	}
	established, err := d.custom.Established(ctx)
	if len(established) == 0 || err != nil {
		return d.fixed[path], err
	}
	var key struct {
		versions string
		past     bool
	}
	versions := make([]string, len(established))
	for i, definition := range established {
		versions[i] = definition.ResourceVersion
	}
	key.versions = strings.Join(versions, " ")
	_, key.past = store.PastOf(ctx)
	if edition, ok := d.editions.Get(key); ok {
		return edition.(map[string]http.Handler)[path], nil
	}
	edition, err := d.edit(established)
	if err != nil {
		return nil, err
	}
	d.editions.Add(key, edition)
	return edition[path], nil
}

func (d *documents) edit(established []*apiextensions.Definition) (map[string]http.Handler, error) {
	inForce := custom.WithBundled(established)
	edition, err := discovery.Routes(slices.Concat(d.builtin, custom.Served(inForce)), d.address)
	if err != nil {
		return nil, err
	}
	schemas, err := openapi.Routes(openapi.Custom{Definitions: inForce, WithSchemas: d.custom.WithSchemas})
	maps.Copy(edition, schemas)
	return edition, err
}
