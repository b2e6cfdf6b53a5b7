// Command generate writes the OpenAPI documents of the built-in kinds into the folder that it is given.
//
// Paths follow from package resources. Schemas follow from the Go types of k8s.io/api: their structure and
// descriptions by reflection, and what only their comments say, such as how a list merges, from their source.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"

	"wake/reactors/apiserver/resources"
	"wake/reactors/apiserver/scheme"
	"wake/schemas"
)

// object is any JSON object. Encoding sorts its keys, which makes the output repeatable.
type object = map[string]any

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: generate FOLDER")
		os.Exit(2)
	}
	if err := writeAll(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func writeAll(dir string) error {
	files, err := generate()
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := writeCompressed(filepath.Join(dir, name+".gz"), content); err != nil {
			return err
		}
	}
	return nil
}

func writeCompressed(path string, content []byte) error {
	var buffer bytes.Buffer
	w, err := gzip.NewWriterLevel(&buffer, gzip.BestCompression)
	if err != nil {
		return err
	}
	_, err = w.Write(content)
	return errors.Join(err, w.Close(), os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, buffer.Bytes(), 0o600))
}

// generate gives each document by its file's name.
func generate() (map[string][]byte, error) {
	types, err := scheme.New(schemas.Builtin)
	if err != nil {
		return nil, err
	}
	served, source := resources.Served(schemas.Builtin), newSource()
	contents := map[string][]resources.Resource{"v2.json": served}
	for _, r := range served {
		name := "v3/" + resources.Prefix(r.GVR.GroupVersion()) + ".json"
		contents[name] = append(contents[name], r)
	}
	files := map[string][]byte{}
	for name, content := range contents {
		d := &document{v3: name != "v2.json", types: types.Scheme, source: source, paths: object{}, definitions: object{}}
		if files[name], err = json.Marshal(d.build(content)); err != nil {
			return nil, fmt.Errorf("encoding %s: %w", name, err)
		}
	}
	if source.err != nil {
		return nil, source.err
	}
	parsed, err := openapiv2.ParseDocument(files["v2.json"])
	if err != nil {
		return nil, fmt.Errorf("v2.json is not valid OpenAPI: %w", err)
	}
	files["v2.pb"], err = proto.MarshalOptions{Deterministic: true}.Marshal(parsed)
	return files, err
}
