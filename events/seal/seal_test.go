package seal_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wake/events"
	"wake/events/seal"
	"wake/schemas/event"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func connect(t *testing.T, dir string) *nats.Conn {
	broker := must(events.StartBroker(dir))
	t.Cleanup(broker.Close)
	conn := must(broker.ConnectLog())
	t.Cleanup(conn.Close)
	return conn
}

func vault(t *testing.T, conn *nats.Conn, fill byte) *seal.Vault {
	return must(seal.OpenVault(t.Context(), conn, bytes.Repeat([]byte{fill}, seal.KeySize)))
}

func sealThrice(t *testing.T, v *seal.Vault) (versions [3]*event.Sealed) {
	for i := range versions {
		versions[i] = must(v.Seal(t.Context(), "secrets/a/b", []byte("marmalade")))
	}
	return versions
}

func TestADestroyedKeyIsGoneFromTheDisk(t *testing.T) {
	dir := t.TempDir()
	conn := connect(t, dir)
	v := vault(t, conn, 1)
	keys := must(must(jetstream.New(conn)).Stream(t.Context(), "WAKE_KEYS"))
	onDisk := func(key []byte) (found bool) {
		must(0, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path) // a folder holds nothing
			found = found || bytes.Contains(content, key)
			return nil
		}))
		return found
	}
	versions := sealThrice(t, v)
	for _, i := range []int{1, 0, 2} { // JetStream treats the middle, the first and the only message each in its own way
		wrapped := must(keys.GetMsg(t.Context(), uint64(i+1))).Data
		before := onDisk(wrapped)
		must(0, errors.Join(v.Destroy(t.Context(), versions[i].KeyID), v.Destroy(t.Context(), versions[i].KeyID)))
		if _, err := v.Open(t.Context(), "secrets/a/b", versions[i]); err == nil || !before || onDisk(wrapped) {
			t.Errorf("key %d: on disk before: %v, and after: %v; opening gives %v", i+1, before, onDisk(wrapped), err)
		}
	}
	if id := sealThrice(t, v)[0].KeyID; id != "4" {
		t.Errorf("the next key is %s", id)
	}
}

func TestAValueOpensOnlyWithItsOwnKeyOwnerAndCluster(t *testing.T) {
	conn := connect(t, t.TempDir())
	ours, theirs := vault(t, conn, 1), vault(t, conn, 2)
	versions := sealThrice(t, ours)
	if plain, err := ours.Open(t.Context(), "secrets/a/b", versions[0]); err != nil || string(plain) != "marmalade" {
		t.Fatalf("opened as %q: %v", plain, err)
	}

	otherKey, noKey := *versions[0], *versions[0]
	otherKey.KeyID, noKey.KeyID = versions[1].KeyID, "99"
	for name, try := range map[string]struct {
		vault  *seal.Vault
		owner  string
		sealed *event.Sealed
	}{
		"another version's key": {ours, "secrets/a/b", &otherKey},
		"a missing key":         {ours, "secrets/a/b", &noKey},
		"another owner":         {ours, "secrets/a/c", versions[0]},
		"another cluster":       {theirs, "secrets/a/b", versions[0]},
	} {
		if plain, err := try.vault.Open(t.Context(), try.owner, try.sealed); err == nil {
			t.Errorf("with %s it opened as %q", name, plain)
		}
	}
}
