package volumes

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"wake/agent/csi"
	"wake/ops/isolate"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/kind"
)

func TestMain(m *testing.M) {
	unix.Umask(0o077) // no mode may depend on it
	isolate.Main(m)
}

// fixture is a pod on a node, and the cluster that issues its tokens.
type fixture struct {
	*testing.T
	set  *Set
	view *view.View
	node corev1.Node
	pod  corev1.Pod

	requests []authenticationv1.TokenRequestSpec
	refusal  error
}

// newPod takes a pod's spec. If that has no containers, it gets one that mounts each volume under its name.
func newPod(t *testing.T, spec string) *fixture {
	t.Helper()
	f := &fixture{T: t, view: view.Empty()}
	f.parse(`{metadata: {namespace: shop, name: app}, spec: {`+spec+`}}`, &f.pod)
	f.parse(`status: {allocatable: {memory: 1Gi}}`, &f.node)
	if f.pod.Spec.Containers == nil {
		f.pod.Spec.Containers = []corev1.Container{{Name: "app"}}
		for _, volume := range f.pod.Spec.Volumes {
			app := &f.pod.Spec.Containers[0]
			app.VolumeMounts = append(app.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: "/" + volume.Name})
		}
	}
	storage := Storage{Folder: Folder(t.TempDir()), Drivers: &csi.Node{Folders: csi.Folders{Root: t.TempDir()}}}
	f.set = New(filepath.Join(t.TempDir(), "volumes"), f, storage)
	t.Cleanup(func() { f.must(f.set.Remove()) })
	return f
}

func (f *fixture) Token(_ context.Context, _ *corev1.Pod, spec authenticationv1.TokenRequestSpec) (authenticationv1.TokenRequestStatus, error) {
	f.requests = append(f.requests, spec)
	now, life := time.Now(), ptr.Deref(spec.ExpirationSeconds, 3600)
	claims := fmt.Appendf(nil, `{"iat":%d,"exp":%d}`, now.Unix(), now.Unix()+life)
	return authenticationv1.TokenRequestStatus{
		Token:               "header." + base64.RawURLEncoding.EncodeToString(claims) + ".signature",
		ExpirationTimestamp: metav1.Unix(now.Unix()+life, 0),
	}, f.refusal
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) fails(err error, want string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.Errorf("got %v, want an error with: %s", err, want)
	}
}

func (f *fixture) is(got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Errorf("got %q, want %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (f *fixture) parse(text string, into any) {
	f.Helper()
	f.must(yaml.UnmarshalStrict([]byte(text), into))
}

func (f *fixture) put(k *kind.Kind, name, fields string) {
	obj, editor := k.New(), f.view.Edit()
	f.parse("{"+fields+"}", obj)
	editor.Set(&view.Any{Object: obj, Facts: &view.Facts{Kind: k, Subject: k.Subject("shop", name)}})
	f.view = editor.Done(f.view.Seq() + 1)
}

func (f *fixture) configMap(name, fields string) { f.put(core.ConfigMaps.Kind, name, fields) }
func (f *fixture) secret(name, fields string)    { f.put(core.Secrets.Kind, name, fields) }
func (f *fixture) restartAgent()                 { f.set = New(f.set.dir, f, f.set.storage) }

func (f *fixture) trySync() error {
	_, err := f.set.Sync(f.Context(), f.view, &f.node, &f.pod)
	return err
}

func (f *fixture) sync() time.Time {
	f.Helper()
	again, err := f.set.Sync(f.Context(), f.view, &f.node, &f.pod)
	f.must(err)
	return again
}

func (f *fixture) tryMounts(env ...corev1.EnvVar) ([]specs.Mount, error) {
	return f.set.Mounts(&f.pod, &f.pod.Spec.Containers[0], env)
}

// start mounts the first container's volumes as a runtime would, and gives its root.
func (f *fixture) start(env ...corev1.EnvVar) string {
	f.Helper()
	mounts, err := f.tryMounts(env...)
	f.must(err)
	return f.run(mounts)
}

func (f *fixture) run(mounts []specs.Mount) string {
	f.Helper()
	root := f.TempDir()
	f.Cleanup(func() { f.must(removeTree(root)) })
	for _, m := range mounts {
		target := root + m.Destination
		f.must(makeLike(m.Source, target))
		f.must(mount(m.Source, target, "", unix.MS_BIND|unix.MS_REC, ""))
		f.must(mount("", target, "", unix.MS_PRIVATE|unix.MS_REC, ""))
		if m.Options[2] == "ro" {
			f.must(mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))
		}
	}
	return root
}

func (f *fixture) read(path string) string {
	f.Helper()
	content, err := os.ReadFile(path)
	f.must(err)
	return string(content)
}

func (f *fixture) write(path, content string) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(path), 0o755))
	f.must(os.WriteFile(path, []byte(content), 0o644))
}

// list names what ls would show.
func (f *fixture) list(dir string) string {
	f.Helper()
	entries, err := os.ReadDir(dir)
	f.must(err)
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return strings.Join(names, " ")
}

// access gives a file's "mode user:group".
func (f *fixture) access(path string) string {
	f.Helper()
	var stat unix.Stat_t
	f.must(unix.Stat(path, &stat))
	return fmt.Sprintf("%o %d:%d", stat.Mode&^unix.S_IFMT, stat.Uid, stat.Gid)
}

func (f *fixture) generation(dir string) string {
	f.Helper()
	name, err := os.Readlink(filepath.Join(dir, "..data"))
	f.must(err)
	return name
}

func (f *fixture) filesystem(path string) (stat unix.Statfs_t) {
	f.Helper()
	f.must(unix.Statfs(path, &stat))
	return stat
}
