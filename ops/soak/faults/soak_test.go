//go:build soak

package faults

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"wake/events/lead"
	"wake/ops/soak/history"
	"wake/ops/testbed"
)

var faultCount = flag.Int("faults", 100, "how many faults the long run has")

var (
	powerOff = fault{"power off", func(_ *trial, s *server) func() {
		s.running = false
		s.network.Store(nil)
		s.PowerOff()
		return func() {
			s.PowerOn()
			s.network.Store(new(s.Network()))
			s.running = true
		}
	}}
	// halfCut leaves the third server in touch with both.
	halfCut = fault{"cut one link of", func(tr *trial, s *server) func() {
		route := " blackhole " + tr.another(s).IP
		s.Network().Run(tr.t, "ip route add"+route)
		return func() { s.Network().Run(tr.t, "ip route delete"+route) }
	}}
	// noQuorum cuts off one server and kills a second.
	noQuorum = fault{"kill another and cut off", func(tr *trial, s *server) func() {
		heal, start := cut.strike(tr, s), kill.strike(tr, tr.another(s))
		return func() { start(); heal() }
	}}
	killAll = fault{"kill all with", func(tr *trial, _ *server) func() {
		var starts []func()
		for _, s := range tr.servers {
			starts = append(starts, kill.strike(tr, s))
		}
		return func() {
			for _, start := range starts {
				start()
			}
		}
	}}
)

func (tr *trial) another(s *server) *server {
	return tr.servers[(slices.Index(tr.servers, s)+1+tr.random.IntN(len(tr.servers)-1))%len(tr.servers)]
}

func TestManyFaultsLoseNothing(t *testing.T) {
	tr := begin(newCluster(t))
	tr.growAndKill(tr.servers[0], copying)
	ofOne, ofSeveral := []fault{kill, powerOff, pause, cut, stop}, []fault{halfCut, noQuorum, killAll}
	for range *faultCount {
		victim, role := tr.whole(), "the leader"
		if tr.random.IntN(4) == 0 {
			victim, role = tr.another(victim), "a follower"
		}
		// Up to about an election, so that some faults end before one, and some in the middle of it.
		f, lasting := ofOne[tr.random.IntN(len(ofOne))], time.Duration(1+tr.random.Int64N(int64(7*time.Second)))
		switch n := tr.random.IntN(20); {
		case n < 2:
			f = ofSeveral[tr.random.IntN(len(ofSeveral))]
		case n < 3:
			lasting += lead.Patience
		case n < 14:
			lasting = 0
		}
		tr.inflict(f, victim, role, lasting)
	}
	tr.must(tr.judge())
	tr.reportOutages()
}

func TestAKillDuringGrowthLosesNothing(t *testing.T) {
	for _, c := range []struct {
		name   string
		victim int
		at     stage
	}{
		{"of the first server, once the log is marked", 0, marked},
		{"of a new server, while the log is copied", 2, copying},
		{"of a new server, once the log is marked", 1, marked},
	} {
		t.Run(c.name, func(t *testing.T) {
			tr := begin(newCluster(t))
			tr.growAndKill(tr.servers[c.victim], c.at)
			tr.whole()
			tr.untilWrites()
			tr.must(tr.judge())
		})
	}
}

func TestADisabledReadBarrierIsCaught(t *testing.T) {
	c := newCluster(t)
	c.Program = buildWithoutBarrier(c)
	tr := begin(c)
	tr.grow()
	for range 3 {
		tr.inflict(cut, tr.whole(), "the leader", 0)
	}
	err := tr.judge()
	if !errors.Is(err, history.ErrNotLinearizable) {
		t.Fatalf("got %v, want a stale read", err)
	}
	t.Log("as it should be,", err)
}

// buildWithoutBarrier makes a wake whose servers answer reads from whatever they have. No flag of the real one does that.
func buildWithoutBarrier(c *cluster) string {
	const (
		before = "if isLocal(q.r) {"
		after  = "if isLocal(q.r) || !b.api.NeedsLeader(q.r) {"
	)
	original, err := filepath.Abs("../../../reactors/apiserver/relay/relay.go")
	c.must(err)
	source, err := os.ReadFile(original)
	c.must(err)
	if bytes.Count(source, []byte(before)) != 1 {
		c.t.Fatalf("%s should have %q once, where a request skips the barrier", original, before)
	}
	dir := c.t.TempDir()
	patched, overlay, program := filepath.Join(dir, "relay.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "wake")
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{original: patched}})
	c.must(err)
	c.must(os.WriteFile(patched, bytes.Replace(source, []byte(before), []byte(after), 1), 0o600))
	c.must(os.WriteFile(overlay, replacements, 0o600))
	c.must(testbed.Build(program, "-overlay", overlay))
	return program
}
