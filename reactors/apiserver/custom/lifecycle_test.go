package custom_test

import (
	"fmt"
	"testing"
)

func ownedBy(owner answer) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q, blockOwnerDeletion: true}]",
		owner.at("apiVersion"), owner.at("kind"), owner.at("metadata.name"), owner.at("metadata.uid"))
}

func TestCustomObjectsOwnAndAreOwned(t *testing.T) {
	c := up(t)
	top := c.create(configMaps, "metadata: {name: top}")
	middle := c.create(backups, backup("name: nightly, "+ownedBy(top), "source: db"))
	c.create(configMaps, "metadata: {name: bottom, finalizers: [example.com/hold], "+ownedBy(middle)+"}").ok()
	c.delete(configMaps + "/top?propagationPolicy=Foreground").ok()
	c.Until("the deletion reaching the bottom", func() bool { return c.get(configMaps+"/bottom").at("metadata.deletionTimestamp") != "null" })
	c.get(nightly).is("metadata.finalizers", "[foregroundDeletion]")
	c.merge(configMaps+"/bottom", "metadata: {finalizers: null}").ok()
	c.awaitGone(configMaps + "/top")
	c.get(nightly).refused("not found")
}

func TestANamespaceTakesItsCustomObjectsWithIt(t *testing.T) {
	c := up(t)
	c.create("/api/v1/namespaces", "metadata: {name: team}").ok()
	c.create("/apis/example.com/v1/namespaces/team/backups", backup("name: nightly", "source: db")).ok()
	c.delete("/api/v1/namespaces/team").ok()
	c.awaitGone("/api/v1/namespaces/team")
	c.get("/apis/example.com/v1/backups").is("items", "[]")
}

func TestADefinitionWaitsForItsObjectsAndTakesNoMore(t *testing.T) {
	for name, release := range map[string]string{"the object lets go": nightly, "the definition is forced": definition} {
		t.Run(name, func(t *testing.T) {
			c := up(t)
			owner := c.create(backups, backup("name: nightly, finalizers: [example.com/hold]", "source: db"))
			c.create(configMaps, "metadata: {name: made, "+ownedBy(owner)+"}").ok()
			c.delete(definition).has("status.conditions", "status:True,type:Terminating")
			c.create(backups, backup("name: late", "source: db")).refused("terminating")
			c.Until("the object's deletion", func() bool { return c.get(nightly).at("metadata.deletionTimestamp") != "null" })
			c.merge(release, "metadata: {finalizers: null}").ok()
			c.awaitGone(definition)
			c.awaitGone(configMaps + "/made")
			c.get(backups).refused("could not find")
		})
	}
}
