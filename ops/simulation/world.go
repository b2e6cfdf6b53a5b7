package simulation

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	"wake/events"
	"wake/ops/cluster"
	"wake/projections"
	"wake/projections/view"
	"wake/reactors/apiserver"
	"wake/reactors/apiserver/store"
	"wake/schemas"
)

// serviceCIDR is so small that Services often reach for one address.
const serviceCIDR = "10.96.0.0/27"

// world is the cluster of one run.
type world struct {
	*Result
	ctx    context.Context
	random *rand.Rand
	bug    Bug
	// stormy is whether faults strike.
	stormy bool

	projection *projections.Projection
	sequencer  *events.Rehearsal
	store      *store.Store
	api        *apiserver.Detached
	// rival, if set, runs between the next write's admission and its commit.
	rival func()
	// views are all that there have been, and changes those that made the last.
	views   []*view.View
	changes []view.Change

	crews    []*crew
	pending  []*decision
	decided  int
	term     time.Time // when the leader took over
	machines []*machine
	tallies  map[types.UID]tally
}

func newWorld(t *testing.T, dir string, seed uint64, bug Bug) *world {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	source := rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, seed)))
	uuid.SetRand(source)
	utilrand.Seed(int64(seed)) // for the names that admission makes up
	t.Cleanup(func() { uuid.SetRand(nil) })

	projection, err := projections.Open(dir, schemas.Builtin)
	check(err)
	t.Cleanup(func() { check(projection.Close()) })
	w := &world{
		Result: &Result{Faults: map[string]int{}, remarks: map[int][]string{}}, ctx: t.Context(), random: rand.New(source), bug: bug,
		projection: projection,
	}
	w.sequencer = events.RehearseFromStart(stage{projection, &w.Log}, time.Now)
	w.store = store.Detached(projection, w)
	w.api, err = apiserver.NewDetached(apiserver.Config{Store: w.store, Catalog: schemas.Builtin, ServiceCIDR: netip.MustParsePrefix(serviceCIDR)})
	check(err)

	options := cluster.DefaultOptions()
	options.DataDir, options.AdvertiseAddress, options.NodeName, options.ServiceCIDR = dir, "192.0.2.100", "server", serviceCIDR
	options.LoadBalancerPool = oneOf(w, nil, []string{"192.0.2.200/31"})
	reactors, err := cluster.Reactors(options, w.pulse)
	check(err)
	for _, r := range reactors {
		if bug.Reactor != nil {
			bug.Reactor(&r)
		}
		w.crews = append(w.crews, &crew{reactor: r})
	}
	w.changeLeader()
	projection.Observe(w.observe)
	return w
}

// found lets the cluster make its standard objects, and gives it nodes and what pods refer to.
func (w *world) found() {
	for i := range 3 + w.random.IntN(2) {
		w.addMachine(i + 1)
	}
	w.create(urgentClass())
	w.create(namespace(teamNamespace))
	w.pass(time.Second)
}

func (w *world) view() *view.View { return w.projection.View() }

// now is cut to what an event records.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

func (w *world) violate(broken Invariant, format string, args ...any) {
	if w.Violation == nil {
		w.Violation = &Violation{broken, fmt.Sprintf("after event %d, ", len(w.Log)) + fmt.Sprintf(format, args...)}
	}
}

func (w *world) remark(format string, args ...any) {
	if w.Violation == nil {
		w.remarks[len(w.Log)] = append(w.remarks[len(w.Log)], fmt.Sprintf(format, args...))
	}
}

// oneIn is true once in n calls.
func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) within(span time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(span))).Truncate(time.Millisecond)
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }
