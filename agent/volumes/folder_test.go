package volumes

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// provisioned is a volume named disk that passes for one of Wake's own on n1, whatever its path.
func provisioned(path, meta string) string {
	return `metadata: {name: disk, annotations: {pv.kubernetes.io/provisioned-by: wake/local}, ` + meta + `},
		spec: {claimRef: {namespace: shop, name: data, uid: u1}, persistentVolumeReclaimPolicy: Delete, local: {path: ` + path + `},
		nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n1]}]}]}}}`
}

// oneCommit is a cluster that stands still, and ends a Reclaim at its first commit.
type oneCommit struct {
	view *view.View
	end  context.CancelFunc
	got  loop.Change
}

func (c *oneCommit) Node() string     { return "n1" }
func (c *oneCommit) View() *view.View { return c.view }
func (c *oneCommit) Observe(observer func(*view.View, []view.Change)) {
	observer(c.view, c.view.AsChanges())
}

func (c *oneCommit) Commit(_ context.Context, changes ...loop.Change) (event.Seq, error) {
	c.got = changes[0]
	c.end()
	return 0, nil
}

func TestOnlyAVolumesOwnDirectoryIsEverErased(t *testing.T) {
	f, outside := newPod(t, claimed+`, securityContext: {fsGroup: 7}`), filepath.Join(t.TempDir(), "disk")
	f.node.Labels = map[string]string{"kubernetes.io/hostname": "n1"}
	folder := string(f.set.storage.Folder)
	f.write(outside+"/file", "the host's")
	f.write(folder+"/other/file", "another volume's")
	f.bind("")
	f.put(core.PersistentVolumes.Kind, "disk", provisioned(outside, ""))
	f.sync()
	f.is(f.access(folder+"/disk"), "2777 0:7")

	f.write(folder+"/disk/table/row", "")
	f.must(os.Symlink(outside, folder+"/disk/link"))
	f.must(os.Mkdir(folder+"/disk/mount", 0o700))
	f.must(unix.Mount(outside, folder+"/disk/mount", "", unix.MS_BIND, ""))
	f.put(core.PersistentVolumes.Kind, "disk", provisioned(outside, "deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: [wake/erase-data]"))
	ctx, end := context.WithCancel(t.Context())
	cluster := &oneCommit{view: f.view, end: end}
	f.set.storage.Folder.Reclaim(ctx, cluster)

	left, err := filepath.Glob(folder + "/*")
	f.must(err)
	f.is([]any{cluster.got.Verb, cluster.got.Object.GetFinalizers(), left}, "[UpdateMetadata [] ["+folder+"/other]]")
	f.is(f.read(outside+"/file"), "the host's")

	for _, name := range []string{"", ".", "..", "../disk", "/", "other/file"} {
		_, err := f.set.storage.Folder.of(name)
		f.fails(err, "cannot be a volume's name")
	}
}
