package testbed

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"wake/ops/example"
)

// Binary builds wake, unless WAKE_BINARY names one. It is in TMPDIR, where any user may run it, and which isolate removes.
var Binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(os.TempDir(), "wake")
	if built := os.Getenv("WAKE_BINARY"); built != "" {
		return path, run("install", built, path)
	}
	return path, Build(path)
})

// Build compiles wake to a path, with further flags for "go build".
func Build(path string, flags ...string) error {
	return run("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", path}, flags, []string{"wake/cmd/wake"})...)
}

func run(program string, args ...string) error {
	if output, err := exec.CommandContext(context.Background(), program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %v: %w: %s", program, args, err, output)
	}
	return nil
}

// ImageArchive is the content of an archive with the example's image.
var ImageArchive = sync.OnceValues(func() (string, error) {
	var archive bytes.Buffer
	err := example.WriteArchive(context.Background(), &archive)
	return archive.String(), err
})
