package loadbalancer

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/discovery"
	"wake/schemas/event"
)

// fitness is how well a node can take a Service's traffic. More is better.
type fitness int

const (
	excluded fitness = iota
	unready
	withoutEndpoint // which matters only under the policy Local
	fit
)

func (f fitness) String() string {
	return [...]string{"is excluded from load balancers", "is not ready", "has no ready endpoint", "can serve it"}[f]
}

// candidate is a node, as one Service sees it.
type candidate struct {
	view.Entry[*corev1.Node]
	ip      netip.Addr
	fitness fitness
	// since is the latest event that can have made it so.
	since event.Seq
}

func (c candidate) name() string { return c.Subject.Name }

// candidates lists the nodes that have an address, by name.
func candidates(v *view.View, svc *corev1.Service) (all []candidate) {
	local := isLocal(svc)
	var serving sets.Set[string]
	var endpointsChanged event.Seq
	if local {
		serving, endpointsChanged = nodesWithEndpoints(v, svc)
	}
	for node := range view.List(v, core.Nodes, "") {
		c := candidate{Entry: node, ip: core.NodeIP(node.Object), since: max(node.Marks.Ready, node.Marks.Labels, node.Marks.Deleting)}
		switch {
		case !c.ip.IsValid():
			continue
		case isExcluded(node.Object):
		case !core.NodeReady(node.Object):
			c.fitness = unready
		case local && !serving.Has(c.name()):
			c.fitness, c.since = withoutEndpoint, max(c.since, endpointsChanged)
		default:
			c.fitness, c.since = fit, max(c.since, endpointsChanged)
		}
		all = append(all, c)
	}
	return all
}

func isLocal(svc *corev1.Service) bool {
	return svc.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func isExcluded(node *corev1.Node) bool {
	_, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]
	return labelled || node.DeletionTimestamp != nil
}

func nodesWithEndpoints(v *view.View, svc *corev1.Service) (nodes sets.Set[string], changed event.Seq) {
	nodes = sets.New[string]()
	selector := labels.SelectorFromValidatedSet(labels.Set{discoveryv1.LabelServiceName: svc.Name})
	for slice := range view.Select(v, discovery.EndpointSlices, svc.Namespace, selector) {
		changed = max(changed, slice.Version)
		for _, e := range slice.Object.Endpoints {
			if ptr.Deref(e.Conditions.Ready, true) && e.NodeName != nil {
				nodes.Insert(*e.NodeName)
			}
		}
	}
	return nodes, changed
}

// preferring keeps those that have a quality, unless none has it.
func preferring[T any](all []T, has func(T) bool) []T {
	if !slices.ContainsFunc(all, has) {
		return all
	}
	return only(all, has)
}

func only[T any](all []T, has func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !has(item) })
}

// lastNodeDeletion is 0 unless a Node has been deleted since a Service was last written.
func lastNodeDeletion(v *view.View, svc service) event.Seq {
	for gone := range v.DeletedSince(svc.Version) {
		if gone.Subject.Resource == core.Nodes.Resource() {
			return gone.Deleted
		}
	}
	return 0
}
