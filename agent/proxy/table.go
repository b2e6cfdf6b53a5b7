package proxy

import (
	"crypto/tls"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/networking"
)

// compiler makes the sites of a view.
type compiler struct {
	view  *view.View
	pools map[poolKey]*pool
	// pairs are the certificates of this compilation, and former those of the last, since reading a key takes milliseconds.
	pairs, former map[event.Seq]*tls.Certificate
}

type poolKey struct {
	service event.Subject
	port    intstr.IntOrString
}

// compile gives the sites by the ports on which the node listens for them.
func (c *compiler) compile(v *view.View) map[int32]*site {
	*c = compiler{view: v, pools: map[poolKey]*pool{}, pairs: map[event.Seq]*tls.Certificate{}, former: c.pairs}
	defer func() { *c = compiler{pairs: c.pairs} }()

	sites, ingresses := map[int32]*site{}, c.ingresses()
	own := map[event.Subject]map[int32]*site{}
	for _, g := range routes.Gateways(v) {
		own[g.Subject] = c.gateway(g)
		for number, s := range own[g.Subject] {
			if nodePort := g.NodePort(number); nodePort != 0 {
				sites[nodePort] = s
			}
		}
	}
	// A node is fed nothing of a feature that is off.
	for number, held := range routes.PortsIn(v, feature.Set{}).Held {
		shared := &site{port: number, secure: held.Secure, listeners: map[string]*listener{}}
		if held.Ingresses {
			shared.ingresses = ingresses
		}
		for host, g := range held.Gateways {
			shared.listeners[host] = own[g.Subject][number].listeners[host]
		}
		sites[number] = shared
	}
	return sites
}

// gateway gives a Gateway's sites by their listeners' ports.
func (c *compiler) gateway(g *routes.Gateway) map[int32]*site {
	if g.Fault != nil {
		return nil
	}
	sites, attachments := map[int32]*site{}, g.Attachments(c.view)
	for _, l := range g.Listeners {
		if !l.Valid() {
			continue
		}
		if sites[l.Port] == nil {
			sites[l.Port] = &site{port: l.Port, secure: l.Secure(), listeners: map[string]*listener{}}
		}
		sites[l.Port].listeners[l.Host] = c.listener(l, attachments[l.Name])
	}
	return sites
}

// listener gives an empty one if a certificate is wanting, which keeps other listeners from getting its requests.
func (c *compiler) listener(l routes.Listener, attachments []routes.Attachment) *listener {
	compiled := &listener{named: l.Host != "", hosts: hosts{}}
	for _, secret := range l.Secrets {
		compiled.certificates = append(compiled.certificates, c.certificate(secret))
	}
	if l.BadSecret != nil || slices.Contains(compiled.certificates, nil) {
		compiled.certificates = nil
		return compiled
	}
	for _, attached := range attachments {
		for _, rule := range attached.Rules {
			a := c.action(rule)
			for _, host := range attached.Hosts {
				compiled.hosts.add(host, rule, a)
			}
		}
	}
	compiled.hosts.sort()
	return compiled
}

func (c *compiler) ingresses() *ingresses {
	all := &ingresses{hosts: hosts{}, certificates: map[string]*tls.Certificate{}}
	var lastResorts []func()
	for _, in := range routes.Ingresses(c.view) {
		c.addCertificates(all, in.Object)
		for _, rule := range routes.RulesOf(c.view, in.Object) {
			a := c.action(rule)
			a.ingress, a.secureOnly = true, in.Object.Annotations[networking.RedirectAnnotation] == "true"
			if len(rule.Matches) > 0 {
				all.hosts.add(rule.Host, rule, a)
				continue
			}
			// A default back end is first that of its Ingress's own hosts, and only then that of any.
			for _, host := range hostsOf(in.Object) {
				all.hosts.addFallback(host, a)
			}
			lastResorts = append(lastResorts, func() { all.hosts.addFallback("", a) })
		}
	}
	for _, add := range lastResorts {
		add()
	}
	all.hosts.sort()
	return all
}

func hostsOf(in *networkingv1.Ingress) []string {
	if len(in.Spec.Rules) == 0 {
		return []string{""}
	}
	var names []string
	for _, rule := range in.Spec.Rules {
		names = append(names, rule.Host)
	}
	return names
}

func (c *compiler) addCertificates(all *ingresses, in *networkingv1.Ingress) {
	for _, entry := range in.Spec.TLS {
		pair, names := c.certificate(core.Secrets.Subject(in.Namespace, entry.SecretName)), entry.Hosts
		if len(names) == 0 {
			names = hostsOf(in)
		}
		for _, name := range names {
			if all.certificates[name] == nil {
				all.certificates[name] = pair
			}
		}
	}
}

// certificate gives nil for a Secret that will not do. The server reports why.
func (c *compiler) certificate(s event.Subject) *tls.Certificate {
	if routes.SecretFault(c.view, s) != nil {
		return nil
	}
	secret, _ := view.Get(c.view, core.Secrets, s.Namespace, s.Name)
	pair, known := c.pairs[secret.Version]
	if !known {
		if pair, known = c.former[secret.Version]; !known {
			pair, _ = routes.KeyPair(secret.Object)
		}
		c.pairs[secret.Version] = pair
	}
	return pair
}

func (c *compiler) action(rule routes.Rule) *action {
	a := &action{broken: rule.Fault != nil, timeout: timeoutOf(rule.Timeouts), filters: rule.Filters}
	for _, b := range rule.Backends {
		if b.Weight <= 0 {
			continue
		}
		a.total += uint64(b.Weight)
		a.backends = append(a.backends, backend{upTo: a.total, pool: c.pool(b), filters: slices.Concat(rule.Filters, b.Filters)})
	}
	return a
}

// pool lets the rules that name one port of a Service take turns at its endpoints together.
func (c *compiler) pool(b routes.Backend) *pool {
	key := poolKey{b.Service, b.Port}
	if b.Fault != nil { // which is this reference's alone
		return &pool{backend: b}
	} else if c.pools[key] == nil {
		c.pools[key] = &pool{backend: b}
	}
	return c.pools[key]
}
