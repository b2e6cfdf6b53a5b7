package replicas_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/ops/cluster"
	"wake/schemas/member"
)

func TestTheLogGrowsToThreeReplicasUnderWrites(t *testing.T) {
	t.Parallel()
	n1 := found(t)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "old"}, Data: map[string][]byte{"password": []byte("hunter2")}}
	get(n1.core().Secrets("default").Create(t.Context(), secret, metav1.CreateOptions{}))
	direct := write(n1, "direct")

	n2 := n1.admit("n2", member.Server)
	n2.untilServing()
	relayed := write(n2, "relayed")
	relayed.untilMore(t)
	if status := get(n2.client().Status(t.Context())); status.Replicas != 1 || status.Leader != "n1" || status.Members[1].Problem == "" {
		t.Errorf("with a server that stands by: %+v", status)
	}

	n3 := n2.admit("n3", member.Server)
	n1.untilReplicas(3)
	for _, w := range []*writer{direct, relayed} {
		w.check(t, n1, n2, n3)
		if len(w.failures) > 1 { // one that was in flight may outlast the wait for it
			t.Errorf("writes failed: %v", w.failures)
		}
	}
	if _, err := os.Stat(filepath.Join(n1.options.DataDir, "log")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the lone log is still there: %v", err)
	}
	n1.stop()
	n3.untilServing()
	if got := get(n3.core().Secrets("default").Get(t.Context(), "old", metav1.GetOptions{})); string(got.Data["password"]) != "hunter2" {
		t.Errorf("without the founder, the Secret reads %q", got.Data)
	}
}

func TestAServerThatJoinsDuringGrowthIsAReplicaToo(t *testing.T) {
	t.Parallel()
	n1 := found(t)
	w := write(n1, "w")
	n1.admit("n2", member.Server)
	n1.admit("n3", member.Server)
	until(t, "the copy begin", func() error {
		_, err := os.Stat(filepath.Join(n1.options.DataDir, "replica", "jetstream", "LOG", "streams", "WAKE"))
		return err
	})
	n4 := n1.admit("n4", member.Server)
	n1.untilReplicas(4)
	w.check(t, n1, n4)
}

// Nothing is cleaned up on the way out of a step, so stopping there leaves what a crash would.
func TestGrowthSurvivesTheFounderStoppingAtEachStep(t *testing.T) {
	t.Parallel()
	var stopAt atomic.Value
	stopAt.Store(cluster.Prepared)
	n1 := found(t, func(m *machine) {
		m.options.OnGrowth = func(step cluster.GrowthStep) {
			if step == stopAt.Load() {
				m.cancel()
			}
		}
	})
	w := write(n1, "w")
	n2 := n1.admit("n2", member.Server)
	n2.untilServing()
	n3 := n1.admit("n3", member.Server)
	for _, next := range []cluster.GrowthStep{cluster.Copied, cluster.Marked, cluster.Raised, "none"} {
		if err := n1.ended(); err != nil {
			t.Fatalf("at %s: %v", stopAt.Load(), err)
		}
		stopAt.Store(next)
		n1.start()
	}
	n1.untilReplicas(3)
	w.check(t, n1, n2, n3)
}
