package gateway_test

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"wake/agent/link"
	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/nodelink"
)

// session speaks for a node without a link, to show what goes over the wire. The gateway must be serving already.
type session struct {
	t        *testing.T
	conn     *nats.Conn
	node, id string
}

func (c *cluster) session(node string) session {
	conn, err := c.Broker.ConnectNode(node)
	must(c.t, err)
	c.t.Cleanup(conn.Close)
	return session{c.t, conn, node, rand.Text()}
}

func (s session) ask(method nodelink.Method, held ...nodelink.Sum) (reply nodelink.Reply[nodelink.Update]) {
	encoded, err := event.Marshal(nodelink.OpenRequest{Session: s.id, Held: held})
	must(s.t, err)
	msg, err := s.conn.Request(nodelink.RequestSubject(s.node, method), encoded, time.Minute)
	must(s.t, err)
	must(s.t, event.Unmarshal(msg.Data, &reply))
	return reply
}

func (s session) get(method nodelink.Method, held ...nodelink.Sum) nodelink.Update {
	reply := s.ask(method, held...)
	if reply.Error != "" {
		s.t.Fatal(reply.Error)
	}
	return reply.Result
}

func subjectsOf(t *testing.T, update nodelink.Update) (subjects []string) {
	for _, entry := range update.Entries {
		var facts view.Facts
		must(t, event.Unmarshal(entry.Facts, &facts))
		subjects = append(subjects, facts.Subject.String())
	}
	return subjects
}

func TestANodeThatComesBackIsSentOnlyWhatDiffers(t *testing.T) {
	c := start(t)
	c.do(node("n1"), node("n2"), service("web"), secret("s", "1"), pod("changes", "n1"), pod("goes", "n1"), pod("stays", "n1", "s"))
	c.connect("n2")
	earlier := c.session("n1")
	var held []nodelink.Sum
	for _, entry := range earlier.get(nodelink.Open).Entries {
		held = append(held, entry.Sum)
	}

	changed := c.pod("changes")
	changed.Labels = map[string]string{"app": "web"}
	other, _ := view.Get(c.View(), core.Nodes, "", "n2")
	cordoned := other.Object.DeepCopy()
	cordoned.Spec.Unschedulable = true
	c.do(loop.Update(core.Pods, changed), loop.Delete(core.Pods.Kind, c.pod("goes")), loop.Update(core.Nodes, cordoned), service("new"))

	update := c.session("n1").get(nodelink.Open, held...)
	if got := subjectsOf(t, update); !slices.Equal(got, []string{"pods/a/changes", "services/a/new"}) || len(update.Outdated) != 2 {
		t.Errorf("it was sent %v, and told that %d of its entries are outdated", got, len(update.Outdated))
	}
	if reply := earlier.ask(nodelink.Sync); reply.Error == "" {
		t.Errorf("the earlier session went on with %+v", reply.Result)
	}
	if reply := earlier.ask(nodelink.Open, make([]nodelink.Sum, nodelink.MaxHeld+1)...); !strings.Contains(reply.Error, "the most is 100000") {
		t.Errorf("a node that holds too much got %q", reply.Error)
	}
}

func TestALinkMatchesALogThatHasUsedItsSequencesAgain(t *testing.T) {
	lost, restored := start(t), start(t)
	lost.do(service("same"), secret("s", "lost"), pod("p", "n1", "s"), service("lost"))
	restored.do(service("same"), secret("s", "restored"), pod("p", "n1", "s"), service("restored"))
	var leader atomic.Pointer[cluster]
	var conn atomic.Pointer[nats.Conn]
	leader.Store(lost)
	l, err := link.Connect(t.Context(), func(context.Context) (*nats.Conn, error) {
		next, err := leader.Load().Broker.ConnectNode("n1")
		conn.Store(next)
		return next, err
	}, "n1")
	must(t, err)

	leader.Store(restored)
	conn.Load().Close()
	sees(t, l, "pods/a/p", "secrets/a/s", "services/a/restored", "services/a/same")
	if got, _ := view.Get(l.View(), core.Secrets, "a", "s"); string(got.Object.Data["k"]) != "restored" {
		t.Errorf("its Secret holds %q", got.Object.Data["k"])
	}
}
