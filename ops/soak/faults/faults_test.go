package faults

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"wake/events"
	"wake/ops/isolate"
	"wake/reactors/apiserver/store"
)

func TestMain(m *testing.M) { isolate.Main(m) }

func TestAFewFaultsLoseNothing(t *testing.T) {
	tr := begin(newCluster(t))
	tr.growAndKill(tr.servers[0], copying)
	for _, f := range []fault{kill, pause, cut, stop} {
		tr.inflict(f, tr.whole(), "the leader", 0)
	}
	tr.must(tr.judge())
	tr.reportOutages()

	// Only some kills damage a compressed replica, so the faults alone would seldom show it.
	for _, s := range tr.servers {
		config, err := os.ReadFile(filepath.Join(s.replicaOfLog(), "meta.inf"))
		if err != nil || !bytes.Contains(config, []byte(`"compression":"none"`)) {
			t.Errorf("the replica of %s should not be compressed: %s, %v", s.Name, config, err)
		}
	}
}

// fault is something that befalls a server.
type fault struct {
	name   string
	strike func(*trial, *server) (undo func())
}

var (
	kill = fault{"kill", func(_ *trial, s *server) func() {
		s.stop(syscall.SIGKILL)
		return s.start
	}}
	stop = fault{"stop", func(tr *trial, s *server) func() {
		if !s.stop(syscall.SIGTERM) {
			tr.t.Errorf("%s failed as it stopped", s.Name)
		}
		return s.start
	}}
	pause = fault{"pause", func(_ *trial, s *server) func() {
		s.Signal(syscall.SIGSTOP)
		return func() { s.Signal(syscall.SIGCONT) }
	}}
	cut = fault{"cut off", func(_ *trial, s *server) func() {
		s.Cut()
		return s.Heal
	}}
)

// inflict keeps a fault up for a time. If that is 0, it lasts until writes have resumed, and their outage is noted.
func (tr *trial) inflict(f fault, victim *server, role string, lasting time.Duration) {
	tr.t.Helper()
	tr.untilWrites()
	what, began := f.name+" "+role, tr.journal.now()
	tr.t.Logf("%s, at %v: %s, %s", time.Now().Format(time.TimeOnly), began.Round(time.Millisecond), what, victim.Name)
	undo := f.strike(tr, victim)
	if lasting > 0 {
		time.Sleep(lasting)
		tr.t.Logf("\tundone after %v", lasting.Round(time.Millisecond))
	} else {
		tr.untilWrites()
		outage := tr.outageSince(began)
		tr.outages[what] = append(tr.outages[what], outage)
		load, _ := os.ReadFile("/proc/loadavg") // it is only shown
		tr.t.Logf("\tno write for %v, at a load of %.4s", outage, load)
	}
	undo()
}

// outageSince is the longest time between two acknowledged writes, which includes the users' own pauses.
func (tr *trial) outageSince(began time.Duration) (longest time.Duration) {
	last := began
	for _, o := range tr.journal.all() {
		if o.Wrote() && o.Return > began {
			longest, last = max(longest, o.Return-last), o.Return
		}
	}
	return longest.Round(10 * time.Millisecond)
}

// reportOutages asserts nothing, since they depend on how busy the machine is.
func (tr *trial) reportOutages() {
	for _, what := range slices.Sorted(maps.Keys(tr.outages)) {
		times := slices.Sorted(slices.Values(tr.outages[what]))
		tr.t.Logf("%s, %d times: no write for %v at the median, and %v at worst", what, len(times), times[len(times)/2], times[len(times)-1])
	}
}

// stage reports whether growth has come so far, by what shows of it on the first server.
type stage func(founder *server) bool

func copying(founder *server) bool {
	_, err := os.Stat(founder.replicaOfLog())
	return err == nil
}

func (s *server) replicaOfLog() string {
	return filepath.Join(store.Config{Dir: s.DataDir}.ReplicaDir(), "jetstream/LOG/streams", events.StreamName)
}

func marked(founder *server) bool {
	return strings.Contains(founder.Log(), "the log is now replicated")
}

// growAndKill goes from one server to three, and kills one on the way.
func (tr *trial) growAndKill(victim *server, at stage) {
	tr.t.Helper()
	tr.grow()
	tr.until("the moment to kill", 5*time.Millisecond, func(context.Context) error {
		if !at(tr.servers[0]) {
			return errors.New("growth has not come so far")
		}
		return nil
	})
	undo := kill.strike(tr, victim)
	tr.t.Logf("%s: killed %s during growth; the log was marked as replicated: %t", time.Now().Format(time.TimeOnly), victim.Name, marked(tr.servers[0]))
	undo()
}
