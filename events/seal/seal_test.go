package seal_test

import (
	"bytes"
	"testing"

	"wake/events"
	"wake/events/seal"
	"wake/schemas/event"
)

func TestAValueOpensOnlyWithItsOwnKeyOwnerAndCluster(t *testing.T) {
	broker, err := events.StartBroker(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	conn, err := broker.ConnectLog()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	vault := func(fill byte) *seal.Vault {
		v, err := seal.OpenVault(t.Context(), conn, bytes.Repeat([]byte{fill}, seal.KeySize))
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	ours, theirs := vault(1), vault(2)
	var versions [2]*event.Sealed
	for i := range versions {
		if versions[i], err = ours.Seal(t.Context(), "secrets/a/b", []byte("marmalade")); err != nil {
			t.Fatal(err)
		}
	}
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
