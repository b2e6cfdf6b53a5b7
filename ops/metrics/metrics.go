// Package metrics serves a server's measurements to Prometheus.
//
// The log and the loop time themselves. All else is worked out when it is asked for, so it costs nothing unscraped.
package metrics

import (
	"context"
	"log/slog"
	"math"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"wake/events"
	"wake/reactors/apiserver"
	"wake/reactors/apiserver/store"
	"wake/reactors/loop"
)

// lagTimeout leaves a scrape time for the other metrics when the log has no quorum.
const lagTimeout = 2 * time.Second

// Handler serves the metrics of a store and of this process. It authorizes nobody.
func Handler(st *store.Store, version string) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		events.AppendSeconds, loop.LagSeconds, loop.WaitingKeys, apiserver.Shed,
		newReadiness(st.Projection()),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "wake_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
		}, func() float64 { return 1 }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "wake_projection_sequence", Help: "The last event that this server has folded.",
		}, func() float64 { return float64(st.Projection().Cursor().Seq) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "wake_projection_lag_events", Help: "Events on the log that this server has yet to fold, or NaN if the log does not answer.",
		}, func() float64 { return lag(st) }),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError,
		ErrorLog:      slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	})
}

func lag(st *store.Store) float64 {
	ctx, cancel := context.WithTimeout(context.Background(), lagTimeout)
	defer cancel()
	behind, err := st.Lag(ctx)
	if err != nil {
		return math.NaN()
	}
	return float64(behind)
}
