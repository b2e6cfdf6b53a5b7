package images

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"wake/ops/example/ociimage"
)

func tarOf(t *testing.T, files ...ociimage.File) *bytes.Buffer {
	t.Helper()
	var archive bytes.Buffer
	must(t, ociimage.WriteTar(&archive, files))
	return &archive
}

// dockerSave is an image as Docker wrote it before version 25.
func dockerSave(t *testing.T, version, tags, architecture string) *bytes.Buffer {
	t.Helper()
	image := build(t, version)
	return tarOf(t,
		ociimage.File{Path: "1/layer.tar", Content: image.Blobs[image.Layer.Digest]},
		ociimage.File{Path: "c.json", Content: bytes.ReplaceAll(image.Blobs[image.Config.Digest], []byte(runtime.GOARCH), []byte(architecture))},
		ociimage.File{Path: "manifest.json", Content: []byte(`[{"Config":"c.json","RepoTags":[` + tags + `],"Layers":["1/layer.tar"]}]`)})
}

func gzipped(t *testing.T, plain io.Reader) io.Reader {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.Copy(w, plain)
	must(t, errors.Join(err, w.Close()))
	return &packed
}

func TestImport(t *testing.T) {
	s := newStore(t)
	for _, c := range []struct {
		version string
		archive io.Reader
		names   []string
	}{
		{"1", archiveOf(t, build(t, "1"), "wake.local/app:1"), []string{"wake.local/app:1"}},
		{"2", gzipped(t, archiveOf(t, build(t, "2"), "app:2")), []string{"docker.io/library/app:2"}},
		{"3", dockerSave(t, "3", `"app:3","team/app"`, runtime.GOARCH), []string{"docker.io/library/app:3", "docker.io/team/app:latest"}},
		{"4", gzipped(t, dockerSave(t, "4", `"wake.local/app:1"`, runtime.GOARCH)), []string{"wake.local/app:1"}},
	} {
		names, err := s.Import(t.Context(), c.archive)
		must(t, err)
		if !slices.Equal(names, c.names) {
			t.Errorf("imported %q, want %q", names, c.names)
		}
		must(t, s.sweep(t.Context()))
		for _, name := range names {
			isVersion(t, s, c.version)(s.Find(t.Context(), name))
		}
	}
}

func TestABadArchiveChangesNothing(t *testing.T) {
	s := newStore(t)
	_, err := s.Import(t.Context(), archiveOf(t, build(t, "good"), "app:1"))
	must(t, err)
	layerless, corrupt := build(t, "layerless"), build(t, "corrupt")
	delete(layerless.Blobs, layerless.Layer.Digest)
	corrupt.Blobs[corrupt.Layer.Digest] = []byte("junk")

	for _, c := range []struct {
		archive io.Reader
		want    string
	}{
		{strings.NewReader(""), "docker save"},
		{strings.NewReader(strings.Repeat("junk", 1000)), "invalid tar header"},
		{strings.NewReader("\x1f\x8b\x08junk"), "docker save"},
		{tarOf(t, ociimage.File{Path: "notes.txt"}), "unrecognized image format"},
		{archiveOf(t, build(t, "bad"), "latest"), "no image in it has a name"},
		{archiveOf(t, build(t, "bad"), "App:1"), "invalid image name"},
		{archiveOf(t, layerless, "app:1"), "a layer is missing or damaged"},
		{archiveOf(t, corrupt, "app:1"), "a layer is missing or damaged"},
		{dockerSave(t, "bad", `"app:1"`, "mips"), "it is for linux/mips"},
		{io.LimitReader(dockerSave(t, "cut", `"app:1"`, runtime.GOARCH), 1500), "unexpected EOF"},
	} {
		_, err := s.Import(t.Context(), c.archive)
		fails(t, err, c.want)
		if !errors.Is(err, ErrInvalidArchive) {
			t.Errorf("%v is not blamed on the archive", err)
		}
		isVersion(t, s, "good")(s.Find(t.Context(), "app:1"))
	}

	// What the last one left half written must not become part of this one.
	_, err = s.Import(t.Context(), dockerSave(t, "whole", `"app:1"`, runtime.GOARCH))
	must(t, err)
	isVersion(t, s, "whole")(s.Find(t.Context(), "app:1"))
}
