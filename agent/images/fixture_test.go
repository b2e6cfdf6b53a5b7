package images

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/platforms"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	corev1 "k8s.io/api/core/v1"

	"wake/agent/containers"
	"wake/ops/example/ociimage"
	"wake/ops/isolate"
)

func TestMain(m *testing.M) { isolate.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with: %s", err, want)
	}
}

// newStore has a containerd of its own, and takes those registries as mirrors of docker.io.
func newStore(t *testing.T, mirrors ...*registry) *Store {
	t.Helper()
	runDir, err := os.MkdirTemp("/run", "")
	must(t, err)
	dir := t.TempDir()
	runtime, err := containers.Open(t.Context(), containers.Config{Dir: dir, RunDir: runDir})
	must(t, err)
	t.Cleanup(func() { must(t, runtime.Close()) })
	config := Config{Snapshotter: runtime.Snapshotter(), Root: dir, Mirrors: map[string][]string{}}
	for _, mirror := range mirrors {
		config.Mirrors[dockerHub] = append(config.Mirrors[dockerHub], "http://"+mirror.host)
	}
	return New(runtime.Client(), config)
}

// build makes an image that differs from those of other versions in every blob.
func build(t *testing.T, version string) *ociimage.Image {
	t.Helper()
	image, err := ociimage.Build(runtime.GOARCH, ocispec.ImageConfig{Cmd: []string{version}}, []ociimage.File{{Path: "version", Content: []byte(version)}})
	must(t, err)
	return image
}

// multiPlatform is an index of an image for this platform, and one for another whose blobs are absent.
func multiPlatform(t *testing.T, version string) *ociimage.Image {
	t.Helper()
	image, foreign := build(t, version), build(t, "foreign")
	image.Manifest.Platform = new(platforms.DefaultSpec())
	foreign.Manifest.Platform = &ocispec.Platform{OS: "linux", Architecture: "mips"}
	index, err := json.Marshal(ocispec.Index{MediaType: ocispec.MediaTypeImageIndex, Manifests: []ocispec.Descriptor{foreign.Manifest, image.Manifest}})
	must(t, err)
	image.Manifest = ocispec.Descriptor{MediaType: ocispec.MediaTypeImageIndex, Digest: digest.FromBytes(index), Size: int64(len(index))}
	image.Blobs[image.Manifest.Digest] = index
	return image
}

func archiveOf(t *testing.T, image *ociimage.Image, name string) *bytes.Buffer {
	t.Helper()
	var archive bytes.Buffer
	must(t, image.WriteArchive(&archive, name))
	return &archive
}

// isVersion gives a check that an image is unpacked, and is what build made of that version.
func isVersion(t *testing.T, s *Store, version string) func(containerd.Image, error) {
	return func(image containerd.Image, err error) {
		t.Helper()
		must(t, err)
		spec, err := image.Spec(t.Context())
		must(t, err)
		unpacked, err := image.IsUnpacked(t.Context(), s.config.Snapshotter)
		must(t, err)
		if !unpacked || spec.Config.Cmd[0] != version {
			t.Errorf("%s is version %s, unpacked: %t; want %s", image.Name(), spec.Config.Cmd, unpacked, version)
		}
	}
}

// registry serves each of its images in every repository.
type registry struct {
	host string
	// guard sees each request first, and reports whether it may go on.
	guard func(http.ResponseWriter, *http.Request) bool

	mu       sync.Mutex
	tags     map[string]digest.Digest
	blobs    map[digest.Digest][]byte
	requests []string // "METHOD last-part-of-path user"
}

// newRegistry serves each version under a tag of that name.
func newRegistry(t *testing.T, guard func(http.ResponseWriter, *http.Request) bool, versions ...string) *registry {
	r := &registry{guard: guard, tags: map[string]digest.Digest{}, blobs: map[digest.Digest][]byte{}}
	for _, version := range versions {
		r.push(version, build(t, version))
	}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.host = server.Listener.Addr().String()
	return r
}

func (r *registry) push(tag string, image *ociimage.Image) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tags[tag] = image.Manifest.Digest
	maps.Copy(r.blobs, image.Blobs)
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	name := path.Base(request.URL.Path)
	user, _, _ := request.BasicAuth()
	r.mu.Lock()
	r.requests = append(r.requests, request.Method+" "+name+" "+user)
	sum := cmp.Or(r.tags[name], digest.Digest(name))
	blob, found := r.blobs[sum]
	r.mu.Unlock()
	if r.guard != nil && !r.guard(w, request) {
		return
	}
	if !found {
		http.NotFound(w, request)
		return
	}
	var described struct{ MediaType string }
	if json.Unmarshal(blob, &described) == nil {
		w.Header().Set("Content-Type", described.MediaType)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(blob)))
	w.Header().Set("Docker-Content-Digest", sum.String())
	_, _ = w.Write(blob)
}

func (r *registry) count(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(strings.Join(r.requests, "\n"), text)
}

func basicAuth(w http.ResponseWriter, request *http.Request) bool {
	if user, password, _ := request.BasicAuth(); user == "alice" && password == "sesame" {
		return true
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
	w.WriteHeader(http.StatusUnauthorized)
	return false
}

// bearerAuth is Docker Hub's way: the password buys a token.
func bearerAuth(w http.ResponseWriter, request *http.Request) bool {
	switch {
	case request.Header.Get("Authorization") == "Bearer granted":
		return true
	case request.URL.Path != "/token":
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token",service="test"`, request.Host))
		w.WriteHeader(http.StatusUnauthorized)
	case basicAuth(w, request):
		_, _ = w.Write([]byte(`{"token":"granted"}`))
	}
	return false
}

func dockerConfig(auths string) *corev1.Secret {
	secret := &corev1.Secret{
		Type: corev1.SecretTypeDockerConfigJson,
		Data: map[string][]byte{corev1.DockerConfigJsonKey: []byte(`{"auths":{` + auths + `}}`)},
	}
	secret.Name = "login"
	return secret
}

func loginAt(host, user, password string) *corev1.Secret {
	return dockerConfig(fmt.Sprintf(`%q:{"username":%q,"password":%q}`, host, user, password))
}
