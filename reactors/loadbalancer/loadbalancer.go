// Package loadbalancer gives each LoadBalancer Service its addresses: those of the nodes, or one of a pool, together with
// the node that is to answer for it.
//
// A key is a Service. All that was decided is in its status, from which the agents act, and from which its claims follow.
// So two decisions cannot give away the same address or port, whichever leaders make them.
package loadbalancer

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/pool"
)

// Config is the server's flags that bear on the decisions.
type Config struct {
	// Disabled leaves only the taking back of what was given.
	Disabled bool `json:"disabled,omitempty"`
	// Pool is empty if Services are to have the nodes' addresses.
	Pool pool.Pool `json:"pool,omitempty"`
	// Reserved says what Wake itself has a port for. Some of them are opened only once they are needed.
	Reserved map[core.Port]string `json:"reserved,omitempty"`
	// NoIngress and NoGateway say for which kinds the proxy holds no port.
	NoIngress bool `json:"noIngress,omitempty"`
	NoGateway bool `json:"noGateway,omitempty"`
}

// New makes the reactor.
func New(config Config) loop.Reactor {
	return loop.Configure(config, func(c Config) loop.Reactor {
		return loop.Reactor{Name: "load-balancer", Version: 1, Keys: keys, Decide: c.decide}
	})
}

type service = view.Entry[*corev1.Service]

// plan is what a Service is to have.
type plan struct {
	ingress []corev1.LoadBalancerIngress
	// pooled says that it is to have an address of the pool, for which announcer answers.
	pooled    bool
	announcer string
	// reason is one of core's if some port is not served, and message then explains it.
	reason, message string
	// motive says why the addresses or the announcer are not the ones in the status.
	motive string
	// cause is the latest event that bears on what differs from the status.
	cause event.Seq
}

func (p *plan) fail(reason, format string, args ...any) {
	p.reason, p.message = reason, fmt.Sprintf(format, args...)
}

func (p *plan) blame(seq event.Seq) { p.cause = max(p.cause, seq) }

func (c Config) decide(in loop.Input) (d loop.Decision) {
	svc, ok := view.Get(in.View, core.Services, in.Key.Namespace, in.Key.Name)
	if !ok {
		return d
	}
	wanted := core.AsksForBalancer(svc.Object) && !c.Disabled
	switch written := core.Balancing(svc.Object) != ""; {
	case !wanted && written:
		d.Add(c.withdraw(svc))
	case !wanted:
	case !written && len(svc.Object.Status.LoadBalancer.Ingress) > 0: // another controller has seen to it
	case len(c.Pool) > 0:
		d.Changes = record(in, svc, c.fromPool(in.View, svc))
	default:
		d.Changes = record(in, svc, c.onNodes(in.View, svc))
	}
	return d
}

func (c Config) withdraw(svc service) loop.Change {
	next := svc.Object.DeepCopy()
	next.Status.LoadBalancer = corev1.LoadBalancerStatus{}
	for _, name := range []string{core.BalancerReady, core.BalancerAnnounced, corev1.LoadBalancerPortsError} {
		meta.RemoveStatusCondition(&next.Status.Conditions, name)
	}
	change := loop.UpdateStatus(core.Services, next).As(event.AddressWithdrawn)
	if core.AsksForBalancer(next) {
		return change.Because("the server runs with --disable load-balancer")
	}
	return change.CausedBy(svc.Marks.Spec).Because("it no longer asks for Wake's load balancer")
}

// record writes a plan to the status, unless that has it already.
func record(in loop.Input, svc service, p plan) []loop.Change {
	old, next := svc.Object, svc.Object.DeepCopy()
	if p.writeTo(&next.Status, metav1.NewTime(in.Now)); equality.Semantic.DeepEqual(&next.Status, &old.Status) {
		return nil
	}
	change := loop.UpdateStatus(core.Services, next).CausedBy(max(svc.Marks.Spec, p.cause, release(in.View, svc)))
	sameAddresses := slices.Equal(addressesIn(p.ingress), addressesIn(old.Status.LoadBalancer.Ingress))
	switch {
	case len(p.ingress) == 0, p.reason != "" && sameAddresses:
		change = change.As(event.AddressPending).Because("%s", p.message)
	case p.pooled && sameAddresses:
		change = change.As(event.AddressMoved).Because("%s", joined(p.describe(), p.motive))
	default:
		change = change.As(event.AddressAssigned).Because("%s", joined(p.describe(), p.motive))
	}
	if p.reason == "" {
		return []loop.Change{change.Noticing(event.Notice{Reason: change.Type, Message: p.describe()})}
	}
	note := loop.Note(core.Services.Kind, old, event.Notice{Warning: true, Reason: p.reason, Message: p.message})
	return []loop.Change{change, note.CausedBy(change.Cause)}
}

// release is the deletion, if one is remembered, of what a Service has been waiting for.
func release(v *view.View, svc service) event.Seq {
	ready := meta.FindStatusCondition(svc.Object.Status.Conditions, core.BalancerReady)
	if ready == nil || ready.Status == metav1.ConditionTrue {
		return 0
	}
	for gone := range v.DeletedSince(svc.Version) {
		anyAddress := ready.Reason == core.ReasonPoolExhausted && gone.Subject.Resource == core.Services.Resource()
		if anyAddress || slices.Contains(strings.Fields(ready.Message), gone.Subject.String()) {
			return gone.Deleted
		}
	}
	return 0
}

func (p *plan) writeTo(status *corev1.ServiceStatus, now metav1.Time) {
	set := func(name string, holds bool, reason, message string) {
		c := metav1.Condition{Type: name, Status: metav1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: now}
		if holds {
			c.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, c)
	}
	status.LoadBalancer.Ingress = p.ingress
	set(core.BalancerReady, p.reason == "", cmp.Or(p.reason, "Serving"), p.message)
	switch {
	case !p.pooled:
		meta.RemoveStatusCondition(&status.Conditions, core.BalancerAnnounced)
	case p.announcer == "":
		set(core.BalancerAnnounced, false, p.reason, "")
	default:
		set(core.BalancerAnnounced, true, "NodeChosen", p.announcer)
	}
	if p.reason == core.ReasonPortTaken {
		set(corev1.LoadBalancerPortsError, true, p.reason, p.message)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, corev1.LoadBalancerPortsError)
	}
}

func (p *plan) describe() string {
	const most = 5
	addresses := addressesIn(p.ingress)
	switch {
	case p.announcer != "":
		return fmt.Sprintf("node %s announces %s", p.announcer, addresses[0])
	case len(addresses) > most:
		return fmt.Sprintf("it is at the addresses of %d nodes", len(addresses))
	}
	return "it is at " + strings.Join(addresses, ", ")
}

func joined(statement, motive string) string {
	if motive == "" {
		return statement
	}
	return statement + ", since " + motive
}

func ingressAt(ip netip.Addr) corev1.LoadBalancerIngress {
	return corev1.LoadBalancerIngress{IP: ip.String(), IPMode: new(corev1.LoadBalancerIPModeVIP)}
}

func addressesIn(ingress []corev1.LoadBalancerIngress) (addresses []string) {
	for _, entry := range ingress {
		addresses = append(addresses, entry.IP)
	}
	return addresses
}
