package diagnosis

import (
	"slices"

	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/gatewayapi"
	"wake/schemas/networking"
	"wake/schemas/report"
)

// MaxHops bounds a path. Beyond it, only hops with something wrong are kept, up to as many again.
const MaxHops = 100

// severities are in order, the gravest first.
var severities = []report.Severity{report.SeverityStuck, report.SeverityWarning, report.SeverityWaiting, report.SeverityHint, ""}

// takesRequests reports whether an object is one at which a request's path can begin.
func takesRequests(s event.Subject) bool {
	return slices.Contains([]string{
		core.Services.Resource(), networking.Ingresses.Resource(), gatewayapi.Gateways.Resource(), gatewayapi.HTTPRoutes.Resource(),
	}, s.Resource)
}

// trail is the path that a walk has taken.
type trail struct {
	hops []*report.Hop
	// open are the hops that are being examined, the outermost first.
	open []*report.Hop
}

// hop records a step of the path. What examine finds is wrong with this hop, unless it takes a further one first.
func (t *trail) hop(subject event.Subject, says string, examine func()) {
	hop := &report.Hop{Depth: len(t.open), Subject: subject, Says: says}
	t.hops, t.open = append(t.hops, hop), append(t.open, hop)
	examine()
	t.open = t.open[:hop.Depth]
}

// part is hop, for a step within the object of the hop before.
func (t *trail) part(says string, examine func()) { t.hop(event.Subject{}, says, examine) }

// mark lays a finding at the innermost open hop.
func (t *trail) mark(f report.Finding) {
	if len(t.open) == 0 {
		return
	}
	if hop := t.open[len(t.open)-1]; slices.Index(severities, f.Severity) < slices.Index(severities, hop.Severity) {
		hop.Severity, hop.Cause = f.Severity, f.Cause
	}
}

func (t *trail) path() (hops []report.Hop) {
	for _, hop := range t.hops {
		if len(hops) < MaxHops || hop.Severity != "" && len(hops) < 2*MaxHops {
			hops = append(hops, *hop)
		}
	}
	return hops
}

// follow visits an object as a further hop, and says so if the path has passed it before.
func (w *walk) follow(s event.Subject) {
	if entry := w.View.Lookup(s); entry != nil && !w.seen[s] {
		w.visit(entry)
	} else if i := slices.IndexFunc(w.hops, func(hop *report.Hop) bool { return hop.Subject == s }); i >= 0 {
		w.hop(s, "as above", func() {
			for j, hop := range w.hops[i:] {
				if j > 0 && hop.Depth <= w.hops[i].Depth {
					break
				}
				w.mark(report.Finding{Severity: hop.Severity})
			}
		})
	}
}

// harmless examines something that a request can do without, so that none of its troubles counts as being stuck.
func (w *walk) harmless(is bool, examine func()) {
	defer func(was bool) { w.lenient = was }(w.lenient)
	w.lenient = w.lenient || is
	examine()
}
