package loop_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"wake/projections/view"
	"wake/reactors/commit"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

func TestTheReactorsRestOnlyOnceEachHasAnsweredTheOthers(t *testing.T) {
	c := newCluster(t)
	for i := range 20 {
		c.create(fmt.Sprint(i))
	}
	echo := loop.Reactor{
		Name: "echo",
		Keys: func(_ *view.View, c view.Change) []loop.Key {
			if c.Kind != core.ConfigMaps.Kind || c.New.Object.GetGenerateName() == "" {
				return nil
			}
			return []loop.Key{c.Subject}
		},
		Decide: func(in loop.Input) (d loop.Decision) {
			if again := configMap("echo-" + in.Key.Name); in.View.Lookup(core.ConfigMaps.SubjectOf(again)) == nil {
				d.Add(loop.Create(core.ConfigMaps, again).CausedBy(in.View.Lookup(in.Key).Version))
			}
			return d
		},
	}
	first := make(chan *view.View, 1)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		var once sync.Once
		atRest := func(event.Seq) { once.Do(func() { first <- c.View() }) }
		loop.Run(t.Context(), c.Projection(), commit.Committer{Store: c.Store, Registry: c}, atRest, echo, perAccount(wantMaps("x-")))
	})
	if made := slices.Collect((<-first).In(core.ConfigMaps.Kind, "")); len(made) != 40 {
		t.Errorf("they rested after making %d maps of 40", len(made))
	}
}
