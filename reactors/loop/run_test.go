package loop_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"

	"wake/projections/view"
	"wake/reactors/apiserver/store"
	"wake/reactors/apiserver/store/storetest"
	"wake/reactors/commit"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// cluster runs the loop on the real log, with the least registry that can create and relabel.
type cluster struct {
	*store.Store
	t       *testing.T
	refused atomic.Value // the prefix of the names that admission refuses
}

func (c *cluster) Apply(ctx context.Context, change loop.Change) error {
	key, objects := "/"+change.Subject().String(), c.For(change.Kind)
	if prefix, _ := c.refused.Load().(string); prefix != "" && strings.HasPrefix(change.Object.GetName(), prefix) {
		return apierrors.NewForbidden(change.Kind.GVR().GroupResource(), change.Object.GetName(), errors.New("not today"))
	}
	if change.Verb == loop.VerbCreate {
		return objects.Create(ctx, key, change.Object, nil, 0)
	}
	// The object may change between the committer's look at the view and this read.
	unchanged := &storage.Preconditions{ResourceVersion: new(change.Object.GetResourceVersion())}
	return objects.GuaranteedUpdate(ctx, key, nil, false, unchanged, storage.SimpleUpdate(func(runtime.Object) (runtime.Object, error) { return change.Object, nil }), nil)
}

func newCluster(t *testing.T) *cluster { return &cluster{Store: storetest.New(t), t: t} }

func (c *cluster) run(reactors ...loop.Reactor) {
	var running sync.WaitGroup
	running.Go(func() {
		loop.Run(c.t.Context(), c.Projection(), commit.Committer{Store: c.Store, Registry: c}, func(event.Seq) {}, reactors...)
	})
	c.t.Cleanup(running.Wait)
}

func (c *cluster) create(name string) event.Seq {
	c.t.Helper()
	seq, err := commit.Committer{Store: c.Store, Registry: c}.Commit(c.t.Context(), loop.Submission{Actor: "ada", Changes: []loop.Change{
		loop.Create(core.ServiceAccounts, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name}}),
	}})
	if err != nil {
		c.t.Fatal(err)
	}
	return seq
}

func (c *cluster) until(what string, holds func(*view.View) bool) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	for v := c.View(); !holds(v); v = c.View() {
		if c.Projection().Await(ctx, v.Seq()+1) != nil {
			c.t.Fatalf("never saw %s", what)
		}
	}
}

func maps(n int) func(*view.View) bool {
	return func(v *view.View) bool { return len(slices.Collect(v.In(core.ConfigMaps.Kind, ""))) == n }
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name}}
}

// perAccount is a reactor keyed by ServiceAccount.
func perAccount(decide func(loop.Input, *view.Any) loop.Decision) loop.Reactor {
	return loop.Reactor{
		Name: "test", Version: 3,
		Keys: func(_ *view.View, c view.Change) []loop.Key {
			if c.Kind != core.ServiceAccounts.Kind {
				return nil
			}
			return []loop.Key{c.Subject}
		},
		Decide: func(in loop.Input) loop.Decision { return decide(in, in.View.Lookup(in.Key)) },
	}
}

// wantMaps gives each account a ConfigMap for each prefix, under a random name.
func wantMaps(prefixes ...string) func(loop.Input, *view.Any) loop.Decision {
	return func(in loop.Input, account *view.Any) (d loop.Decision) {
		for _, prefix := range prefixes {
			cm := configMap(loop.GenerateName(in.Rand(), prefix+in.Key.Name+"-"))
			cm.GenerateName = prefix + in.Key.Name + "-"
			if !slices.ContainsFunc(slices.Collect(in.View.In(core.ConfigMaps.Kind, "")), func(e *view.Any) bool { return e.Object.GetGenerateName() == cm.GenerateName }) {
				d.Add(loop.Create(core.ConfigMaps, cm).CausedBy(account.Marks.Created))
			}
		}
		return d
	}
}

func TestAKeyIsDecidedOnlyOnAViewThatHoldsItsLastDecision(t *testing.T) {
	c := newCluster(t)
	c.create("before-start")
	c.run(perAccount(wantMaps("x-", "y-")))
	for i := range 49 {
		c.create(fmt.Sprint(i))
	}
	c.until("two maps an account", maps(100))
	c.create("last")
	c.until("no map made twice", maps(102))
}

func TestAnEventRecordsAnInputThatGivesTheSameDecisionAgain(t *testing.T) {
	c, reactor := newCluster(t), perAccount(wantMaps("x-"))
	request := c.create("one")
	seen := c.View()
	c.run(reactor)
	c.until("the map", maps(1))

	ev, err := c.Projection().Event(request + 1)
	if err != nil {
		t.Fatal(err)
	}
	record := ev.Data.Decision
	if ev.Actor != "wake:test" || ev.Root != request || record.Version != 3 || record.View != seen.Seq() || record.Key != "serviceaccounts/a/one" {
		t.Fatalf("the event is %+v, with the decision %+v", ev, record)
	}
	in := loop.Input{View: seen, Key: core.ServiceAccounts.Subject("a", "one"), Now: record.Time.UTC()}
	if again, err := reactor.Record(in, reactor.Decide(in)); err != nil || again.Digest != record.Digest {
		t.Errorf("the same reactor decides differently: %v", err)
	}
	if changed, err := reactor.Record(in, perAccount(wantMaps("y-")).Decide(in)); err != nil || changed.Digest == record.Digest {
		t.Errorf("another reactor has the same digest: %v", err)
	}
}

// Logs hold these digests for good, and "wake replay --check" compares with them.
func TestTheDigestOfADecisionStaysWhatItIs(t *testing.T) {
	made := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "one"}, Data: map[string]string{"k": "<é>"}}
	d := loop.Decision{Changes: []loop.Change{loop.Create(core.ConfigMaps, made).CausedBy(7).Because("it is wanted")}}
	record, err := perAccount(wantMaps()).Record(loop.Input{View: view.Empty()}, d)
	if want := "4b217e49a334ef6e65ee58ebf036bc31ddd680b1e8ba7274a9a1702ac4425347"; err != nil || record.Digest.String() != want {
		t.Errorf("the digest is %s: %v", record.Digest, err)
	}
}

func TestARefusalKeepsWhatCameBeforeIsNotedOnceAndIsTriedAgain(t *testing.T) {
	c := newCluster(t)
	c.refused.Store("bad-")
	tries := make(chan struct{}, 1000)
	c.run(perAccount(func(in loop.Input, account *view.Any) loop.Decision {
		tries <- struct{}{}
		return wantMaps("first-", "bad-", "last-")(in, account)
	}))
	request := c.create("one")
	for range 5 {
		<-tries
	}
	account := c.View().Lookup(core.ServiceAccounts.Subject("a", "one"))
	want := []view.Note{{Seq: request + 2, Type: "FailedCreate", Reason: `configmaps "bad-one-" is forbidden: not today`}}
	if !maps(1)(c.View()) || !slices.EqualFunc(account.Notes, want, func(a, b view.Note) bool { a.Time = b.Time; return a == b }) {
		t.Errorf("at %d the notes are %+v, want %+v and one map", c.View().Seq(), account.Notes, want)
	}
	c.refused.Store("")
	c.until("the rest, with no event to prompt it", maps(3))
}

func TestBackOffFollowsFromTheAgeOfTheNote(t *testing.T) {
	now, account := time.Now(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "one"}}
	for age, want := range map[time.Duration]time.Duration{0: 100 * time.Millisecond, 4 * time.Second: 4 * time.Second, time.Hour: time.Minute} {
		editor, key := view.Empty().Edit(), core.ServiceAccounts.SubjectOf(account)
		editor.Set(&view.Any{Object: account, Facts: &view.Facts{Kind: core.ServiceAccounts.Kind, Subject: key, Notes: []view.Note{{Type: "FailedCreate", Time: now.Add(-age)}}}})
		d := loop.Decision{Changes: []loop.Change{loop.Create(core.ConfigMaps, configMap("x"))}}
		if got := loop.Refused(loop.Input{View: editor.Done(1), Key: key, Now: now}, d, &loop.Refusal{Err: errors.New("no")}).WakeAt.Sub(now); got != want {
			t.Errorf("refused for %v, it waits %v, want %v", age, got, want)
		}
	}
}

func TestGuardsKeepConcurrentKeysFromOverbooking(t *testing.T) {
	c := newCluster(t)
	counter := core.ConfigMaps.Subject("a", "counter")
	c.run(perAccount(func(in loop.Input, _ *view.Any) (d loop.Decision) {
		if in.View.Lookup(core.ConfigMaps.Subject("a", in.Key.Name)) != nil {
			return d
		}
		d.Add(loop.Create(core.ConfigMaps, configMap(in.Key.Name)))
		if entry := in.View.Lookup(counter); entry == nil {
			cm := configMap("counter")
			cm.Labels = map[string]string{"n": "x"}
			d.Add(loop.Create(core.ConfigMaps, cm))
		} else {
			cm := entry.Object.(*corev1.ConfigMap).DeepCopy()
			cm.Labels["n"] += "x"
			d.Add(loop.Update(core.ConfigMaps, cm))
		}
		return d
	}))
	var creating sync.WaitGroup
	for i := range 30 {
		creating.Go(func() { c.create(fmt.Sprint(i)) })
	}
	creating.Wait()
	c.until("a map for each", maps(31))
	if n := len(c.View().Lookup(counter).Object.GetLabels()["n"]); n != 30 {
		t.Errorf("the counter lost updates: it is %d", n)
	}

	stale := loop.Submission{Actor: "ada", Changes: []loop.Change{loop.Create(core.ConfigMaps, configMap("late"))}, Guards: []loop.Guard{{Subject: counter}}}
	if _, err := (commit.Committer{Store: c.Store, Registry: c}).Commit(t.Context(), stale); !errors.Is(err, loop.ErrStale) {
		t.Errorf("a failed guard gave %v", err)
	}
}

func TestAReactorWakesWhenItAsksAndSurvivesItsOwnPanic(t *testing.T) {
	c, due := newCluster(t), time.Now().Add(200*time.Millisecond)
	c.run(perAccount(func(in loop.Input, account *view.Any) loop.Decision {
		if in.Key.Name == "poison" {
			panic("cannot cope")
		}
		if in.Now.Before(due) {
			return loop.Decision{WakeAt: due}
		}
		return wantMaps("x-")(in, account)
	}))
	c.create("poison")
	c.create("patient")
	c.until("the map", maps(1))
}
