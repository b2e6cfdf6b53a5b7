package loop

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"wake/schemas/event"
)

// asidePatience is how long a key waits for what it has set aside. A webhook that answers sooner costs no second decision.
const asidePatience = 100 * time.Millisecond

var errWithdrawn = errors.New("a later decision no longer wants the change")

// errand is the changes to one object, on their way to the log while their key goes on to further decisions.
// It lasts only while those make the same changes, so whatever it commits, the latest decision has allowed for.
type errand struct {
	changes  []Change
	withdraw context.CancelFunc
	done     chan struct{}
	// committed is set before done is closed.
	committed bool
}

// errands are those under way for an Independent reactor's keys.
type errands struct {
	mu    sync.Mutex
	byKey map[Key]map[event.Subject]*errand
}

// of must be called before the key's view is taken: an errand that it leaves out has then ended before that view.
func (all *errands) of(key Key) map[event.Subject]*errand {
	all.mu.Lock()
	defer all.mu.Unlock()
	return maps.Clone(all.byKey[key])
}

func (all *errands) add(key Key, s event.Subject, e *errand) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byKey == nil {
		all.byKey = map[Key]map[event.Subject]*errand{}
	}
	if all.byKey[key] == nil {
		all.byKey[key] = map[event.Subject]*errand{}
	}
	all.byKey[key][s] = e
}

func (all *errands) remove(key Key, s event.Subject) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if delete(all.byKey[key], s); len(all.byKey[key]) == 0 {
		delete(all.byKey, key)
	}
}

// aside commits one decision of an Independent reactor. That is atomic like any other until a webhook must be asked.
// Then each object's changes become an errand, and those that match no webhook arrive at once.
type aside struct {
	*runner
	in       Input
	underWay map[event.Subject]*errand
}

func (a aside) react(ctx context.Context) (Outcome, error) {
	sensed := a.Sensed(a.in.Key)
	d := sensed.Decide(a.in)
	if len(d.Changes) == 0 { // nothing will be committed, so nothing else would end the errands
		a.reconcile(nil)
	}
	return sensed.carryOut(ctx, a.in, d, a)
}

// reconcile takes out of wanted what is under way already, and withdraws the other errands.
// It reports whether one of those reached the log all the same.
func (a aside) reconcile(wanted map[event.Subject][]Change) (stale bool) {
	for subject, e := range a.underWay {
		if slices.EqualFunc(e.changes, wanted[subject], sameIntent) {
			delete(wanted, subject)
			continue
		}
		e.withdraw()
		<-e.done
		stale = stale || e.committed
	}
	return stale
}

func (a aside) Commit(ctx context.Context, s Submission) (event.Seq, error) {
	if len(a.underWay) == 0 {
		s.prompt = func(int) bool { return true }
		if last, err := a.committer.Commit(ctx, s); !errors.Is(err, ErrWouldWait) {
			return last, err
		}
	}
	wanted := map[event.Subject][]Change{}
	for _, c := range s.Changes {
		wanted[c.Subject()] = append(wanted[c.Subject()], c)
	}
	if a.reconcile(wanted) {
		return 0, ErrStale
	}
	var begun []*errand
	for subject, changes := range wanted {
		begun = append(begun, a.begin(ctx, subject, s.only(changes)))
	}
	return 0, Wait(ctx, func(context.Context) error {
		for patience := time.After(asidePatience); len(begun) > 0; begun = begun[1:] {
			select {
			case <-begun[0].done:
			case <-patience:
				return nil
			}
		}
		return nil
	})
}

// sameIntent overlooks times and wording, which differ from one decision to the next.
func sameIntent(a, b Change) bool {
	return a.Verb == b.Verb && a.Type == b.Type && a.Object.GetResourceVersion() == b.Object.GetResourceVersion() &&
		a.Kind.Node(a.Object) == b.Kind.Node(b.Object)
}

func (a aside) begin(ctx context.Context, subject event.Subject, s Submission) *errand {
	wanted, withdraw := context.WithCancel(ctx)
	e := &errand{changes: s.Changes, withdraw: withdraw, done: make(chan struct{})}
	// Withdrawal interrupts only a call. A commit that it interrupted might reach the log all the same.
	ctx = WithWaiter(ctx, func(ctx context.Context, call func(context.Context) error) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(wanted, cancel)()
		if err := call(ctx); wanted.Err() == nil {
			return err
		}
		return errWithdrawn
	})
	a.errands.add(a.in.Key, subject, e)
	a.backlog.add()
	a.running.Go(func() {
		defer a.backlog.done()
		defer withdraw()
		var outcome Outcome
		err := contain(func() (err error) {
			outcome, err = a.submit(ctx, a.in, Decision{Changes: s.Changes, Guards: s.Guards}, s.Record, a.committer)
			return err
		})
		e.committed = outcome.Again
		a.errands.remove(a.in.Key, subject)
		close(e.done)
		if !errors.Is(err, errWithdrawn) {
			a.conclude(ctx, a.in.Key, outcome, err)
		}
	})
	return e
}
