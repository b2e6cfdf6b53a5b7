package replicas_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/events"
	"wake/ops/cluster"
	"wake/ops/join"
	"wake/schemas/member"
)

func TestADamagedReplicaStopsAndIsMended(t *testing.T) {
	t.Parallel()
	all := three(t)
	leader, followers := all.roles()
	random := rand.NewChaCha8([32]byte{})
	for i := range 24 { // enough for three blocks
		big := configMap(fmt.Sprint("big", i))
		big.BinaryData = map[string][]byte{"noise": make([]byte, 700<<10)}
		get(random.Read(big.BinaryData["noise"]))
		get(leader.core().ConfigMaps("default").Create(t.Context(), big, metav1.CreateOptions{}))
	}
	leader.untilReplicas(3)
	damaged, w := followers[0], write(leader, "w")
	blocks := filepath.Join(damaged.options.DataDir, "replica", "jetstream", "LOG", "streams", events.StreamName, "msgs")
	for want, harm := range map[string]func(block string) error{
		"the log is damaged at event": os.Remove,
		"the log is damaged":          func(block string) error { return os.Truncate(block, 1<<20) },
	} {
		until(t, "a block after the one to harm", func() error {
			_, err := os.Stat(filepath.Join(blocks, "3.blk"))
			return err
		})
		damaged.stop()
		if err := errors.Join(harm(filepath.Join(blocks, "2.blk")), os.Remove(filepath.Join(blocks, "index.db"))); err != nil {
			t.Fatal(err)
		}
		damaged.start()
		wantError(t, damaged.failure(), want)
		wantError(t, damaged.failure(), "wake mend")
		leader.untilReplicas(2)

		get(cluster.Mend(t.Context(), damaged.options))
		damaged.start()
		leader.untilReplicas(3)
	}
	w.check(t, damaged)
	leader.stop() // so that the mended replica is part of every quorum
	write(damaged, "after").check(t, followers...)

	followers[1].stop()
	damaged.stop()
	_, err := cluster.Mend(t.Context(), damaged.options)
	wantError(t, err, "its copy is kept")
}

func TestALoneServerIsNotMended(t *testing.T) {
	t.Parallel()
	n1 := found(t)
	n1.stop()
	_, err := cluster.Mend(t.Context(), n1.options)
	wantError(t, err, "wake up --restore")
}

func TestADeadServerIsReplacedAndFiveSurviveLosingTwo(t *testing.T) {
	t.Parallel()
	all := three(t)
	dead := all["n1"]
	dead.stop()
	delete(all, "n1")
	all["n2"].untilReplicas(2)
	leader, followers := all.roles()
	w := write(followers[0], "w")
	remove := func(name string) error {
		_, err := leader.client().RemoveNode(t.Context(), name)
		return err
	}
	wantError(t, remove(leader.name), "stop it")
	// JetStream elects its own leader apart from the log's, and until then nobody can count the servers.
	until(t, "a refusal for want of a majority", func() error {
		if err := remove(followers[0].name); !strings.Contains(fmt.Sprint(err), "no majority") {
			return fmt.Errorf("got %w", err)
		}
		return nil
	})
	until(t, "n1 removed", func() error { return remove("n1") })
	wantError(t, remove(followers[0].name), "at least two servers")
	w.untilMore(t)

	for range 2 { // the second time, it asks nobody
		if dead.start(); !errors.Is(dead.failure(), join.ErrRemoved) {
			t.Errorf("the removed server: %v", dead.failure())
		}
	}
	for _, name := range []string{"n1", "n4", "n5"} {
		all[name] = leader.admit(name, member.Server)
	}
	leader.untilReplicas(5)
	wantError(t, leader.admit("n6", member.Server).failure(), "at most 5 servers")

	w.stop()
	after := write(all["n4"], "after")
	all["n2"].stop()
	all["n3"].stop()
	after.check(t, all["n1"], all["n4"], all["n5"])
	for name := range w.acknowledged {
		get(all["n5"].core().ConfigMaps("default").Get(t.Context(), name, metav1.GetOptions{}))
	}
}
