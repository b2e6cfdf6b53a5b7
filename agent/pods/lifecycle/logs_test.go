package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	"wake/agent/pods/lifecycle"
)

func TestALogIsNotServedBeforeThePodsFirstStatus(t *testing.T) {
	n := newNode(t, `{initContainers: [{name: first}], containers: [{name: app}]}`)
	n.world.Put(n.spec)
	n.boot()
	n.settle()
	if n.state.Containers["first"].Run == nil {
		t.Fatal("the init container has not started")
	}
	if _, err := lifecycle.LoggedAttempt(n.input(), n.state, "first", false); err == nil || !strings.Contains(err.Error(), "waiting to start") {
		t.Errorf("while the pod has no status, asking for the log gives %v", err)
	}
	n.wait(time.Second)
	if _, err := lifecycle.LoggedAttempt(n.input(), n.state, "first", false); err != nil {
		t.Errorf("once it has one, asking gives %v", err)
	}
}
