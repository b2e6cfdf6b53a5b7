package simulation

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	"wake/schemas/event"
)

var (
	seeds = flag.Uint64("seeds", 200, "how many seeds to run")
	from  = flag.Uint64("from", 1, "the first of them")
	seed  = flag.Uint64("seed", 0, "run only this seed, and print its story")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // little is live, so the default would collect several times in each run
	os.Exit(m.Run())
}

func TestEverySeedIsSafeAndConverges(t *testing.T) {
	if *seed != 0 {
		result := Run(t, *seed, Bug{})
		if fmt.Print(result.Story()); result.Violation != nil {
			t.Fatal(result.Violation)
		}
		return
	}
	seen, events, longest := map[string]int{}, 0, 0
	for n := range *seeds {
		result := Run(t, *from+n, Bug{})
		if result.Violation != nil {
			t.Errorf("seed %d: %v\nTo see it again: go test ./ops/simulation -run EverySeed -seed %[1]d", *from+n, result.Violation)
		}
		events, longest = events+len(result.Log), max(longest, len(result.Log))
		for _, m := range result.Log {
			seen[m.Type[len(event.TypePrefix):]]++
		}
		for fault, count := range result.Faults {
			seen[fault] += count
		}
	}
	t.Logf("%d seeds made %d events, and the longest %d", *seeds, events, longest)

	// A simulation in which nothing happens is clean too.
	for _, expected := range []string{
		"stale view", "refusal", "lost race", "lost write", "lost answer", "crash", "lost node", "broken pod",
		event.RolloutCompleted, event.RolloutStalled, event.PodEvicted, event.NodeNotReady, event.QuotaCharged, event.BudgetSpent,
		"StatefulSetCreated", "DaemonSetCreated", "JobCompleted", "CronJobCreated", "EndpointSliceCreated", "NamespaceDeleted", "NodeDeleted",
	} {
		if seen[expected] == 0 && *seeds >= 200 {
			t.Errorf("no seed had a %s", expected)
		}
	}
}

// A change to the simulation's draws makes other runs of these, which are then only some more seeds.
func TestSeedsThatTheSoakHasFoundFaultsWith(t *testing.T) {
	for seed, fault := range map[uint64]string{
		6154: "a pod that is gone hid why a rollout is stuck",
		7822: "a pod that a user handed back was counted against the rollout's surge",
	} {
		if violation := Run(t, seed, Bug{}).Violation; violation != nil {
			t.Errorf("seed %d, in which %s: %v", seed, fault, violation)
		}
	}
}

func TestASeedReplaysByteForByte(t *testing.T) {
	for seed := range uint64(4) {
		first, second := Run(t, seed, Bug{}), Run(t, seed, Bug{})
		for i := range min(len(first.Log), len(second.Log)) {
			if a, b := first.Log[i].Body, second.Log[i].Body; !bytes.Equal(a, b) {
				t.Fatalf("seed %d gave\n%s\nand then\n%s", seed, a, b)
			}
		}
		if first.Story() != second.Story() {
			t.Fatalf("seed %d told two stories:\n%s\n%s", seed, first.Story(), second.Story())
		}
	}
}
