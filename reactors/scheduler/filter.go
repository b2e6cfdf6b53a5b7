package scheduler

import (
	"cmp"
	"fmt"
)

// filter gives its objections to putting one pod on a node, or none if the pod fits.
type filter func(n *node) []objection

// objection is a reason why a node does not fit.
type objection struct {
	// brief follows the node's name, as in "n1: untolerated taint".
	brief string
	// counted follows a number of nodes, as in "3 Insufficient cpu". Tools match on these words.
	counted string
	// crowded says that it comes of the node's pods, so that preempting some may end it.
	crowded bool
}

// filters make a pod's filters, in the order in which they are asked. Each gives nil if the pod has no need of it.
var filters = []func(*cluster, *pod) filter{
	filterCordon, filterTaints, filterNodeAffinity, filterPorts, filterResources, filterVolumes, filterSupply, filterVolumeCount,
	filterSpread, filterPodAffinity, filterPodAntiAffinity, filterUnwanted,
}

// outcome is what the filters made of every node for one pod.
type outcome struct {
	fit     []*node
	refused []refusal
	// blocked is why the pod can go on no node at all, if that has nothing to do with the nodes.
	blocked string
}

// refusal holds the objections of the first filter that had any.
type refusal struct {
	node       *node
	objections []objection
}

// filter tries a pod on every node. The outcome is valid until the next call.
func (c *cluster) filter(p *pod) *outcome {
	o := &c.outcome
	*o = outcome{fit: o.fit[:0], refused: o.refused[:0], blocked: cmp.Or(missingClaim(p), c.unusableClaim(p))}
	active := c.filtersFor(p)
	for _, n := range c.nodes {
		if objections := firstObjections(active, n); len(objections) > 0 || o.blocked != "" {
			o.refused = append(o.refused, refusal{n, objections})
		} else {
			o.fit = append(o.fit, n)
		}
	}
	return o
}

// filtersFor makes a pod's filters, which hold until the next move.
func (c *cluster) filtersFor(p *pod) (active []filter) {
	for _, makeFilter := range filters {
		if f := makeFilter(c, p); f != nil {
			active = append(active, f)
		}
	}
	return active
}

func firstObjections(active []filter, n *node) []objection {
	for _, f := range active {
		if objections := f(n); len(objections) > 0 {
			return objections
		}
	}
	return nil
}

// require makes a filter with one objection.
func require(fits func(*node) bool, brief, counted string) filter {
	return objecting(fits, objection{brief, counted, false})
}

// requireRoom is require, for what other pods stand in the way of.
func requireRoom(fits func(*node) bool, brief, counted string) filter {
	return objecting(fits, objection{brief, counted, true})
}

func objecting(fits func(*node) bool, objections ...objection) filter {
	return func(n *node) []objection {
		if fits(n) {
			return nil
		}
		return objections
	}
}

// missingClaim names a resource claim that would have to be made for the pod, which Wake does not do.
func missingClaim(p *pod) string {
	if claims := p.Spec.ResourceClaims; len(claims) > 0 {
		return fmt.Sprintf("resource claim %q not found: this cluster does not allocate devices", claims[0].Name)
	}
	return ""
}
