package apiserver

import (
	"net/http"
	"path"
	"slices"
	"strings"

	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"wake/schemas/report"
)

// readsOfHistory are those of Wake's own routes that need nothing but the log and the projections.
var readsOfHistory = []string{
	report.EventsRoute, report.MomentRoute, report.DiffRoute, report.BlameRoute, report.VerifyRoute, report.ExportRoute,
	report.RolloutsRoute, report.ReplayRoute, report.ReplayEventsRoute, report.CheckRoute,
}

// usagePrefix starts the path of every reading, which only an agent can take.
var usagePrefix = "/apis/" + metrics.SchemeGroupVersion.String() + "/"

// NeedsLeader reports whether a request may write, or reach a node. It may say so of one that does neither.
func (*Server) NeedsLeader(r *http.Request) bool {
	if isOwn(r) {
		return !slices.Contains(readsOfHistory, r.URL.Path)
	}
	return (r.Method != http.MethodGet && r.Method != http.MethodHead) || r.Header.Get("Upgrade") != "" || path.Base(r.URL.Path) == "log" ||
		strings.HasPrefix(r.URL.Path, usagePrefix)
}
