package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"wake/projections"
	"wake/schemas/apps"
	"wake/schemas/event"
)

// maxCatchUp bounds the events that one scrape reads. After a longer silence, the oldest go uncounted.
const maxCatchUp = 100_000

// readyKind names the kind of object that an event shows to be ready, or gives "".
func readyKind(stored *projections.Stored) string {
	switch k := apps.RollingKind(stored.Subject.Resource); {
	case stored.Type == event.TypePrefix+event.PodReady:
		return "Pod"
	case stored.Type == event.TypePrefix+event.RolloutCompleted && k != nil:
		return k.GVK.Kind
	}
	return ""
}

// readiness reads from the log how long each write took to end in something ready. Both ends have the sequencer's
// time, and the second names the first as its root.
type readiness struct {
	*prometheus.HistogramVec
	projection *projections.Projection
	started    time.Time

	mu   sync.Mutex
	read event.Seq
}

func newReadiness(p *projections.Projection) *readiness {
	r := &readiness{projection: p, started: time.Now(), read: p.Cursor().Seq}
	r.HistogramVec = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "wake_apply_to_ready_seconds",
		Help:    "Time from a client's write until a pod that it led to is ready, or a workload has rolled out.",
		Buckets: prometheus.ExponentialBuckets(0.05, 2, 15),
	}, []string{"kind"})
	for _, kind := range []string{"Pod", "Deployment"} {
		r.WithLabelValues(kind)
	}
	return r
}

// Collect implements prometheus.Collector.
func (r *readiness) Collect(out chan<- prometheus.Metric) {
	if err := r.catchUp(); err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	r.HistogramVec.Collect(out)
}

func (r *readiness) catchUp() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	head := r.projection.Cursor().Seq
	unread := projections.Query{After: max(r.read, head-min(head, maxCatchUp)), Through: head}
	r.read = head
	for stored, err := range r.projection.History(unread) {
		if err != nil {
			return err
		}
		kind := readyKind(stored)
		// What is older was counted by an earlier process, or by the other servers.
		if kind == "" || stored.Time.Before(r.started) {
			continue
		}
		// A root that has been trimmed away tells no time.
		if root, err := r.projection.Event(stored.Root); err == nil && root.ID != stored.Seq && isApply(root) {
			r.WithLabelValues(kind).Observe(stored.Time.Sub(root.Time.Time).Seconds())
		}
	}
	return nil
}

// isApply leaves out the roots that are crashes, lost nodes and deletions.
func isApply(root *event.Event) bool {
	request := root.Data.Request
	return request != nil && request.Subresource != "eviction" && request.Verb != "delete" && request.Verb != "deletecollection"
}
