package diagnosis

import (
	"cmp"
	"fmt"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"wake/projections/routes"
	"wake/projections/view"
	"wake/schemas/core"
	"wake/schemas/feature"
	"wake/schemas/networking"
	"wake/schemas/report"
)

type ingress = view.Entry[*networkingv1.Ingress]

func (w *walk) ingress(in ingress) {
	var addresses []string
	for _, front := range in.Object.Status.LoadBalancer.Ingress {
		addresses = append(addresses, cmp.Or(front.IP, front.Hostname))
	}
	w.hop(in.Subject, at(addresses), func() {
		ours := w.Features.Has(feature.Ingress) && routes.ServesIngress(w.View, in.Object)
		w.ingressClass(in, ours, len(addresses) > 0)
		if ours {
			w.fronts(untyped(in), routes.IngressPorts(in.Object))
		}
		for _, tls := range in.Object.Spec.TLS {
			if tls.SecretName != "" {
				w.certificate(untyped(in), core.Secrets.Subject(in.Subject.Namespace, tls.SecretName), tls.Hosts)
			}
		}
		w.rules(untyped(in), ours)
	})
}

// at says where something takes requests.
func at(addresses []string) string {
	if len(addresses) == 0 {
		return "has no address"
	}
	return "at " + few(addresses, ", ")
}

// few joins the first of some words, and counts the rest.
func few(words []string, separator string) string {
	const most = 3
	if len(words) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:most], separator), len(words)-most)
	}
	return strings.Join(words, separator)
}

// ingressClass finds who serves an Ingress. One that has an address is taken to be served, whatever its class.
func (w *walk) ingressClass(in ingress, ours, addressed bool) {
	className := networking.ClassOf(in.Object)
	if class := routes.DefaultIngressClass(w.View); className == "" && class != nil {
		className = class.Name
	}
	class, exists := view.Get(w.View, networking.IngressClasses, "", className)
	f := stuck(in, report.StageClass)
	f.Evidence = in.Marks.Spec
	f.Next = fmt.Sprintf("for Wake's own proxy, set spec.ingressClassName to %s with %s", networking.OwnClass, kubectl("edit", in.Facts))
	switch {
	case ours:
		w.hop(class.Subject, "Wake's proxy serves it", func() {})
		return
	case !w.Features.Has(feature.Ingress) && (!exists || class.Object.Spec.Controller == networking.Controller):
		f.Cause, f.Next = "Wake's proxy does not serve it, since the servers run with --disable ingress", "drop that flag, or name the class of a controller that runs"
	case className == "":
		f.Cause = "it names no class, and no IngressClass is the default"
	case !exists:
		f.Cause, f.Source = "there is no IngressClass "+className, networking.IngressClasses.Subject("", className)
	default:
		f.Cause = fmt.Sprintf("its class %s is another controller's, so Wake leaves it alone", className)
		f.Next = "see that this controller runs; " + f.Next
	}
	if addressed {
		f.Severity = report.SeverityHint
	}
	w.part("its class", func() { w.add(f) })
}

// fronts reports the nodes on which the proxy cannot listen.
func (w *walk) fronts(owner *view.Any, ports []int32) {
	fronts, blocked := routes.Fronts(w.View, ports)
	w.harmless(len(fronts) > 0, func() {
		for _, b := range blocked {
			if w.admits(b.Node.Subject) {
				f := stuck(*owner, report.StageListener)
				f.Evidence, f.Cause = b.Node.Version, fmt.Sprintf("node %s cannot listen on port %d: %s", b.Node.Subject.Name, b.Port, b.Reason)
				f.Next = "stop what has that port on the node; the proxy keeps trying"
				w.add(f)
			}
		}
	})
}
