package terminal_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"wake/ops/terminal"
)

func TestAPaceScalesTheTimeBetweenMoments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		pace, began, first := terminal.Pace{Speed: 4}, time.Now(), time.Unix(0, 0)
		for _, since := range []time.Duration{0, 2 * time.Second, 8 * time.Second} {
			if err := pace.Reach(ctx, first.Add(since)); err != nil || time.Since(began) != since/4 {
				t.Errorf("the moment at %s came after %s (%v)", since, time.Since(began), err)
			}
		}
		if pace.Speed = 1e-300; pace.Reach(ctx, first.Add(time.Hour)) == nil {
			t.Error("a wait outlasted its context")
		}
	})
}
