package events

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"wake/schemas/event"
)

// AppendSeconds times the appends of every log in this process.
var AppendSeconds = prometheus.NewHistogram(prometheus.HistogramOpts{
	Name:    "wake_log_append_duration_seconds",
	Help:    "Time from sending a batch of events until it is durable, or has failed.",
	Buckets: prometheus.ExponentialBuckets(0.00025, 2, 17),
})

// LastSeq is how far this server's copy of the log reaches.
func (l *Log) LastSeq(ctx context.Context) (event.Seq, error) {
	state, err := l.state(ctx)
	return event.Seq(state.last), err
}
