package volumes

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestARebootKeepsOnlyWhatWasOnDisk(t *testing.T) {
	f := newPod(t, `securityContext: {fsGroup: 9},
		volumes: [{name: disk, emptyDir: {}}, {name: memory, emptyDir: {medium: Memory}}, {name: files, configMap: {name: settings}}]`)
	f.configMap("settings", `data: {colour: red}`)
	f.sync()
	root := f.start()
	f.is(f.access(root+"/disk"), "2777 0:9")
	f.is(f.access(root+"/memory"), "3777 0:9")
	f.write(root+"/disk/work", "")
	f.write(root+"/memory/work", "")
	f.must(os.Chmod(root+"/disk", 0o700))

	f.restartAgent()
	f.sync()
	f.is(f.list(f.start()+"/memory"), "work")

	f.must(detach(f.set.filesDir("")))
	f.must(detach(f.set.emptyDir("memory")))
	f.restartAgent()
	f.sync()
	root = f.start()
	f.is(f.list(root+"/disk"), "work")
	f.is(f.access(root+"/disk"), "700 0:9")
	f.is(f.list(root+"/memory"), "")
	f.is(f.read(root+"/files/colour"), "red")
}

func TestAMemoryVolumeHasTheSmallestOfItsBounds(t *testing.T) {
	for _, c := range []struct {
		sizeLimit, first, second string
		mebibytes                int
	}{
		{"2Mi", "8Mi", "8Mi", 2},
		{"64Mi", "8Mi", "8Mi", 16},
		{"64Mi", "8Mi", "0", 64},
		{"0", "0", "0", 1024},
	} {
		f := newPod(t, fmt.Sprintf(`volumes: [{name: v, emptyDir: {medium: Memory, sizeLimit: %s}}], containers: [
			{name: a, resources: {limits: {memory: %s}}, volumeMounts: [{name: v, mountPath: /v}]}, {name: b, resources: {limits: {memory: %s}}}]`,
			c.sizeLimit, c.first, c.second))
		f.sync()
		size := f.filesystem(f.start() + "/v")
		f.is(int64(size.Blocks)*size.Bsize>>20, c.mebibytes)
	}
}

func TestHostPathTypes(t *testing.T) {
	host := t.TempDir()
	for name, mode := range map[string]uint32{"file": unix.S_IFREG, "socket": unix.S_IFSOCK, "char": unix.S_IFCHR, "block": unix.S_IFBLK} {
		if err := unix.Mknod(host+"/"+name, mode, 0); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ pathType, path, fails string }{
		{`""`, "socket", ""}, {`""`, "untyped", ""}, {"Directory", "untyped", ""},
		{"DirectoryOrCreate", "a/b", ""}, {"Directory", "a/b", ""},
		{"FileOrCreate", "a/file", ""}, {"File", "a/file", ""},
		{"Socket", "socket", ""}, {"CharDevice", "char", ""}, {"BlockDevice", "block", ""},
		{"Directory", "absent", "hostPath type check failed: " + host + "/absent is not a directory"},
		{"DirectoryOrCreate", "file", "is not a directory"},
		{"FileOrCreate", "absent/file", "no such file or directory"},
		{"File", "a", "is not a file"},
		{"Socket", "file", "is not a socket file"},
		{"CharDevice", "block", "is not a character device"},
		{"BlockDevice", "char", "is not a block device"},
	} {
		f := newPod(t, fmt.Sprintf(`volumes: [{name: v, hostPath: {path: %s/%s, type: %s}}]`, host, c.path, c.pathType))
		if c.fails == "" {
			f.sync()
		} else {
			f.fails(f.trySync(), c.fails)
		}
	}
}

func TestRemoveLeavesTheHostsFilesAndMountsAlone(t *testing.T) {
	host := t.TempDir()
	f := newPod(t, `volumes: [{name: host, hostPath: {path: `+host+`}}, {name: work, emptyDir: {}}, {name: files, downwardAPI: {}}],
		containers: [{name: app, volumeMounts: [{name: host, mountPath: /a, subPath: data}, {name: host, mountPath: /b, subPath: data/precious},
			{name: work, mountPath: /work, mountPropagation: Bidirectional}, {name: files, mountPath: /files}]}]`)
	f.write(host+"/data/precious", "kept")
	f.sync()
	f.start()
	// The host's later mount spreads to the pinned subPath. The pod leaves a link and two stacked mounts behind.
	f.must(mountTmpfs(host+"/data/disk", ""))
	defer func() { f.must(detach(host + "/data/disk")) }()
	f.write(host+"/data/disk/precious", "kept")
	work := f.set.emptyDir("work")
	f.must(os.Symlink(host, work+"/link"))
	f.must(mountTmpfs(work+"/deep/mount", ""))
	f.must(mount(host, work+"/deep/mount", "", unix.MS_BIND|unix.MS_REC, ""))

	f.restartAgent()
	f.must(f.set.Remove())
	_, err := os.Lstat(f.set.dir)
	f.fails(err, "no such file")
	f.is(f.read(host+"/data/precious"), "kept")
	f.is(f.read(host+"/data/disk/precious"), "kept")
}
