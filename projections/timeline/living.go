package timeline

import (
	"maps"
	"slices"

	"wake/projections/health"
	"wake/projections/view"
	"wake/schemas/event"
	"wake/schemas/report"
)

// living is what exists now, may be read, and was born by the end of the stretch. The rest is found among the endings.
type living struct {
	// children are by parent, and under zero are those that head a lane.
	children map[event.Subject][]*view.Any
	// failing has a pod that fails now, under itself and each workload above it.
	failing map[event.Subject]*view.Any
	seen    map[string]bool
}

func (d *drawing) survey() *living {
	l := &living{children: map[event.Subject][]*view.Any{}, failing: map[event.Subject]*view.Any{}, seen: map[string]bool{}}
	for entry := range d.view.All() {
		condition, fares := health.Of(entry.Object)
		untouched := !fares && entry.Version <= d.after() && len(entry.Notes) == 0
		if untouched || !d.mayList(entry.Subject) {
			continue
		}
		if l.seen[entry.Subject.Namespace] = true; entry.Marks.Created > d.through() {
			continue
		}
		parent := health.Parent(entry.Object)
		if fares && parent != (event.Subject{}) {
			l.children[parent] = append(l.children[parent], entry)
		}
		if parent == (event.Subject{}) || entry.Subject.Resource == d.Scope.Resource || !d.mayList(parent) {
			l.children[event.Subject{}] = append(l.children[event.Subject{}], entry)
		}
		if condition.State == report.StateFailing && entry.Version <= d.through() && !isOver(entry) {
			l.blame(d.view, entry)
		}
	}
	return l
}

// blame lays a failure at the door of an object and of the two above it.
func (l *living) blame(v *view.View, failing *view.Any) {
	for entry, depth := failing, 0; entry != nil && depth <= maxDepth; entry, depth = v.Lookup(health.Parent(entry.Object)), depth+1 {
		if known := l.failing[entry.Subject]; known == nil || known.Subject == entry.Subject {
			l.failing[entry.Subject] = failing // a pod says more than its workload does
		}
	}
}

// isOver reports whether a failed object is only a record, which its controller has replaced or given up on.
func isOver(entry *view.Any) bool {
	return health.Finished(entry.Object) && health.Parent(entry.Object) != (event.Subject{})
}

func (l *living) namespaces() []string {
	delete(l.seen, "")
	return append([]string{}, slices.Sorted(maps.Keys(l.seen))...)
}

// mayList is MayRead without a verdict for each name, except for the one object that was asked about.
func (d *drawing) mayList(s event.Subject) bool {
	if s != d.Scope {
		s.Name = ""
	}
	return d.MayRead(s)
}
