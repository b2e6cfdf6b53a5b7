package pods

import (
	"time"

	"wake/schemas/event"
)

// stopwatch times steps that follow each other.
type stopwatch struct{ last time.Time }

// lap gives the time since the last lap.
func (w *stopwatch) lap() event.Micros {
	began := w.last
	w.last = time.Now()
	return event.MicrosOf(w.last.Sub(began))
}
