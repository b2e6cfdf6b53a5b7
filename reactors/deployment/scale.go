package deployment

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"wake/schemas/event"
)

// stamp records on an edited set what it was sized for, by which a later scale is noticed and shared out.
func (p *plan) stamp(s *draft) {
	ceiling, _ := p.limits()
	s.setNumber(wantedKey, p.wanted())
	s.setNumber(ceilingKey, ceiling)
}

// serving are the sets that a scale applies to, oldest first: those that have pods or, failing that, the latest.
func (p *plan) serving() []*draft {
	sets := slices.DeleteFunc(slices.Clone(p.sets), func(s *draft) bool { return s.size() == 0 })
	switch {
	case len(sets) > 0 || len(p.sets) == 0:
		return sets
	case p.current != nil:
		return []*draft{p.current}
	}
	return []*draft{slices.MaxFunc(p.sets, func(a, b *draft) int { return cmp.Compare(a.revision(), b.revision()) })}
}

// rescaled reports whether spec.replicas has changed since the serving sets were sized.
func (p *plan) rescaled() bool { return slices.ContainsFunc(p.serving(), p.outdated) }

func (p *plan) outdated(s *draft) bool {
	wanted, ok := s.number(wantedKey)
	return ok && wanted != p.wanted()
}

// scale fits the serving sets to spec.replicas without taking a rollout any further.
func (p *plan) scale() {
	sets, wanted := p.serving(), p.wanted()
	cause, why := p.motive(), fmt.Sprintf("the Deployment is paused, and wants %d", wanted)
	if p.rescaled() {
		cause, why = p.Marks.Scale, fmt.Sprintf("the Deployment was scaled to %d", wanted)
	}
	switch {
	case len(sets) == 0:
	case p.recreates() && slices.ContainsFunc(p.sets, func(s *draft) bool { return s != sets[0] && p.running(s) }):
		return // even a pause does not let two templates run at once
	case len(sets) == 1:
		p.setSize(sets[0], wanted, cause, why)
	case p.saturated():
		for _, s := range p.old {
			p.setSize(s, 0, cause, why)
		}
	default:
		p.shareOut(sets, cause, why+", shared out in proportion")
	}
	for _, s := range p.sets {
		if p.outdated(s) && (s == p.current || slices.Contains(sets, s)) {
			s.edit(cause, why)
			p.stamp(s)
		}
	}
}

// saturated reports whether the current set alone does all that is wanted.
func (p *plan) saturated() bool {
	s := p.current
	return s != nil && !p.outdated(s) && s.size() == p.wanted() && s.available() == p.wanted()
}

// shareOut brings the sets to the ceiling together, each keeping its share, so that a scale does not favour a template
// that has yet to prove itself. What rounding leaves over goes to the largest.
func (p *plan) shareOut(sets []*draft, cause event.Seq, why string) {
	ceiling, _ := p.limits()
	if p.wanted() == 0 {
		ceiling = 0
	}
	total := sum(sets, (*draft).size)
	left := ceiling - total
	sets = slices.Clone(sets)
	if left > 0 {
		slices.Reverse(sets) // among equals the newest gains first, and the oldest loses first
	}
	slices.SortStableFunc(sets, func(a, b *draft) int { return cmp.Compare(b.size(), a.size()) })

	sizes := make([]int32, len(sets))
	for i, s := range sets {
		former, _ := s.number(ceilingKey)
		share := math.Round(float64(s.size()) * float64(ceiling) / float64(cmp.Or(former, total)))
		step := saturate(int64(share)) - s.size()
		step = min(max(step, min(left, 0)), max(left, 0)) // between nothing and all that is left
		sizes[i], left = s.size()+step, left-step
	}
	for i, s := range sets {
		step := max(left, -sizes[i])
		p.setSize(s, sizes[i]+step, cause, why)
		left -= step
	}
}
