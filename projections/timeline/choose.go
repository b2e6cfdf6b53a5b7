package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"wake/projections"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/report"
)

// maxEndings is how many deleted objects a search looks at in each track, the latest first.
const maxEndings = 5000

// candidate is a name that existed in the stretch.
type candidate struct {
	subject event.Subject
	// lives are those that were found, in no order. One that goes on has not died.
	lives []life
	// fares means that its kind has conditions.
	fares, changed   bool
	trouble, ailment *report.Mark
}

type life struct{ born, died event.Seq }

// choice gathers the candidates for one list of lanes.
type choice struct {
	*drawing
	limit int
	// inScope is the cheap test, and wanted the one that takes look-ups.
	inScope func(event.Subject) bool
	wanted  func(*candidate) bool
	// found has nil for a name that is not wanted.
	found map[event.Subject]*candidate
	more  bool
}

// top chooses the outermost lanes: those in trouble, and then workloads, nodes, and the rest that someone changed.
func (d *drawing) top() ([]*candidate, bool) {
	c := &choice{drawing: d, limit: d.Lanes, inScope: d.inScope, wanted: d.passesFilters}
	endings := d.endings.In(projections.Unowned, projections.Endings)
	if d.Scope.Resource != "" {
		endings = slices.DeleteFunc(append(endings, d.endings.In(projections.Owned, projections.Endings)...),
			func(t projections.Track) bool { return t.Resource != d.Scope.Resource })
	}
	chosen := c.among(event.Subject{}, endings)
	slices.SortFunc(chosen, func(a, b *candidate) int {
		return cmp.Or(first(a.ailment != nil, b.ailment != nil), first(a.trouble != nil, b.trouble != nil), cmp.Compare(a.group(), b.group()),
			cmp.Compare(a.subject.Namespace, b.subject.Namespace), cmp.Compare(a.subject.Name, b.subject.Name), a.subject.Compare(b.subject))
	})
	return chosen, c.more
}

// childrenOf chooses what a lane opens into, oldest first.
func (d *drawing) childrenOf(parent event.Subject) ([]*candidate, bool) {
	c := &choice{drawing: d, limit: max(d.Lanes/2, 1), inScope: d.mayList, wanted: func(c *candidate) bool { return c.fares }}
	chosen := c.among(parent, d.endings.In(parent.String(), projections.Endings))
	slices.SortFunc(chosen, func(a, b *candidate) int { return cmp.Compare(a.lives[0].born, b.lives[0].born) })
	return chosen, c.more
}

func (c *choice) among(parent event.Subject, endings []projections.Track) []*candidate {
	c.found = map[event.Subject]*candidate{}
	for _, entry := range c.living.children[parent] {
		c.consider(entry.Subject, life{born: entry.Marks.Created})
	}
	for _, track := range endings {
		c.search(track)
	}
	all := slices.DeleteFunc(slices.Collect(maps.Values(c.found)), func(each *candidate) bool { return each == nil })
	slices.SortFunc(all, func(a, b *candidate) int {
		return cmp.Or(first(a.ailment != nil, b.ailment != nil), first(a.trouble != nil, b.trouble != nil),
			first(a.lives[0].died == 0, b.lives[0].died == 0), first(a.changed, b.changed), cmp.Compare(a.group(), b.group()),
			cmp.Compare(b.lives[0].died, a.lives[0].died), a.subject.Compare(b.subject))
	})
	c.more = c.more || len(all) > c.limit
	return all[:min(len(all), c.limit)]
}

func (c *choice) search(endings projections.Track) {
	kept, read := 0, 0
	for n := range c.endings.Back(endings, c.after(), c.through()+endings.Longest()) {
		if read++; kept == c.limit || read > maxEndings {
			c.more = true
			return
		}
		if n.Born <= c.through() && c.consider(n.Subject, life{n.Born, n.Seq}) {
			kept++
		}
	}
}

// consider takes note of a life, and reports whether that made a new candidate.
func (c *choice) consider(s event.Subject, l life) bool {
	if !c.inScope(s) {
		return false
	}
	each, known := c.found[s]
	if !known {
		if each = c.examine(s); !c.wanted(each) {
			each = nil
		}
		c.found[s] = each
	}
	if each != nil {
		each.lives = append(each.lives, l)
	}
	return each != nil && !known
}

func (d *drawing) inScope(s event.Subject) bool {
	within := func(scope, value string) bool { return scope == "" || scope == value }
	return within(d.Scope.Resource, s.Resource) && within(d.Scope.Namespace, s.Namespace) && within(d.Scope.Name, s.Name) && d.mayList(s)
}

func (d *drawing) passesFilters(c *candidate) bool {
	text := strings.ToLower(d.Text)
	has := func(m *report.Mark) bool { return m != nil && strings.Contains(strings.ToLower(m.Label), text) }
	switch {
	case !c.changed && (d.Actor != "" || (!c.fares && c.trouble == nil)):
		return false
	case strings.HasPrefix(text, c.subject.Name+"-") && c.fares: // the name of one of its pods
		return true
	}
	return strings.Contains(strings.ToLower(c.subject.Namespace+"/"+c.subject.Name), text) || has(c.trouble) || has(c.ailment)
}

// group puts workloads before nodes, and those before the rest.
func (c *candidate) group() int {
	switch {
	case !c.fares:
		return 2
	case c.subject.Resource == core.Nodes.Resource():
		return 1
	}
	return 0
}

// first orders what is true before what is not.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
