package custom_test

import (
	"testing"

	"wake/ops/client"
)

func TestAShortNameIsFoundThoughTheClientsCacheIsOlder(t *testing.T) {
	c := up(t)
	then := c.Head()
	c.delete(definition).ok()
	c.awaitGone(definition)

	// This fills the cache while there is no such kind.
	must(c.Client("", "").Restore(t.Context(), client.RestoreQuery{Target: "crd/backups.example.com", To: then}))
	c.awaitServed()
	c.create(backups, backup("name: nightly", "source: db")).ok()
	contains(t, c.log("bk/nightly"), "wake.BackupCreated")
}
