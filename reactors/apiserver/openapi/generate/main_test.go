package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"testing"
)

func TestTheEmbeddedDocumentsAreCurrent(t *testing.T) {
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if got, err := embedded(name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (%v); run go generate ./reactors/apiserver/openapi", name, err)
		}
	}
}

func embedded(name string) ([]byte, error) {
	compressed, err := fs.ReadFile(os.DirFS("../documents"), name+".gz")
	if err != nil {
		return nil, err
	}
	content, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}
