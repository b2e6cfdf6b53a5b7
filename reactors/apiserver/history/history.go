// Package history serves the log, and questions about it, over the API. A file holds one route, which reads its
// parameters and applies today's RBAC; the answers are worked out under projections/.
package history

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"

	"k8s.io/apiserver/pkg/authorization/authorizer"

	"wake/projections"
	"wake/reactors/apiserver/caller"
	"wake/reactors/apiserver/store"
	"wake/reactors/loop"
	"wake/schemas/feature"
	"wake/schemas/kind"
	"wake/schemas/report"
)

// Service is what the routes draw on.
type Service struct {
	Store      *store.Store
	Projection *projections.Projection
	Catalog    *kind.Catalog
	Authorizer authorizer.Authorizer
	// Reactors make recorded decisions again.
	Reactors []loop.Reactor
	// Features are those that are on, and ClusterDNS is the address that pods ask.
	Features   feature.Set
	ClusterDNS netip.Addr
	// DialNode reaches a node's agent.
	DialNode func(ctx context.Context, node string) (net.Conn, error)

	checks atomic.Int32 // under way
}

// Routes gives a handler for each path.
func (s *Service) Routes() map[string]http.Handler {
	return map[string]http.Handler{
		report.ExportRoute: caller.Handler(s.Authorizer, http.MethodGet, s.export),
		report.ForgetRoute: caller.JSON(s.Authorizer, http.MethodPost, s.forget),
		report.MomentRoute: caller.JSON(s.Authorizer, http.MethodGet, s.moment),
		report.VerifyRoute: caller.Handler(s.Authorizer, http.MethodGet, s.verify),
		report.EventsRoute: caller.Handler(s.Authorizer, http.MethodGet, s.events),

		report.BlameRoute:        caller.JSON(s.Authorizer, http.MethodGet, s.blame),
		report.CheckRoute:        caller.Handler(s.Authorizer, http.MethodGet, s.check),
		report.DiffRoute:         caller.Handler(s.Authorizer, http.MethodGet, s.diff),
		report.ReplayRoute:       caller.JSON(s.Authorizer, http.MethodGet, s.replay),
		report.ReplayEventsRoute: caller.Handler(s.Authorizer, http.MethodGet, s.replayEvents),
		report.RolloutsRoute:     caller.Handler(s.Authorizer, http.MethodGet, s.rollouts),
		report.MapRoute:          caller.JSON(s.Authorizer, http.MethodGet, s.clusterMap),
		report.StoryRoute:        caller.JSON(s.Authorizer, http.MethodGet, s.story),
		report.TimelineRoute:     caller.JSON(s.Authorizer, http.MethodGet, s.timeline),
		report.WhyRoute:          caller.JSON(s.Authorizer, http.MethodGet, s.why),
	}
}
