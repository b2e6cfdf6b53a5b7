// Command bundle copies the definitions that Wake bundles from the module sigs.k8s.io/gateway-api into the folder
// that it is given, as gzipped JSON, with their licence.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"go/build"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"wake/schemas/gatewayapi"
)

func main() {
	if err := copyAll(os.Args[len(os.Args)-1]); err != nil {
		fmt.Fprintln(os.Stderr, "bundle:", err)
		os.Exit(1)
	}
}

func copyAll(dir string) error {
	apis, err := build.Import("sigs.k8s.io/gateway-api/apis", ".", build.FindOnly)
	if err != nil {
		return err
	}
	module := filepath.Dir(apis.Dir)
	for _, k := range gatewayapi.Kinds.All() {
		from := filepath.Join(module, "config/crd/standard", k.GVK.Group+"_"+k.Plural+".yaml")
		if err := compress(from, filepath.Join(dir, k.Plural+".json.gz")); err != nil {
			return err
		}
	}
	licence, err := os.ReadFile(filepath.Join(module, "LICENSE"))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "LICENSE"), licence, 0o600)
}

func compress(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if content, err = yaml.YAMLToJSON(content); err != nil {
		return err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(content)
	return errors.Join(err, w.Close(), os.WriteFile(to, packed.Bytes(), 0o600))
}
