package seats

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

// guest is a request that has gone as far as it can.
type guest struct {
	leave  func()
	err    error
	giveUp context.CancelFunc
}

func arrive(t *testing.T, p *Pool, user string, weight int) *guest {
	ctx, cancel := context.WithCancel(t.Context())
	g := &guest{giveUp: cancel}
	go func() { g.leave, g.err = p.Take(ctx, user, weight) }()
	synctest.Wait()
	return g
}

func crowd(t *testing.T, p *Pool, user string, size int) (guests []*guest) {
	for range size {
		guests = append(guests, arrive(t, p, user, 1))
	}
	return guests
}

// want takes a letter for each guest: s if it is seated, w if it waits, and r if it was refused.
func want(t *testing.T, states string, guests ...*guest) {
	t.Helper()
	synctest.Wait()
	got := ""
	for _, g := range guests {
		switch {
		case g.leave != nil:
			got += "s"
		case g.err != nil:
			got += "r"
		default:
			got += "w"
		}
	}
	if got != states {
		t.Fatalf("got %s, want %s", got, states)
	}
}

func TestAFloodLeavesSeatsAndPlacesForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(4, 3)
		flood := crowd(t, p, "flood", 7)
		want(t, "ssswwwr", flood...)
		if !errors.Is(flood[6].err, ErrFull) {
			t.Errorf("the refusal is %v", flood[6].err)
		}
		others := crowd(t, p, "ada", 2)
		want(t, "sw", others...)
		want(t, "ssswwrr", flood...)

		flood[0].leave()
		want(t, "ss", others...)
		flood[1].leave()
		flood[1].leave()
		want(t, "sssswrr", flood...)
	})
}

func TestLightRequestsDoNotStarveAHeavyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(4, 8)
		first := crowd(t, p, "light", 2)
		heavy, later := arrive(t, p, "heavy", 100), arrive(t, p, "light", 1)
		want(t, "ww", heavy, later)
		first[0].leave()
		want(t, "sw", heavy, later)
	})
}

func TestWhoeverGivesUpMakesWayAndLeavesNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(4, 8)
		first, heavy, later := arrive(t, p, "a", 2), arrive(t, p, "b", 3), arrive(t, p, "c", 1)
		heavy.giveUp()
		want(t, "srs", first, heavy, later)
		first.leave()
		later.leave()
		if p.taken+len(p.held)+len(p.waiting)+len(p.line) != 0 {
			t.Errorf("an empty pool is %+v", p)
		}
	})
}
