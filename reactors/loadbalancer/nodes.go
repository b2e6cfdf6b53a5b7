package loadbalancer

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"wake/projections/view"
	"wake/schemas/core"
)

// maxAddresses bounds a status, which goes on the log and to every node at each change.
const maxAddresses = 100

// portTaken is the error in a port's status.
const portTaken = "wake/" + core.ReasonPortTaken

// post is a node at whose address a Service could be.
type post struct {
	candidate
	// taken has, for each of the Service's ports, what holds it here, if anything does.
	taken []holder
}

func (p post) allFree() bool { return !slices.ContainsFunc(p.taken, holder.exists) }
func (p post) anyFree() bool { return slices.Contains(p.taken, holder{}) }

// onNodes plans the addresses of the nodes that can best serve a Service.
//
// Where none can serve it well, it makes do with the others. It then keeps its ports through an outage, and no Service that
// waits for one of them is let in.
func (c Config) onNodes(v *view.View, svc service) (p plan) {
	nodes := candidates(v, svc.Object)
	had := addressesIn(svc.Object.Status.LoadBalancer.Ingress)
	usable := only(nodes, func(n candidate) bool {
		return n.fitness > unready || n.fitness == unready && slices.Contains(had, n.ip.String())
	})
	if asked := svc.Object.Spec.LoadBalancerIP; asked != "" {
		isAsked := func(n candidate) bool { return n.ip.String() == asked }
		if usable = only(usable, isAsked); !slices.ContainsFunc(nodes, isAsked) {
			p.fail(core.ReasonAddressUnavailable, "its loadBalancerIP %.64s is no node's address, and there is no pool", asked)
			p.blame(lastNodeDeletion(v, svc))
			return p
		}
	}
	usable = preferring(usable, func(n candidate) bool { return n.fitness > unready })
	posts := c.survey(v, svc, preferring(usable, func(n candidate) bool { return n.fitness == fit }))

	chosen := only(preferring(posts, post.allFree), post.anyFree)
	chosen = chosen[:min(len(chosen), maxAddresses)]
	for _, at := range chosen {
		p.ingress = append(p.ingress, at.ingress(svc.Object))
	}
	switch {
	case len(posts) > 0 && !slices.ContainsFunc(posts, post.allFree):
		p.reportTaken(svc.Object, slices.Concat(chosen, posts)[0])
	case len(posts) == 0 || posts[0].fitness == unready:
		p.fail(core.ReasonNoNode, "no node that could serve it is ready")
	case posts[0].fitness == withoutEndpoint:
		p.fail(core.ReasonNoNode, "no node has a ready endpoint, which externalTrafficPolicy Local needs")
	}
	p.explainAddresses(svc.Object, nodes, posts)
	if slices.ContainsFunc(had, func(ip string) bool {
		return !slices.ContainsFunc(nodes, func(n candidate) bool { return n.ip.String() == ip })
	}) {
		p.blame(lastNodeDeletion(v, svc))
	}
	return p
}

func (c Config) survey(v *view.View, svc service, nodes []candidate) []post {
	posts, proxied := make([]post, len(nodes)), c.proxyHolders(v)
	for _, port := range svc.Object.Spec.Ports {
		holderOn := c.holders(v, svc, port, proxied)
		for i, node := range nodes {
			posts[i] = post{node, append(posts[i].taken, holderOn(node))}
		}
	}
	return posts
}

func (p post) ingress(svc *corev1.Service) corev1.LoadBalancerIngress {
	ingress := ingressAt(p.ip)
	for i, port := range svc.Spec.Ports {
		status := corev1.PortStatus{Port: port.Port, Protocol: port.Protocol}
		if p.taken[i].exists() {
			status.Error = new(portTaken)
		}
		ingress.Ports = append(ingress.Ports, status)
	}
	return ingress
}

// obstacles says what holds which port.
func (p post) obstacles(svc *corev1.Service) (words []string) {
	for i, port := range svc.Spec.Ports {
		if h := p.taken[i]; h.exists() {
			words = append(words, fmt.Sprintf("port %s is taken by %s", core.PortOf(port.Port, port.Protocol), h.what))
		}
	}
	return words
}

func (p *plan) reportTaken(svc *corev1.Service, example post) {
	const most = 10
	words := example.obstacles(svc)
	p.fail(core.ReasonPortTaken, "%s", strings.Join(words[:min(len(words), most)], " and "))
	for _, h := range example.taken {
		p.blame(h.since)
	}
}

// explainAddresses finds why nodes have come or gone. Where all are as they were, a node may have become able to serve, or unable.
func (p *plan) explainAddresses(svc *corev1.Service, nodes []candidate, posts []post) {
	had, has := addressesIn(svc.Status.LoadBalancer.Ingress), addressesIn(p.ingress)
	for _, node := range nodes {
		was, is := slices.Contains(had, node.ip.String()), slices.Contains(has, node.ip.String())
		if was != is || is && slices.Equal(had, has) {
			p.blame(node.since)
		}
		if was && !is && node.fitness != fit {
			p.motive = fmt.Sprintf("node %s %s", node.name(), node.fitness)
		}
	}
	for _, at := range posts {
		if ip := at.ip.String(); !at.allFree() && slices.Contains(had, ip) && !slices.Contains(has, ip) {
			p.motive = at.obstacles(svc)[0]
			p.blame(at.taken[slices.IndexFunc(at.taken, holder.exists)].since)
		}
	}
}
