// Package openapi serves the API's schemas, by which kubectl and helm validate, merge and explain manifests.
// Those of built-in kinds are generated ahead of time and embedded gzipped, so they cost no memory and no time at start.
package openapi

//go:generate go run ./generate documents

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"strconv"
	"strings"

	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
)

//go:embed documents
var documents embed.FS

const (
	jsonType     = "application/json"
	protobufType = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf"
)

// Routes gives a handler for each path under /openapi.
func Routes(custom Custom) (map[string]http.Handler, error) {
	files := map[string]document{}
	err := fs.WalkDir(documents, "documents", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		files[strings.TrimSuffix(strings.TrimPrefix(path, "documents/"), ".gz")], err = load(path)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the OpenAPI documents: %w", err)
	}
	custom.addTo(files)

	routes := map[string]http.Handler{"/openapi/v2": v2(files["v2.json"], files["v2.pb"])}
	index := map[string]map[string]string{}
	for name, d := range files {
		if groupVersion, ok := strings.CutPrefix(strings.TrimSuffix(name, ".json"), "v3/"); ok {
			path := "/openapi/v3/" + groupVersion
			routes[path], index[groupVersion] = d, map[string]string{"serverRelativeURL": path + "?hash=" + d.hash}
		}
	}
	routes["/openapi/v3"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		responsewriters.WriteRawJSON(http.StatusOK, map[string]any{"paths": index}, w)
	})
	return routes, nil
}

func v2(asJSON, asProtobuf document) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Clients spell the protobuf type in two ways, one of which is not a valid media type.
		if strings.Contains(r.Header.Get("Accept"), "com.github.proto-openapi.spec.v2") {
			asProtobuf.ServeHTTP(w, r)
			return
		}
		asJSON.ServeHTTP(w, r)
	})
}

// document is kept gzipped.
type document struct {
	hash, mediaType string
	compressed      func() ([]byte, error)
}

func load(path string) (document, error) {
	read := func() ([]byte, error) { return documents.ReadFile(path) }
	compressed, err := read()
	d := document{compressed: read, hash: fmt.Sprintf("%X", sha256.Sum256(compressed)), mediaType: jsonType}
	if strings.HasSuffix(path, ".pb.gz") {
		d.mediaType = protobufType
	}
	return d, err
}

func (d document) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header, etag := w.Header(), strconv.Quote(d.hash)
	header.Set("ETag", etag)
	header.Set("Vary", "Accept, Accept-Encoding")
	if r.URL.Query().Get("hash") == d.hash {
		header.Set("Cache-Control", "public, immutable, max-age=31536000")
	}
	if r.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	read, compress := d.plain, strings.Contains(r.Header.Get("Accept-Encoding"), "gzip")
	if compress {
		read = d.compressed
	}
	content, err := read()
	if err != nil {
		header.Del("ETag")
		header.Set("Cache-Control", "no-store")
		responsewriters.InternalError(w, r, err)
		return
	}
	if header.Set("Content-Type", d.mediaType); compress {
		header.Set("Content-Encoding", "gzip")
	}
	if _, err := w.Write(content); err != nil {
		slog.DebugContext(r.Context(), "an OpenAPI document was not sent in full", "path", r.URL.Path, "error", err)
	}
}

func (d document) plain() ([]byte, error) {
	compressed, err := d.compressed()
	if err != nil {
		return nil, err
	}
	content, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}
