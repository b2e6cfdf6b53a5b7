package csi_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	containerdmount "github.com/containerd/containerd/v2/core/mount"
	"golang.org/x/sys/unix"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"wake/agent/csi"
	"wake/ops/example/csidriver"
	"wake/ops/isolate"
	"wake/projections/claims"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
	"wake/schemas/storage"
)

func TestMain(m *testing.M) { isolate.Main(m) }

// machine is a node with a real driver, and the cluster as that node sees it.
type machine struct {
	t       *testing.T
	folders csi.Folders
	node    *csi.Node
	stop    func()

	mu       sync.Mutex
	view     *view.View
	observer func(*view.View, []view.Change)
	refusal  error
	calls    []string
}

func newMachine(t *testing.T, driverSpec string) *machine {
	dir, err := os.MkdirTemp("", "") // short enough for sockets
	m := &machine{t: t, folders: csi.Folders{Dir: dir + "/records", Root: dir + "/kubelet"}, view: view.Empty(), stop: func() {}}
	m.must(err)
	m.write(core.Nodes.Kind, "n1", "")
	m.write(storage.CSIDrivers.Kind, csidriver.Name, "spec: {podInfoOnMount: true, "+driverSpec+"}")
	m.restartAgent()
	t.Cleanup(func() { m.stop(); m.must(m.folders.Clean()) })
	return m
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) is(got, want any) {
	m.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		m.t.Fatalf("got %v, want %v", got, want)
	}
}

func (m *machine) fails(err error, want string) {
	m.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		m.t.Fatalf("got %v, want an error with: %s", err, want)
	}
}

// background runs something until the function that it gives is called, or the test ends.
func (m *machine) background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(m.t.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	m.t.Cleanup(running.Wait)
	return func() { cancel(); running.Wait() }
}

func (m *machine) restartAgent() {
	m.stop()
	var err error
	m.node, err = csi.Open(m, m.folders)
	m.must(err)
	m.stop = m.background(m.node.Run)
}

// startDriver waits for the outcome of its registration.
func (m *machine) startDriver(id, outcome string) (stop func()) {
	m.t.Helper()
	root := m.folders.Root
	m.must(m.node.Prepare(root + "/plugins"))
	socket := root + "/plugins/csi.sock"
	driver := &csidriver.Driver{NodeID: id, Socket: socket, Endpoint: socket, Registry: root + "/plugins_registry", Data: root + "-data", Calls: m}
	stop = m.background(func(ctx context.Context) {
		if err := driver.Serve(ctx); err != nil {
			m.t.Error(err)
		}
	})
	m.awaitCall("registered " + outcome)
	return stop
}

func (m *machine) awaitCall(want string) {
	m.t.Helper()
	isolate.Await(m.t, func() error {
		if got := m.called(); !slices.Contains(got, want) {
			return fmt.Errorf("the driver was called with %q, want %q", got, want)
		}
		return nil
	})
}

// Write takes a line of the driver's.
func (m *machine) Write(line []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, strings.TrimSpace(string(line)))
	return len(line), nil
}

// called gives the driver's calls since the last time.
func (m *machine) called() (calls []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	calls, m.calls = m.calls, nil
	return calls
}

func (m *machine) Node() string { return "n1" }

func (m *machine) View() *view.View {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.view
}

func (m *machine) Observe(observer func(*view.View, []view.Change)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.observer = observer
	observer(m.view, m.view.AsChanges())
}

func (m *machine) Token(_ context.Context, pod *corev1.Pod, spec authenticationv1.TokenRequestSpec) (authenticationv1.TokenRequestStatus, error) {
	return authenticationv1.TokenRequestStatus{Token: fmt.Sprint(pod.Name, spec.Audiences)}, nil
}

// Commit holds an update to its kind's rules, since a CSINode's are what a node can break.
func (m *machine) Commit(_ context.Context, changes ...loop.Change) (event.Seq, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range changes {
		if old := m.view.Lookup(c.Subject()); c.Kind == storage.CSINodes.Kind && old != nil {
			m.refusal = errors.Join(m.refusal, c.Kind.ValidateUpdate(c.Object, old.Object).ToAggregate())
		}
		if m.refusal != nil {
			return 0, m.refusal
		}
		m.put(c.Kind, c.Object.DeepCopyObject().(kind.Object))
	}
	return m.view.Seq(), nil
}

func (m *machine) put(k *kind.Kind, obj kind.Object) {
	obj.SetResourceVersion("1")
	editor, entry := m.view.Edit(), &view.Any{Object: obj, Facts: &view.Facts{Kind: k, Subject: k.SubjectOf(obj)}}
	editor.Set(entry)
	if m.view = editor.Done(m.view.Seq() + 1); m.observer != nil {
		m.observer(m.view, []view.Change{{Kind: k, Subject: entry.Subject, New: entry}})
	}
}

func (m *machine) write(k *kind.Kind, name, fields string) kind.Object {
	obj := k.New()
	m.must(yaml.UnmarshalStrict([]byte("{metadata: {uid: "+name+"}, "+fields+"}"), obj))
	obj.SetName(name)
	obj.SetNamespace(k.Subject("shop", name).Namespace)
	k.Default(obj)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.put(k, obj)
	return obj
}

func (m *machine) disk(source string) *corev1.PersistentVolume {
	return m.write(core.PersistentVolumes.Kind, "disk", "spec: {accessModes: [ReadWriteOnce], mountOptions: [noatime], csi: {driver: "+
		csidriver.Name+", volumeHandle: vol-1, "+source+"}}").(*corev1.PersistentVolume)
}

func (m *machine) mount(pod string, pv *corev1.PersistentVolume) (csi.Mounted, error) {
	return m.node.Mount(m.t.Context(), csi.Persistent(m.write(core.Pods.Kind, pod, "").(*corev1.Pod), pv, false))
}

func (m *machine) awaitInUse(count int) {
	m.t.Helper()
	isolate.Await(m.t, func() error {
		if node, _ := view.Get(m.View(), core.Nodes, "", "n1"); len(node.Object.Status.VolumesInUse) != count {
			return fmt.Errorf("the node lists %v", node.Object.Status.VolumesInUse)
		}
		return nil
	})
}

func TestAVolumeIsStagedOnceAndUnstagedAfterItsLastPodAcrossRestarts(t *testing.T) {
	m := newMachine(t, "")
	pv := m.disk("fsType: ext4, nodeStageSecretRef: {namespace: shop, name: key}")
	_, err := m.mount("a", pv)
	m.fails(err, "is not registered on node n1")

	m.startDriver("i-1", "true")
	attachment := storage.AttachmentName(pv.Spec.CSI, "n1")
	m.write(storage.VolumeAttachments.Kind, attachment, "status: {attachError: {message: no slot left}}")
	_, err = m.mount("a", pv)
	m.fails(err, "is not attached: no slot left")
	m.write(storage.VolumeAttachments.Kind, attachment, "status: {attached: true, attachmentMetadata: {lun: '3'}}")
	_, err = m.mount("a", pv)
	m.fails(err, "Secret shop/key does not exist")
	m.write(core.Secrets.Kind, "key", "data: {k: dg==}")

	a, err := m.mount("a", pv)
	m.must(err)
	m.is(a, csi.Mounted{Path: m.folders.Root + "/pods/a/volumes/kubernetes.io~csi/disk/mount", HandOver: true})
	m.must(os.WriteFile(a.Path+"/row", []byte("kept"), 0o600))
	_, err = m.mount("b", pv)
	m.must(err)
	m.is(m.called(), []string{"stage vol-1 map[lun:3] map[k:v] [noatime]", "publish vol-1 a map[] false", "publish vol-1 b map[] false"})

	m.restartAgent()
	m.awaitCall("registered true")
	adopted, err := m.mount("a", pv)
	m.is([]any{adopted, err, m.called()}, []any{a, nil, []string{}})
	m.must(m.node.Unmount(t.Context(), "b", 0))
	m.is(m.called(), []string{"unpublish vol-1"})
	m.awaitInUse(1)

	m.must(m.folders.Clean())
	_, err = m.mount("a", pv)
	m.must(err)
	row, err := os.ReadFile(a.Path + "/row")
	m.is([]any{string(row), err, len(m.called())}, "[kept <nil> 2]")
	m.must(m.node.Unmount(t.Context(), "a", 0))
	m.is(m.called(), []string{"unpublish vol-1", "unstage vol-1"})
	m.awaitInUse(0)
	left, _ := filepath.Glob(m.folders.Root + "/pods/*")
	m.is([]any{left, m.node.Pods()}, "[[] []]")
}

func TestOnlyWhatMayHaveHappenedIsUndone(t *testing.T) {
	for failure, want := range map[string][]string{"stage": nil, "publish": {"unstage vol-1"}, "slowly": {"unpublish vol-1", "unstage vol-1"}} {
		m := newMachine(t, "attachRequired: false")
		m.startDriver("i-1", "true")
		_, err := m.mount("a", m.disk("volumeAttributes: {fail: "+failure+"}"))
		m.fails(err, "the disk is")
		m.called()
		m.must(m.node.Unmount(t.Context(), "a", 0))
		m.is(m.called(), want)
	}
}

func TestAVolumeWaitsForItsDriverToComeBack(t *testing.T) {
	m := newMachine(t, "attachRequired: false")
	stop := m.startDriver("i-1", "true")
	_, err := m.mount("a", m.disk(""))
	m.must(err)
	stop()
	isolate.Await(t, func() error {
		if claims.Registration(m.View(), csidriver.Name, "n1") != nil {
			return errors.New("the driver is still listed")
		}
		return nil
	})
	m.fails(m.node.Unmount(t.Context(), "a", 0), "is not registered")

	// Meanwhile it comes to be listed under an id that it no longer has.
	m.stop()
	m.write(storage.CSINodes.Kind, "n1", "spec: {drivers: [{name: "+csidriver.Name+", nodeID: i-1}]}")
	m.restartAgent()
	m.startDriver("i-2", "true")
	m.is(claims.Registration(m.View(), csidriver.Name, "n1").NodeID, "i-2")
	m.must(m.node.Unmount(t.Context(), "a", 0))
}

func TestADriverIsToldWhyItIsRefused(t *testing.T) {
	m := newMachine(t, "attachRequired: false")
	m.mu.Lock()
	m.refusal = errors.New("the cluster runs with --disable csi")
	m.mu.Unlock()
	m.startDriver("i-1", "false the cluster runs with --disable csi")
	_, err := m.mount("a", m.disk(""))
	m.fails(err, "is not registered")
}

func TestAVolumeInAPodsSpecGetsTokensAgainAndAgain(t *testing.T) {
	m := newMachine(t, "")
	m.startDriver("i-1", "true")
	pod := m.write(core.Pods.Kind, "a", "spec: {volumes: [{name: vault, csi: {driver: "+csidriver.Name+"}}]}").(*corev1.Pod)
	volume := csi.Inline(pod, &pod.Spec.Volumes[0])
	_, err := m.node.Mount(t.Context(), volume)
	m.fails(err, "Ephemeral among its volumeLifecycleModes")

	m.write(storage.CSIDrivers.Kind, csidriver.Name,
		"spec: {podInfoOnMount: true, volumeLifecycleModes: [Ephemeral], requiresRepublish: true, tokenRequests: [{audience: vault}]}")
	for range 2 {
		mounted, err := m.node.Mount(t.Context(), volume)
		m.must(err)
		told, err := os.ReadFile(mounted.Path + "/told")
		m.is([]any{mounted.Republish, mounted.HandOver, string(told), err, m.called()},
			`[true false {"vault":{"token":"a[vault]","expirationTimestamp":null}} <nil> [publish inline a map[] false]]`)
	}
}

func TestTheKubeletsFolderIsMadeSharedOnlyForAPodThatMountsIt(t *testing.T) {
	dir := t.TempDir()
	isolate.MountDisk(t, dir, 1<<20)
	m := &machine{t: t, folders: csi.Folders{Dir: dir + "/records", Root: dir + "/kubelet"}}
	m.must(unix.Mount("", dir, "", unix.MS_PRIVATE, ""))
	node, err := csi.Open(m, m.folders)
	m.must(err)
	m.must(node.Prepare(dir + "/kubelet-other"))
	_, err = os.Stat(m.folders.Root)
	m.fails(err, "no such file")

	shared := func() bool {
		info, err := containerdmount.Lookup(m.folders.Root + "/pods")
		m.must(err)
		return strings.Contains(info.Optional, "shared:")
	}
	m.must(node.Prepare(m.folders.Root + "/pods"))
	m.is(shared(), true)
	m.must(m.folders.Clean())
	m.is(shared(), false)
}
