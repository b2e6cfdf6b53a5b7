package volumes

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

func TestKeysBecomeReadOnlyFilesInMemory(t *testing.T) {
	f := newPod(t, `volumes: [{name: all, configMap: {name: settings}},
		{name: some, secret: {secretName: login, defaultMode: 0400, items: [{key: word, path: a/b/word}, {key: word, path: open, mode: 0555}]}}]`)
	f.configMap("settings", `data: {colour: red}, binaryData: {blob: AP8=}`)
	f.secret("login", `data: {word: aGk=, other: aGk=}`)
	f.sync()
	root := f.start()

	f.is(f.list(root+"/all"), "blob colour")
	f.is(f.read(root+"/all/blob"), "\x00\xff")
	f.is(f.access(root+"/all/colour"), "644 0:0")
	f.is(f.list(root+"/some"), "a open")
	f.is(f.read(root+"/some/a/b/word"), "hi")
	f.is(f.access(root+"/some/a"), "755 0:0")
	f.is(f.access(root+"/some/a/b/word"), "400 0:0")
	f.is(f.access(root+"/some/open"), "555 0:0")
	f.is(f.filesystem(root+"/some").Type, unix.TMPFS_MAGIC)
	f.fails(os.WriteFile(root+"/all/new", nil, 0o600), "read-only file system")
}

func TestAnUpdateIsOneSwapOfTheDataLink(t *testing.T) {
	f := newPod(t, `volumes: [{name: v, projected: {sources: [{configMap: {name: settings}},
		{downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}},
			{path: memory, resourceFieldRef: {containerName: app, resource: limits.memory, divisor: 1Mi}}]}}]}}]`)
	f.configMap("settings", `data: {colour: red, old: gone}`)
	f.sync()
	dir := f.start() + "/v"
	first := f.generation(dir)

	f.restartAgent()
	f.configMap("settings", `metadata: {labels: {only: metadata}}, data: {colour: red, old: gone}`)
	f.sync()
	f.is(f.generation(dir), first)

	f.configMap("settings", `data: {colour: blue, new: here}`)
	f.pod.Labels = map[string]string{"tier": "web"}
	f.sync()
	f.is(f.list(dir), "colour labels memory new")
	f.is(f.read(dir+"/colour")+f.read(dir+"/labels")+f.read(dir+"/memory"), `bluetier="web"1024`)
	target, err := os.Readlink(dir + "/colour")
	f.must(err)
	f.is(target, "..data/colour")
	generations, err := filepath.Glob(dir + "/..2*")
	f.must(err)
	f.is(generations, []string{filepath.Join(dir, f.generation(dir))})
}

func TestAVolumeThatCannotBeMadeSaysWhy(t *testing.T) {
	for source, want := range map[string]string{
		`configMap: {name: absent}`:                                                `MountVolume.SetUp failed for volume "v" : configmap "absent" not found`,
		`secret: {secretName: absent}`:                                             `secret "absent" not found`,
		`configMap: {name: here, items: [{key: b, path: b}]}`:                      "references non-existent config key: b",
		`secret: {secretName: here, items: [{key: b, path: b}]}`:                   "references non-existent secret key: b",
		`configMap: {name: here, items: [{key: a, path: a/../../b}]}`:              "must stay inside the volume",
		`configMap: {name: here, items: [{key: a, path: ./..data}]}`:               "must stay inside the volume",
		`projected: {sources: [{clusterTrustBundle: {path: ca}}]}`:                 "only configMap, secret",
		`nfs: {server: a, path: b}`:                                                "nfs volumes are not supported",
		`emptyDir: {medium: HugePages}`:                                            `medium "HugePages" is not supported`,
		`configMap: {name: here, items: [{key: a, path: a}, {key: a, path: a/b}]}`: "directory",
	} {
		f := newPod(t, `volumes: [{name: v, `+source+`}, {name: fine, configMap: {name: here}}]`)
		f.configMap("here", `data: {a: b}`)
		f.secret("here", ``)
		f.fails(f.trySync(), want)
		f.is(f.list(f.set.filesDir("fine")), "a")
	}
}

func TestAVolumeThatNoContainerMountsIsLeftOut(t *testing.T) {
	f := newPod(t, `containers: [{name: app}], volumes: [{name: v, secret: {secretName: absent}}]`)
	f.is(f.trySync(), nil)
}

func TestOptionalSourcesComeAndGoButRequiredOnesKeepTheirFiles(t *testing.T) {
	f := newPod(t, `volumes: [{name: required, secret: {secretName: login}},
		{name: optional, configMap: {name: settings, optional: true, items: [{key: a, path: a}, {key: b, path: b}]}}]`)
	empty := f.view
	f.secret("login", `data: {word: aGk=}`)
	f.sync()
	root := f.start()
	f.is(f.list(root+"/optional"), "")

	f.configMap("settings", `data: {a: here}`)
	f.sync()
	f.is(f.list(root+"/optional"), "a")

	f.view = empty
	f.fails(f.trySync(), `secret "login" not found`)
	f.is(f.list(root+"/optional"), "")
	f.is(f.read(root+"/required/word"), "hi")
}

func TestOwnership(t *testing.T) {
	const volumes = `volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: token}},
		{secret: {name: login, items: [{key: word, path: deep/word, mode: 0400}]}}]}}]`
	const mixed = `containers: [{name: a, volumeMounts: [{name: v, mountPath: /v}]}, {name: b, securityContext: {runAsUser: 8}}]`
	for _, c := range []struct{ spec, token, word, dir string }{
		{`securityContext: {}`, "644 0:0", "400 0:0", "755 0:0"},
		{`securityContext: {runAsUser: 7}`, "600 7:0", "400 0:0", "755 0:0"},
		{`securityContext: {runAsUser: 7}, ` + mixed, "644 0:0", "400 0:0", "755 0:0"},
		{`securityContext: {fsGroup: 9}`, "640 0:9", "440 0:9", "2755 0:9"},
		{`securityContext: {runAsUser: 7, fsGroup: 9}`, "640 7:9", "440 0:9", "2755 0:9"},
	} {
		f := newPod(t, c.spec+", "+volumes)
		f.secret("login", `data: {word: aGk=}`)
		f.sync()
		dir := f.start() + "/v"
		f.is([]string{f.access(dir + "/token"), f.access(dir + "/deep/word"), f.access(dir + "/deep")}, []string{c.token, c.word, c.dir})
	}
}

func TestATokenIsRenewedInTimeAndNoSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newPod(t, `volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: token, audience: vault, expirationSeconds: 1000}}]}}]`)
		again := f.sync()
		path := f.start() + "/v/token"
		first := f.read(path)
		f.is(time.Until(again), 800*time.Second)
		f.is(f.requests[0].Audiences, "[vault]")

		time.Sleep(799 * time.Second)
		f.restartAgent()
		f.is(time.Until(f.sync()), time.Second)
		f.is(len(f.requests), 1)

		time.Sleep(time.Second)
		f.refusal = errors.New("the cluster is away")
		f.is(time.Until(f.sync()), tokenRetry)
		f.is(f.read(path), first)

		time.Sleep(200 * time.Second)
		f.fails(f.trySync(), "failed to fetch token: the cluster is away")

		f.refusal = nil
		f.is(time.Until(f.sync()), 800*time.Second)
		if f.read(path) == first {
			t.Error("the expired token is still there")
		}
	})
}
