package events

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"

	"wake/schemas/event"
)

// AppendSeconds times the appends of every log in this process.
var AppendSeconds = prometheus.NewHistogram(prometheus.HistogramOpts{
	Name:    "wake_log_append_duration_seconds",
	Help:    "Time from sending a batch of events until it is durable, or has failed.",
	Buckets: prometheus.ExponentialBuckets(0.00025, 2, 17),
})

// LastSeq asks how far the log reaches.
func (l *Log) LastSeq(ctx context.Context) (event.Seq, error) {
	js, err := jetstream.New(l.conn)
	if err != nil {
		return 0, err
	}
	fresh, err := js.Stream(ctx, StreamName) // Info would write to the handle that the log's readers share
	if err != nil {
		return 0, err
	}
	return event.Seq(fresh.CachedInfo().State.LastSeq), nil
}
