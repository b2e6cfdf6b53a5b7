package cluster

import (
	"wake/reactors/apiserver/openapi"
	"wake/reactors/attach"
	"wake/reactors/autoscaler"
	"wake/reactors/binding"
	"wake/reactors/bootstrap"
	"wake/reactors/cronjob"
	"wake/reactors/daemonset"
	"wake/reactors/definition"
	"wake/reactors/deployment"
	"wake/reactors/disruption"
	"wake/reactors/edge"
	"wake/reactors/endpoints"
	"wake/reactors/endpointslice"
	"wake/reactors/ephemeral"
	"wake/reactors/eviction"
	"wake/reactors/garbage"
	"wake/reactors/job"
	"wake/reactors/liveness"
	"wake/reactors/loadbalancer"
	"wake/reactors/loop"
	"wake/reactors/namespace"
	"wake/reactors/node"
	"wake/reactors/provision"
	"wake/reactors/quota"
	"wake/reactors/replicaset"
	"wake/reactors/scheduler"
	"wake/reactors/serviceaccount"
	"wake/reactors/statefulset"
	"wake/reactors/typecheck"
	"wake/schemas"
	"wake/schemas/feature"
	"wake/schemas/nodelink"
)

// reactors are all that the leader runs. Where they are only replayed or rehearsed, pulse is not called.
func (s *server) reactors(pulse func(loop.Key) nodelink.Pulse) []loop.Reactor {
	all := []loop.Reactor{
		bootstrap.New(bootstrap.Config{ServiceCIDR: s.node.ServiceCIDR, APIAddress: s.api}),
		bootstrap.Aggregation(),
		serviceaccount.New(s.keys.CAPEM),
		node.New(s.node.PodCIDR),
		liveness.New(pulse),
		eviction.New(pulse),
		deployment.New(),
		deployment.Rollback(),
		deployment.Restart(),
		deployment.Stuck(),
		replicaset.New(),
		statefulset.New(),
		daemonset.New(),
		binding.Claims(),
		binding.Volumes(),
		binding.Attributes(),
		ephemeral.New(),
		cronjob.New(),
		job.New(),
		job.Expiry(),
		scheduler.New(),
		quota.New(),
		disruption.New(),
		endpointslice.New(),
		endpoints.New(),
		endpoints.Mirror(),
		loadbalancer.New(s.balancer()), // even if it is disabled, to take back what it gave
		edge.Classes(s.features),       // the same
		typecheck.New(openapi.Schema),
		definition.New(),
		garbage.New(schemas.Builtin),
		namespace.New(schemas.Builtin),
	}
	optional := map[feature.Name][]loop.Reactor{
		feature.Autoscaling:  {autoscaler.New(s.senseLoad)},
		feature.LocalStorage: provision.Reactors(),
		feature.CSI:          {attach.New()},
		feature.Ingress:      {edge.Ingresses(s.inspectCertificates)},
		feature.Gateway: {
			edge.Services(len(s.pool) > 0 && s.features.Has(feature.LoadBalancer)), edge.Gateways(s.features, s.inspectCertificates), edge.Routes(),
		},
	}
	for _, name := range feature.All {
		if s.features.Has(name) {
			all = append(all, optional[name]...)
		}
	}
	return all
}
