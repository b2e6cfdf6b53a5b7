package volumes

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
)

func mounting(t *testing.T, mounts string) *fixture {
	t.Helper()
	f := newPod(t, `securityContext: {fsGroup: 9}, containers: [{name: app, volumeMounts: [`+mounts+`]}], volumes: [{name: work, emptyDir: {}},
		{name: files, configMap: {name: settings, items: [{key: colour, path: colour}, {key: colour, path: deep/colour}]}}]`)
	f.configMap("settings", `data: {colour: red}`)
	f.sync()
	return f
}

func TestMountOptions(t *testing.T) {
	for fields, want := range map[string]string{
		`name: work`:                   "[rbind rprivate rw]",
		`name: work, readOnly: true`:   "[rbind rprivate ro]",
		`name: files, readOnly: false`: "[rbind rprivate ro]",
		`name: work, readOnly: true, recursiveReadOnly: Enabled`: "[rbind rprivate ro rro]",
		`name: work, mountPropagation: HostToContainer`:          "[rbind rslave rw]",
		`name: work, mountPropagation: Bidirectional`:            "[rbind rshared rw]",
	} {
		f := mounting(t, `{mountPath: relative/, `+fields+`}`)
		mounts, err := f.tryMounts()
		f.must(err)
		f.is(mounts[0].Options, want)
		f.is(mounts[0].Destination, "/relative")
	}
}

func TestBidirectionalPropagationNeedsASharedMount(t *testing.T) {
	host := t.TempDir()
	f := newPod(t, `volumes: [{name: v, hostPath: {path: `+host+`}}],
		containers: [{name: app, volumeMounts: [{name: v, mountPath: /v, mountPropagation: Bidirectional}]}]`)
	f.must(mountTmpfs(host, ""))
	defer func() { f.must(detach(host)) }()
	f.must(mount("", host, "", unix.MS_PRIVATE, ""))
	f.sync()
	_, err := f.tryMounts()
	f.fails(err, "mount --make-rshared "+host)
}

func TestMountsNestInsideReadOnlyFilesAndOutliveUpdates(t *testing.T) {
	f := mounting(t, `{name: work, mountPath: /etc/app/var/work}, {name: files, mountPath: /etc/app/first, subPath: colour},
		{name: files, mountPath: /etc/app}`)
	app := f.start() + "/etc/app"
	f.write(app+"/var/work/file", "")
	f.configMap("settings", `data: {colour: blue}`)
	f.sync()
	f.is(f.read(app+"/colour")+" "+f.read(app+"/first"), "blue red")
	f.is(f.list(app+"/var/work"), "file")
}

func TestAMountPointAmongPublishedFilesIsNoReasonToPublishAgain(t *testing.T) {
	f := mounting(t, `{name: files, mountPath: /etc/app/deep/first, subPath: colour}, {name: files, mountPath: /etc/app}`)
	app := f.start() + "/etc/app"
	f.sync()
	f.is(f.read(app+"/deep/first"), "red")
}

func TestASubPathOfFilesChangesOnlyWhenTheContainerRestarts(t *testing.T) {
	f := mounting(t, `{name: files, mountPath: /file, subPath: colour}, {name: files, mountPath: /dir, subPath: deep},
		{name: files, mountPath: /absent, subPath: absent}`)
	root := f.start()
	f.configMap("settings", `data: {colour: blue}`)
	f.sync()
	f.is(f.read(root+"/file")+" "+f.read(root+"/dir/colour"), "red red")
	f.is(f.list(root+"/absent"), "")
	f.is(f.access(root+"/dir"), "2755 0:9")

	root = f.start()
	f.is(f.read(root+"/file")+" "+f.read(root+"/dir/colour"), "blue blue")
}

func TestAMissingSubPathIsMadeLikeItsVolume(t *testing.T) {
	f := mounting(t, `{name: work, mountPath: /logs, subPathExpr: logs/$(POD)}`)
	root := f.start(corev1.EnvVar{Name: "POD", Value: "app"})
	f.write(root+"/logs/today", "")
	f.is(f.list(f.set.emptyDir("work")+"/logs/app"), "today")
	f.is(f.access(root+"/logs"), "2777 0:9")
}

func TestASubPathStaysInsideItsVolume(t *testing.T) {
	f := mounting(t, `{name: work, mountPath: /part, subPathExpr: $(PART)}`)
	work, outside := f.set.emptyDir("work"), t.TempDir()
	f.write(work+"/real/file", "inside")
	for name, target := range map[string]string{"in": "real", "out": outside, "up": "..", "dangling": outside + "/new", "loop": "loop"} {
		f.must(os.Symlink(target, work+"/"+name))
	}
	for part, want := range map[string]string{
		"": "missing value for PART", "../work": "must not contain '..'", outside: "must be a relative path",
		"out": "leads outside the volume", "out/new": "leads outside the volume", "up": "leads outside the volume",
		"dangling": "symbolic links", "dangling/new": "symbolic links", "loop": "too many links",
	} {
		_, err := f.tryMounts(corev1.EnvVar{Name: "PART", Value: part})
		f.fails(err, want)
	}
	f.is(f.list(outside), "")
	f.is(f.read(f.start(corev1.EnvVar{Name: "PART", Value: "in/file"})+"/part"), "inside")
}

func TestASubPathSwappedForALinkAfterTheCheckStillMountsTheOriginal(t *testing.T) {
	f := mounting(t, `{name: work, mountPath: /part, subPath: part}`)
	work, outside := f.set.emptyDir("work"), t.TempDir()
	f.write(work+"/part/mine", "")
	f.write(outside+"/theirs", "")
	mounts, err := f.tryMounts()
	f.must(err)

	f.must(os.Rename(work+"/part", work+"/moved"))
	f.must(os.Symlink(outside, work+"/part"))
	f.is(f.list(f.run(mounts)+"/part"), "mine")
}
