package loop_test

import (
	"context"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/reactors/commit"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// silentWebhook is admission that is asked about every change, and never answers.
type silentWebhook struct{ asked, hungUp chan struct{} }

func (w silentWebhook) Apply(ctx context.Context, _ loop.Change) error {
	return loop.Wait(ctx, func(ctx context.Context) error {
		close(w.asked)
		<-ctx.Done()
		close(w.hungUp)
		return ctx.Err()
	})
}

func TestADecisionToDoNothingWithdrawsWhatWaitsForAWebhook(t *testing.T) {
	c, webhook := newCluster(t), silentWebhook{make(chan struct{}), make(chan struct{})}
	key := core.ServiceAccounts.Subject("a", "subject")
	reactor := loop.Reactor{
		Name: "test", Independent: true,
		Keys: func(*view.View, view.Change) []loop.Key { return []loop.Key{key} },
		Decide: func(in loop.Input) (d loop.Decision) {
			if in.View.Lookup(core.ServiceAccounts.Subject("a", "veto")) == nil {
				d.Add(loop.Update(core.ServiceAccounts, in.View.Lookup(key).Object.(*corev1.ServiceAccount).DeepCopy()))
			}
			return d
		},
	}
	await := func(what string, done <-chan struct{}) {
		t.Helper()
		select {
		case <-done:
		case <-time.After(time.Minute):
			t.Fatalf("never saw %s", what)
		}
	}
	c.create("subject")
	var running sync.WaitGroup
	running.Go(func() {
		loop.Run(t.Context(), c.Projection(), commit.Committer{Store: c.Store, Registry: webhook}, func(event.Seq) {}, reactor)
	})
	t.Cleanup(running.Wait)
	await("the call", webhook.asked)
	c.create("veto")
	await("its withdrawal", webhook.hungUp)
}
