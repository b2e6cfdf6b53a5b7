package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/reach"
	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/feature"
	"wake/schemas/gatewayapi"
	"wake/schemas/networking"
	"wake/schemas/report"
)

// target is a pod's port, to which a Service leads.
type target struct {
	reach.Party
	port reach.Port
}

func (t target) String() string { return fmt.Sprintf("port %d/%s", t.port.Number, t.port.Protocol) }

// policies takes the last hop of a request: past the NetworkPolicies of a Service's pods, and of their callers.
func (w *walk) policies(s service, ports []corev1.ServicePort, pods []pod) {
	if !reach.InUse(w.View) || !w.Features.Has(feature.NetworkPolicy) {
		return
	}
	caller, asked := view.Get(w.View, core.Pods, w.From.Namespace, w.From.Name)
	if asked = asked && !w.proxied; asked {
		w.lookUp(caller)
	}
	for _, t := range w.targets(ports, pods) {
		isolating := reach.Isolating(w.View, t.Party, reach.Ingress)
		switch {
		case asked:
			w.call(s, caller, t)
		case len(isolating) == 0 || !w.admits(isolating[0].Subject):
		case w.proxied:
			w.hop(isolating[0].Subject, "isolates the pods, but Wake's proxy is let in", func() {})
		default:
			w.callers(s, t, isolating)
		}
	}
}

// targets gives one for each port and each set of policies, since replicas are alike.
func (w *walk) targets(ports []corev1.ServicePort, pods []pod) (all []target) {
	seen := map[string]bool{}
	for _, p := range pods {
		party := reach.OfPod(w.View, p.Object)
		policies := fmt.Sprint(policyNames(reach.Isolating(w.View, party, reach.Ingress)))
		for _, port := range ports {
			number := cmp.Or(port.TargetPort, intstr.FromInt32(port.Port))
			for _, span := range reach.Spans([]networkingv1.NetworkPolicyPort{{Protocol: &port.Protocol, Port: &number}}, party) {
				if t := (target{party, reach.Port{Protocol: span.Protocol, Number: span.First}}); !seen[t.String()+policies] {
					seen[t.String()+policies], all = true, append(all, t)
				}
			}
		}
	}
	return all
}

func policyNames(policies []reach.Policy) (names []string) {
	for _, policy := range policies {
		names = append(names, name(policy.Facts))
	}
	return names
}

// shutOut starts a finding that blames the policy that changed last.
func shutOut(where *view.Any, policies []reach.Policy, direction networkingv1.PolicyType, cause string) report.Finding {
	latest := slices.MaxFunc(policies, func(a, b reach.Policy) int { return cmp.Compare(a.Marks.Spec, b.Marks.Spec) })
	f := stuck(*where, report.StageNetworkPolicy)
	f.Source, f.Evidence, f.Since = latest.Subject, latest.Marks.Spec, latest.Object.CreationTimestamp.Time
	f.Cause = "under " + few(policyNames(policies), ", ") + ", " + cause
	f.Next = fmt.Sprintf("if that is not meant, add an %s rule with %s", strings.ToLower(string(direction)), kubectl("edit", latest.Facts))
	return f
}

// call gives the verdict on one caller, at each end.
func (w *walk) call(s service, caller pod, t target) {
	verdict := reach.Check(w.View, reach.OfPod(w.View, caller.Object), t.Party, t.port)
	w.gate(untyped(caller), verdict.Egress, reach.Egress, fmt.Sprintf("%s may%%s call %s of the pods", name(caller.Facts), t))
	w.gate(untyped(s), verdict.Ingress, reach.Ingress, fmt.Sprintf("the pods do%%s let %s in on %s", name(caller.Facts), t))
}

// lookUp checks that a caller can learn a Service's address at all.
func (w *walk) lookUp(caller pod) {
	from := reach.OfPod(w.View, caller.Object)
	var node reach.Party
	if entry, ok := view.Get(w.View, core.Nodes, "", from.Node); ok {
		node = reach.OfNode(entry.Object)
	}
	dns := reach.OfDNS(reach.DNSPeer(w.View), w.ClusterDNS, node)
	verdict := reach.Check(w.View, from, dns, reach.Port{Protocol: corev1.ProtocolUDP, Number: reach.DNSPort})
	w.gate(untyped(caller), verdict.Egress, reach.Egress, name(caller.Facts)+" may%s ask cluster DNS")
}

// gate takes the hop of one end of a connection. The sentence has a place for " not".
func (w *walk) gate(where *view.Any, g reach.Gate, direction networkingv1.PolicyType, sentence string) {
	switch {
	case len(g.Isolating) == 0 || !w.admits(g.Isolating[0].Subject):
	case g.By != nil:
		w.hop(g.By.Subject, fmt.Sprintf(sentence, ""), func() {})
	default:
		f := shutOut(where, g.Isolating, direction, fmt.Sprintf(sentence, " not"))
		w.hop(f.Source, "", func() { w.add(f) })
	}
}

// callers says who may call a target, when the question names no one.
func (w *walk) callers(s service, t target, isolating []reach.Policy) {
	var guests []string
	outsiders := false
	for _, policy := range isolating {
		for _, rule := range networking.PolicyRules(policy.Object, reach.Ingress) {
			if !reach.Opens(rule.Ports, t.Party, t.port) {
				continue
			} else if len(rule.Peers) == 0 {
				w.hop(policy.Subject, "lets everyone in on "+t.String(), func() {})
				return
			}
			for _, peer := range rule.Peers {
				guests, outsiders = append(guests, describePeer(peer)), outsiders || peer.IPBlock != nil
			}
		}
	}
	f := shutOut(untyped(s), isolating, reach.Ingress, fmt.Sprintf("%s is open only to %s", t, few(guests, ", and ")))
	admitted, muted := w.anyCaller(t)
	switch exposed := s.Object.Spec.Type == corev1.ServiceTypeNodePort || s.Object.Spec.Type == corev1.ServiceTypeLoadBalancer; {
	case len(guests) == 0:
		f = shutOut(untyped(s), isolating, reach.Ingress, "no caller is let in on "+t.String())
	case !outsiders && !admitted && muted != nil && w.readable(muted.Source):
		f = *muted
	case !outsiders && !admitted:
		f.Cause, f.Next = f.Cause+", and no such pod can call it", "give the callers those labels or, "+f.Next
	case !outsiders && exposed:
		f.Severity, f.Cause = report.SeverityWarning, f.Cause+", so callers from outside the cluster are shut out"
	default:
		f.Severity, f.Next = report.SeverityHint, "add `--from POD` to ask about one caller"
	}
	if f.Severity == report.SeverityStuck && w.routed(s.Subject) {
		f.Severity, f.Cause = report.SeverityHint, f.Cause+"; Wake's proxy is let in, for the routes that lead here"
	}
	w.hop(f.Source, "", func() { w.add(f) })
}

// anyCaller reports whether some other pod may call a target. If none may, it gives one that only its own policies stop.
func (w *walk) anyCaller(t target) (admitted bool, muted *report.Finding) {
	for p := range view.List(w.View, core.Pods, "") {
		from := reach.OfPod(w.View, p.Object)
		if from.Role != reach.Pod || core.PodFinished(p.Object) || from.Namespace == t.Namespace && from.Name == t.Name {
			continue
		}
		switch verdict := reach.Check(w.View, from, t.Party, t.port); {
		case verdict.Allowed():
			return true, nil
		case verdict.Ingress.Open() && muted == nil && w.readable(p.Subject):
			cause := fmt.Sprintf("%s may not call %s, though it would be let in", name(p.Facts), t)
			muted = new(shutOut(untyped(p), verdict.Egress.Isolating, reach.Egress, cause))
		}
	}
	return false, muted
}

// routed reports whether Wake's proxy has a rule that leads to a Service.
func (w *walk) routed(s event.Subject) bool {
	for in := range view.Indexed(w.View, networking.Ingresses, core.Uses(s)) {
		if w.Features.Has(feature.Ingress) && routes.ServesIngress(w.View, in.Object) {
			return true
		}
	}
	for route := range view.Indexed(w.View, gatewayapi.HTTPRoutes, core.Uses(s)) {
		if slices.ContainsFunc(gatewayapi.ParentsOf(route.Object), func(g event.Subject) bool { return w.served(g) != nil }) {
			return true
		}
	}
	return false
}

func describePeer(peer networkingv1.NetworkPolicyPeer) string {
	if block := peer.IPBlock; block != nil && len(block.Except) > 0 {
		return block.CIDR + " except " + few(block.Except, ", ")
	} else if block != nil {
		return block.CIDR
	}
	with := func(what string, selector *metav1.LabelSelector) string {
		if selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
			return "all " + what
		}
		return what + " with " + metav1.FormatLabelSelector(selector)
	}
	if peer.NamespaceSelector == nil {
		return with("pods", peer.PodSelector) + " in this namespace"
	}
	return with("pods", peer.PodSelector) + " in " + with("namespaces", peer.NamespaceSelector)
}

// networkPolicy reports one that does nothing.
func (w *walk) networkPolicy(policy reach.Policy) {
	f := stuck(policy, report.StageNetworkPolicy)
	f.Severity, f.Evidence = report.SeverityWarning, policy.Marks.Spec
	if !w.Features.Has(feature.NetworkPolicy) {
		f.Cause, f.Next = "Wake does not enforce it, since the servers run with --disable network-policy", "drop that flag, unless an add-on enforces it"
		w.add(f)
		return
	}
	if !w.admits(core.Pods.Subject(policy.Subject.Namespace, "")) {
		return
	}
	for p := range view.List(w.View, core.Pods, policy.Subject.Namespace) {
		if reach.Governs(policy.Object, p.Object) {
			return
		}
	}
	f.Cause = "it selects no pod that is on a node and has a network of its own, so it isolates none"
	f.Next = "if that is not meant, correct its podSelector with " + kubectl("edit", policy.Facts)
	w.add(f)
}
