// Package example builds the image that "make up" deploys and that Wake's own tests run, with no registry and no Docker.
//
// The image holds one static program, /hello, as its entrypoint. It runs as root unless the pod says otherwise.
// See package wake/ops/example/hello for its commands.
package example

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"wake/ops/example/ociimage"
)

// Image is the name that the archive gives its image.
const Image = "wake.local/hello:1"

// Manifest is a Deployment of the image and a NodePort Service, both named hello.
//
//go:embed hello.yaml
var Manifest string

// WriteArchive compiles the program and writes its image as an OCI archive, for "wake image import".
// It needs the go command, and a working directory inside Wake's source.
func WriteArchive(ctx context.Context, w io.Writer) error {
	return WriteArchiveFor(ctx, runtime.GOARCH, w)
}

// WriteArchiveFor is WriteArchive for any architecture.
func WriteArchiveFor(ctx context.Context, arch string, w io.Writer) error {
	return writeArchive(ctx, w, Image, arch, "hello", map[string]struct{}{"8080/tcp": {}, "8080/udp": {}})
}

// WriteOperatorArchive is WriteArchive for wake.local/operator:1, the image of package wake/ops/example/operator.
func WriteOperatorArchive(ctx context.Context, w io.Writer) error {
	return writeArchive(ctx, w, "wake.local/operator:1", runtime.GOARCH, "operator", nil)
}

func writeArchive(ctx context.Context, w io.Writer, name, arch, command string, ports map[string]struct{}) error {
	program, err := Compile(ctx, arch, "wake/ops/example/"+command)
	if err != nil {
		return fmt.Errorf("building the program of %s: %w", name, err)
	}
	config := ocispec.ImageConfig{Entrypoint: []string{"/" + command}, Env: []string{"PATH=/"}, ExposedPorts: ports}
	image, err := ociimage.Build(arch, config, []ociimage.File{
		{Path: command, Mode: 0o755, Content: program},
		{Path: "tmp/", Mode: 0o1777},
	})
	if err == nil {
		err = image.WriteArchive(w, name)
	}
	if err != nil {
		return fmt.Errorf("writing the archive of %s: %w", name, err)
	}
	return nil
}

// Compile gives the static program of a main package, for Linux.
func Compile(ctx context.Context, arch, pkg string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "program")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program := filepath.Join(dir, "program")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	return os.ReadFile(program)
}
