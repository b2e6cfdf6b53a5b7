package deployment

import (
	"fmt"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/event"
)

// resize takes one step towards the wanted number of pods, all of the current template.
//
// It waits until every set has acted on the step before. Only then are their counts true, and only so does each pod
// have the step that called for it as its cause, and not one that came after.
func (p *plan) resize() {
	switch {
	case slices.ContainsFunc(p.sets, p.overshooting):
		p.scale()
	case slices.ContainsFunc(p.sets, (*draft).unsettled):
	case p.Object.Spec.Paused:
		p.scale()
	case p.recreates():
		p.recreate()
	case p.rescaled():
		p.scale()
	default:
		p.surge()
		p.retire()
	}
}

// overshooting reports whether a set is busy making a great many pods that a scale has since called off.
func (p *plan) overshooting(s *draft) bool {
	return p.outdated(s) && s.size()-max(s.Status.Replicas, p.wanted()) > loop.MaxChanges
}

func (p *plan) recreates() bool {
	return p.Object.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
}

// limits are how many pods there may be at most, and how many must stay available.
func (p *plan) limits() (ceiling, floor int32) {
	wanted, rolling := p.wanted(), p.Object.Spec.Strategy.RollingUpdate
	if p.recreates() || rolling == nil {
		return wanted, wanted
	}
	surge, unavailable := portion(rolling.MaxSurge, wanted, true), portion(rolling.MaxUnavailable, wanted, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1 // rounding has left no room to move
	}
	return plus(wanted, surge), max(0, wanted-unavailable)
}

// portion resolves a number or percentage. Validation lets in none that is malformed.
func portion(value *intstr.IntOrString, total int32, roundUp bool) int32 {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, int(total), roundUp)
	return saturate(int64(n))
}

// plus does not overflow, as replicas and maxSurge may each be as large as an int32.
func plus(a, b int32) int32 { return saturate(int64(a) + int64(b)) }

func saturate(n int64) int32 {
	if n < 0 {
		return 0
	}
	if n > math.MaxInt32 {
		return math.MaxInt32
	}
	return int32(n)
}

// setSize gives a set a size, if it has another.
func (p *plan) setSize(s *draft, size int32, cause event.Seq, why string) {
	if size == s.size() {
		return
	}
	s.edit(cause, fmt.Sprintf("revision %d goes from %d to %d pods: %s", s.revision(), s.storedSize(), size, why))
	s.Spec.Replicas = &size
	p.stamp(s)
}

// surge grows the current set as far as maxSurge allows.
func (p *plan) surge() {
	ceiling, _ := p.limits()
	pods := sum(p.sets, func(s *draft) int32 { return max(s.size(), s.Status.Replicas) })
	size := min(p.wanted(), plus(p.current.size(), max(0, ceiling-pods)))
	why := fmt.Sprintf("the Deployment wants %d", p.wanted())
	if size < p.wanted() {
		why += fmt.Sprintf(", and may have %d in all", ceiling)
	}
	p.setSize(p.current, size, p.motive(), why)
}

// retire shrinks the old sets, oldest first, as far as maxUnavailable allows.
func (p *plan) retire() {
	_, floor := p.limits()
	cause := p.motive()

	// Old pods that are not available go first, or they would hold up the rollout that is meant to cure them.
	// As they may yet recover, enough are kept to make up the floor together with the new ones that are available.
	spare := plus(sum(p.old, (*draft).size), p.current.available()) - floor
	for _, s := range p.old {
		if n := min(spare, s.size()-s.available()); n > 0 {
			p.setSize(s, s.size()-n, cause, "those that go are not available")
			spare -= n
		}
	}

	available := sum(p.sets, (*draft).available)
	spare = available - floor
	for _, s := range p.old {
		if n := min(spare, s.size()); n > 0 {
			p.setSize(s, s.size()-n, cause, fmt.Sprintf("%d are available, and %d must stay so", available, floor))
			spare -= n
		}
	}
}

// recreate empties the old sets, and fills the current one once their last pod has stopped.
func (p *plan) recreate() {
	s, cause := p.current, p.motive()
	if slices.ContainsFunc(p.old, p.running) {
		for _, old := range p.old {
			p.setSize(old, 0, cause, "the Recreate strategy stops every old pod first")
		}
		return
	}
	switch asked, _ := s.number(wantedKey); {
	case p.rollingOut() && s.size() == 0 && min(asked, p.wanted()) > 0:
		// A scale may have come while the old pods were stopping. The rollout makes its own share, and leaves it the rest.
		size := min(asked, p.wanted())
		p.setSize(s, size, cause, "no old pod is running")
		s.setNumber(wantedKey, size)
	case p.rescaled():
		p.scale()
	default:
		p.setSize(s, p.wanted(), cause, "no old pod is running")
	}
}

// running reports whether a set has a pod that has not stopped, terminating or not, or is about to make one.
func (p *plan) running(s *draft) bool {
	if s.size() > 0 {
		return true
	}
	for pod := range view.Owned(p.in.View, core.Pods, s.UID) {
		if !core.PodFinished(pod.Object) {
			return true
		}
	}
	return false
}
