package conformance

import (
	"bytes"
	"io/fs"
	"regexp"
	"runtime"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/gateway-api/conformance"

	"wake/ops/example"
	"wake/ops/example/ociimage"
	"wake/ops/testbed"
)

// echo is the suite's own back end.
const echo = "sigs.k8s.io/gateway-api/conformance/echo-basic"

var imageField = regexp.MustCompile(`image: (\S+)`)

// importImages gives the cluster the back end under every name that the suite's base manifests have, so that they apply unchanged.
// One is CoreDNS's, whose pod only has to be ready, since it is there for UDPRoutes.
func importImages(t *testing.T, site *testbed.Site) {
	program, err := example.Compile(t.Context(), runtime.GOARCH, echo)
	must(t, err)
	image, err := ociimage.Build(runtime.GOARCH, ocispec.ImageConfig{Entrypoint: []string{"/echo"}}, []ociimage.File{{Path: "echo", Mode: 0o755, Content: program}})
	must(t, err)
	base, err := fs.ReadFile(conformance.Manifests, "base/manifests.yaml")
	must(t, err)
	names := sets.New[string]()
	for _, match := range imageField.FindAllSubmatch(base, -1) {
		names.Insert(string(match[1]))
	}
	for name := range names {
		var archive bytes.Buffer
		must(t, image.WriteArchive(&archive, name))
		_, err := site.Try(archive.String(), "image", "import", "-")
		must(t, err)
	}
}
