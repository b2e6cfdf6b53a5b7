package loop

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/util/workqueue"
)

// How far each reactor in this process is behind.
var (
	LagSeconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "wake_reactor_lag_seconds",
		Help:    "Time that a key waited in a reactor's queue before a decision on it began.",
		Buckets: prometheus.ExponentialBuckets(0.0001, 4, 10),
	}, []string{"reactor"})
	WaitingKeys = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "wake_reactor_waiting_keys",
		Help: "Keys in a reactor's queue.",
	}, []string{"reactor"})
)

// newQueue makes a reactor's queue, which is measured until ctx ends. The workqueue's own metrics would poll.
func newQueue(ctx context.Context, reactor string, left *backlog) workqueue.TypedDelayingInterface[Key] {
	line := &timedLine{backlog: left, lag: LagSeconds.WithLabelValues(reactor), length: WaitingKeys.WithLabelValues(reactor)}
	context.AfterFunc(ctx, func() { WaitingKeys.DeleteLabelValues(reactor) })
	queue := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[Key]{Queue: line})
	return workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[Key]{Queue: queue})
}

// timedLine is first in, first out. The workqueue calls it under its lock.
type timedLine struct {
	waiting []arrival
	backlog *backlog
	lag     prometheus.Observer
	length  prometheus.Gauge
}

type arrival struct {
	key Key
	at  time.Time
}

func (*timedLine) Touch(Key)  {}
func (l *timedLine) Len() int { return len(l.waiting) }

func (l *timedLine) Push(key Key) {
	l.backlog.add()
	l.waiting = append(l.waiting, arrival{key, time.Now()})
	l.length.Set(float64(len(l.waiting)))
}

func (l *timedLine) Pop() Key {
	first := l.waiting[0]
	l.waiting = l.waiting[1:]
	l.length.Set(float64(len(l.waiting)))
	l.lag.Observe(time.Since(first.at).Seconds())
	return first.key
}
