package openapi

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/kube-openapi/pkg/handler"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"wake/schemas/apiextensions"
	"wake/schemas/gatewayapi"
)

// Custom is the established definitions. Their documents are made when a client first asks for them.
type Custom struct {
	Definitions []*apiextensions.Definition
	// WithSchemas gives the whole of one.
	WithSchemas func(*apiextensions.Definition) (*apiextensions.Definition, error)
}

// servedVersion is one version of one definition.
type servedVersion struct {
	*apiextensions.Definition
	version string
}

// addTo gives each group's version a document of version 3, and extends the embedded ones of version 2.
func (c Custom) addTo(files map[string]document) {
	var all []servedVersion
	byName := map[string][]servedVersion{}
	for _, d := range c.Definitions {
		for _, v := range d.Spec.Versions {
			if name, served := "v3/apis/"+d.Spec.Group+"/"+v.Name+".json", (servedVersion{d, v.Name}); v.Served {
				all, byName[name] = append(all, served), append(byName[name], served)
			}
		}
	}
	for name, versions := range byName {
		files[name] = made(document{mediaType: jsonType}, versions, func() ([]byte, error) { return c.v3(versions) })
	}
	// Version 2 is one document for all kinds, so the bundled ones would cost those who never use them.
	if all = slices.DeleteFunc(all, func(v servedVersion) bool { return gatewayapi.IsBundled(v.Definition) }); len(all) == 0 {
		return
	}
	asJSON, asProtobuf := files["v2.json"], files["v2.pb"]
	files["v2.json"] = made(asJSON, all, func() ([]byte, error) {
		whole, _, err := c.v2(asJSON, all)
		return whole, err
	})
	files["v2.pb"] = made(asProtobuf, all, func() ([]byte, error) {
		_, added, err := c.v2(asJSON, all)
		if err != nil {
			return nil, err
		}
		return extendProtobuf(asProtobuf, added)
	})
}

// made gives a document in place of base. Its hash is of what it is made from, so listing it does not make it.
func made(base document, from []servedVersion, content func() ([]byte, error)) document {
	sources := []byte(base.hash)
	for _, v := range from {
		sources = fmt.Appendf(sources, " %s %d %s", v.UID, v.Generation, v.version)
	}
	return document{hash: fmt.Sprintf("%X", sha256.Sum256(sources)), mediaType: base.mediaType, compressed: sync.OnceValues(func() ([]byte, error) {
		plain, err := content()
		if err != nil {
			return nil, err
		}
		var out bytes.Buffer
		compressor := gzip.NewWriter(&out)
		_, err = compressor.Write(plain)
		err = errors.Join(err, compressor.Close())
		return out.Bytes(), err
	})}
}

// describe applies one of the library's builders to each version.
func describe[T any](c Custom, versions []servedVersion, v2 bool, build func(*apiextensions.Definition, string, builder.Options) (T, error)) ([]T, error) {
	parts := make([]T, len(versions))
	for i, v := range versions {
		whole, err := c.WithSchemas(v.Definition)
		if err == nil {
			parts[i], err = build(whole, v.version, builder.Options{V2: v2, IncludeSelectableFields: true})
		}
		if err != nil {
			return nil, fmt.Errorf("describing version %s of %s: %w", v.version, v.Name, err)
		}
	}
	return parts, nil
}

func (c Custom) v3(versions []servedVersion) ([]byte, error) {
	parts, err := describe[*spec3.OpenAPI](c, versions, false, builder.BuildOpenAPIV3)
	if err != nil {
		return nil, err
	}
	merged, err := builder.MergeSpecsV3(parts...)
	if err != nil {
		return nil, err
	}
	return json.Marshal(merged)
}

// swagger is a document of version 2, with no more decoded than it takes to merge two.
type swagger struct {
	Swagger     string                     `json:"swagger"`
	Info        json.RawMessage            `json:"info"`
	Paths       map[string]json.RawMessage `json:"paths"`
	Definitions map[string]json.RawMessage `json:"definitions"`
	Parameters  map[string]json.RawMessage `json:"parameters,omitempty"`
}

// v2 gives the embedded document with the custom kinds in it, and a document of only what they add.
func (c Custom) v2(embedded document, versions []servedVersion) (whole, added []byte, err error) {
	var base swagger
	if plain, err := embedded.plain(); err != nil {
		return nil, nil, err
	} else if err := json.Unmarshal(plain, &base); err != nil {
		return nil, nil, err
	}
	parts, err := describe[*spec.Swagger](c, versions, true, builder.BuildOpenAPIV2)
	if err != nil {
		return nil, nil, err
	}
	var extra swagger
	for _, part := range parts {
		part.Definitions = handler.PruneDefaults(part.Definitions)
		encoded, err := json.Marshal(part)
		if err = errors.Join(err, json.Unmarshal(encoded, &extra)); err != nil { // which adds to the maps
			return nil, nil, err
		}
	}
	extra.Info = base.Info
	base.Paths, base.Definitions, base.Parameters = extend(base.Paths, extra.Paths), extend(base.Definitions, extra.Definitions), extend(base.Parameters, extra.Parameters)
	whole, wholeErr := json.Marshal(base)
	added, addedErr := json.Marshal(extra)
	return whole, added, errors.Join(wholeErr, addedErr)
}

// extend gives the members of both, and takes out of extra those that base has already.
func extend(base, extra map[string]json.RawMessage) map[string]json.RawMessage {
	maps.DeleteFunc(extra, func(name string, _ json.RawMessage) bool { return base[name] != nil })
	both := map[string]json.RawMessage{}
	maps.Copy(both, base)
	maps.Copy(both, extra)
	return both
}

// extendProtobuf relies on one message after another being read as their merger. Parsing the whole takes seconds.
func extendProtobuf(embedded document, added []byte) ([]byte, error) {
	parsed, err := openapiv2.ParseDocument(added)
	if err != nil {
		return nil, err
	}
	base, baseErr := embedded.plain()
	extra, extraErr := proto.Marshal(parsed)
	return slices.Concat(base, extra), errors.Join(baseErr, extraErr)
}
