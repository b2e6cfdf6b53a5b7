package gateway_test

import (
	"context"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// stalled is a log that takes no write.
type stalled struct{}

func (stalled) Commit(ctx context.Context, _ loop.Submission) (event.Seq, error) {
	<-ctx.Done()
	return 0, ctx.Err()
}

func TestNeitherNewsNorHeartbeatsWaitBehindWrites(t *testing.T) {
	c := prepare(t, time.Hour)
	c.serve(stalled{})
	c.do(node("n2"))
	l, flood := c.connect("n1"), c.session("n2")
	for range 20_000 {
		must(t, flood.conn.PublishRequest(nodelink.RequestSubject("n2", nodelink.Commit), nodelink.Inbox("n2")+".unread", []byte("[]")))
	}
	must(t, flood.conn.Flush())

	c.do(service("web"))
	sees(t, l, "nodes/n2", "services/a/web")
	awaitSilence := func(holds func(time.Duration) bool) {
		must(t, wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			return holds(c.Pulse(core.Nodes.Subject("", "n2")).Silence), nil
		}))
	}
	awaitSilence(func(silence time.Duration) bool { return silence > nodelink.HeartbeatEvery })
	before := c.Pulse(core.Nodes.Subject("", "n2")).Silence
	awaitSilence(func(silence time.Duration) bool {
		must(t, flood.conn.Publish(nodelink.RequestSubject("n2", nodelink.Heartbeat), nil))
		return silence < before
	})
}
