// Package ociimage makes small one-layer images in memory. The same input always gives the same digests.
package ociimage

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// File is an entry of a tar archive, owned by root. A Path that ends in a slash is a directory.
type File struct {
	Path    string
	Mode    int64
	Content []byte
}

// Image is an image for Linux on this machine's architecture.
type Image struct {
	Manifest, Config, Layer ocispec.Descriptor
	Blobs                   map[digest.Digest][]byte
}

var schema = specs.Versioned{SchemaVersion: 2}

// Build makes an image of some files.
func Build(arch string, config ocispec.ImageConfig, files []File) (*Image, error) {
	var layer bytes.Buffer
	if err := WriteTar(&layer, files); err != nil {
		return nil, err
	}
	image := &Image{Blobs: map[digest.Digest][]byte{}}
	image.Layer = image.add(ocispec.MediaTypeImageLayer, layer.Bytes())
	encoded, err := json.Marshal(ocispec.Image{
		Platform: ocispec.Platform{OS: "linux", Architecture: arch},
		Config:   config,
		RootFS:   ocispec.RootFS{Type: "layers", DiffIDs: []digest.Digest{image.Layer.Digest}},
	})
	if err != nil {
		return nil, fmt.Errorf("encoding the configuration: %w", err)
	}
	image.Config = image.add(ocispec.MediaTypeImageConfig, encoded)
	encoded, err = json.Marshal(ocispec.Manifest{
		Versioned: schema, MediaType: ocispec.MediaTypeImageManifest, Config: image.Config, Layers: []ocispec.Descriptor{image.Layer},
	})
	if err != nil {
		return nil, fmt.Errorf("encoding the manifest: %w", err)
	}
	image.Manifest = image.add(ocispec.MediaTypeImageManifest, encoded)
	return image, nil
}

func (i *Image) add(mediaType string, blob []byte) ocispec.Descriptor {
	sum := sha256.Sum256(blob)
	descriptor := ocispec.Descriptor{MediaType: mediaType, Digest: digest.NewDigestFromBytes(digest.SHA256, sum[:]), Size: int64(len(blob))}
	i.Blobs[descriptor.Digest] = blob
	return descriptor
}

// WriteArchive writes the image as a tar of an OCI layout, under a name such as "example.com/app:1".
func (i *Image) WriteArchive(w io.Writer, name string) error {
	named := i.Manifest
	named.Annotations = map[string]string{ocispec.AnnotationRefName: name}
	index, err := json.Marshal(ocispec.Index{Versioned: schema, MediaType: ocispec.MediaTypeImageIndex, Manifests: []ocispec.Descriptor{named}})
	if err != nil {
		return fmt.Errorf("encoding the index: %w", err)
	}
	files := []File{
		{Path: ocispec.ImageLayoutFile, Mode: 0o644, Content: fmt.Appendf(nil, `{"imageLayoutVersion":%q}`, ocispec.ImageLayoutVersion)},
		{Path: ocispec.ImageIndexFile, Mode: 0o644, Content: index},
	}
	for _, sum := range slices.Sorted(maps.Keys(i.Blobs)) {
		blob := path.Join(ocispec.ImageBlobsDir, sum.Algorithm().String(), sum.Encoded())
		files = append(files, File{Path: blob, Mode: 0o644, Content: i.Blobs[sum]})
	}
	return WriteTar(w, files)
}

// WriteTar writes files as a tar archive.
func WriteTar(w io.Writer, files []File) error {
	archive := tar.NewWriter(w)
	for _, f := range files {
		err := archive.WriteHeader(&tar.Header{Name: f.Path, Mode: f.Mode, Size: int64(len(f.Content))})
		if err == nil {
			_, err = archive.Write(f.Content)
		}
		if err != nil {
			return fmt.Errorf("archiving %s: %w", f.Path, err)
		}
	}
	return archive.Close()
}
