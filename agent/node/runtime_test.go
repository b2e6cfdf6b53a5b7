package node

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestOnlyALongSilenceOfContainerdIsAFault(t *testing.T) {
	silent, now := errors.New("no answer"), time.Now()
	var w runtimeWatch
	for i, step := range []struct {
		after        time.Duration
		answer, want error
	}{
		{0, nil, nil},
		{time.Hour, silent, nil}, // as after a pause of the whole machine
		{runtimeGrace - time.Second, silent, nil},
		{time.Second, silent, silent},
		{time.Second, nil, nil},
		{time.Second, silent, nil},
	} {
		now, w.ping = now.Add(step.after), func(context.Context) error { return step.answer }
		if got := w.fault(t.Context(), now); !errors.Is(got, step.want) {
			t.Errorf("step %d gives %v, want %v", i, got, step.want)
		}
	}
}
