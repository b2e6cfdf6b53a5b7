// Package view is the cluster at one sequence, decoded and indexed in memory: what a reactor reads.
//
// A View never changes. The next one shares its structure, so keeping an old one is cheap and needs no lock.
// Every iteration has a fixed order, by subject, which keeps decisions repeatable.
package view

import (
	"iter"
	"sync"

	"github.com/google/btree"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/event"
	"wake/schemas/kind"
)

// View is the state after one event.
type View struct {
	seq event.Seq
	trees
	cloning sync.Mutex // cloning a tree writes to the original, though to nothing that readers touch
}

type trees struct {
	objects    *btree.BTreeG[*Any]
	postings   *btree.BTreeG[posting]
	tombstones *btree.BTreeG[*Tombstone]
	epitaphs   *btree.BTreeG[epitaph]
}

// posting files an object under a term.
type posting struct {
	term  string
	entry *Any
}

// epitaph files a tombstone under its own uid, or under its controller's.
type epitaph struct {
	child bool
	uid   types.UID
	*Tombstone
}

// Empty is the view before the first event.
func Empty() *View {
	const degree = 16
	return &View{trees: trees{
		objects: btree.NewG(degree, func(a, b *Any) bool { return a.Subject.Compare(b.Subject) < 0 }),
		postings: btree.NewG(degree, func(a, b posting) bool {
			if a.term != b.term {
				return a.term < b.term
			}
			return a.entry.Subject.Compare(b.entry.Subject) < 0
		}),
		tombstones: btree.NewG(degree, func(a, b *Tombstone) bool { return a.Deleted < b.Deleted }),
		epitaphs: btree.NewG(degree, func(a, b epitaph) bool {
			if a.child != b.child {
				return b.child
			}
			if a.uid != b.uid {
				return a.uid < b.uid
			}
			return a.Deleted < b.Deleted
		}),
	}}
}

// Seq is the last event that the view reflects.
func (v *View) Seq() event.Seq { return v.seq }

func probe(s event.Subject) *Any { return &Any{Facts: &Facts{Subject: s}} }

// probes spares Lookup, which every write calls many times, its only allocation.
var probes = sync.Pool{New: func() any { return probe(event.Subject{}) }}

// Lookup finds an object of any kind, or nil.
func (t trees) Lookup(s event.Subject) *Any {
	wanted := probes.Get().(*Any)
	defer probes.Put(wanted)
	wanted.Subject = s
	entry, _ := t.objects.Get(wanted)
	return entry
}

// All yields every object.
func (v *View) All() iter.Seq[*Any] {
	return func(yield func(*Any) bool) { v.objects.Ascend(yield) }
}

// In yields a kind's objects in a namespace or, given "", in all.
func (v *View) In(k *kind.Kind, namespace string) iter.Seq[*Any] {
	return v.scan(k.Subject(namespace, ""), "")
}

// Dependents yields the objects of every kind that name uid as an owner.
func (v *View) Dependents(uid types.UID) iter.Seq[*Any] {
	return v.scan(event.Subject{}, ownerTerm(uid))
}

// Holder finds the object that holds a claim, or nil.
func (v *View) Holder(claim string) *Any {
	for entry := range v.scan(event.Subject{}, claimTerm(claim)) {
		return entry
	}
	return nil
}

// scan yields the objects under a term, or all, whose subjects share the parts that are set in prefix.
func (v *View) scan(prefix event.Subject, term string) iter.Seq[*Any] {
	within := func(e *Any) bool {
		return (prefix.Resource == "" || e.Subject.Resource == prefix.Resource) &&
			(prefix.Namespace == "" || e.Subject.Namespace == prefix.Namespace)
	}
	return func(yield func(*Any) bool) {
		if term == "" {
			v.objects.AscendGreaterOrEqual(probe(prefix), func(e *Any) bool { return within(e) && yield(e) })
			return
		}
		v.postings.AscendGreaterOrEqual(posting{term, probe(prefix)}, func(p posting) bool {
			return p.term == term && within(p.entry) && yield(p.entry)
		})
	}
}

// Tombstone finds the deletion of uid, if it is among the latest MaxTombstones.
func (v *View) Tombstone(uid types.UID) (*Tombstone, bool) {
	for t := range v.buried(false, uid) {
		return t, true
	}
	return nil, false
}

// DeletedChildren yields, oldest first, the remembered deletions of objects that uid controlled.
func (v *View) DeletedChildren(uid types.UID) iter.Seq[*Tombstone] { return v.buried(true, uid) }

func (v *View) buried(child bool, uid types.UID) iter.Seq[*Tombstone] {
	return func(yield func(*Tombstone) bool) {
		v.epitaphs.AscendGreaterOrEqual(epitaph{child, uid, &Tombstone{}}, func(e epitaph) bool {
			return e.child == child && e.uid == uid && yield(e.Tombstone)
		})
	}
}

// Get finds one object.
func Get[T kind.Object](v *View, k kind.Of[T], namespace, name string) (Entry[T], bool) {
	if entry := v.Lookup(k.Subject(namespace, name)); entry != nil {
		return Entry[T]{entry.Object.(T), entry.Facts}, true
	}
	return Entry[T]{}, false
}

// List yields a kind's objects in a namespace or, given "", in all.
func List[T kind.Object](v *View, k kind.Of[T], namespace string) iter.Seq[Entry[T]] {
	return typed[T](v.In(k.Kind, namespace))
}

// Owned yields a kind's objects that name uid as an owner, controller or not.
func Owned[T kind.Object](v *View, k kind.Of[T], uid types.UID) iter.Seq[Entry[T]] {
	return typed[T](v.scan(k.Subject("", ""), ownerTerm(uid)))
}

// OnNode yields a kind's objects that belong to a node.
func OnNode[T kind.Object](v *View, k kind.Of[T], node string) iter.Seq[Entry[T]] {
	return typed[T](v.scan(k.Subject("", ""), nodeTerm(node)))
}

// Indexed yields a kind's objects under one of the terms that its Indexes rule gives.
func Indexed[T kind.Object](v *View, k kind.Of[T], term string) iter.Seq[Entry[T]] {
	return typed[T](v.scan(k.Subject("", ""), kindTerm(term)))
}

// Select yields a kind's objects whose labels match, in a namespace or, given "", in all.
// It uses an index if the selector requires some label to have one value.
func Select[T kind.Object](v *View, k kind.Of[T], namespace string, selector labels.Selector) iter.Seq[Entry[T]] {
	term := ""
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		op, values := r.Operator(), r.ValuesUnsorted()
		if len(values) == 1 && (op == selection.Equals || op == selection.DoubleEquals || op == selection.In) {
			term = labelTerm(r.Key(), values[0])
		}
	}
	return func(yield func(Entry[T]) bool) {
		for entry := range typed[T](v.scan(k.Subject(namespace, ""), term)) {
			if selector.Matches(labels.Set(entry.Object.GetLabels())) && !yield(entry) {
				return
			}
		}
	}
}

func typed[T kind.Object](entries iter.Seq[*Any]) iter.Seq[Entry[T]] {
	return func(yield func(Entry[T]) bool) {
		for entry := range entries {
			if !yield(Entry[T]{entry.Object.(T), entry.Facts}) {
				return
			}
		}
	}
}

// AsChanges gives every object as a creation, which is how a new observer first learns of them.
func (v *View) AsChanges() []Change {
	changes := make([]Change, 0, v.objects.Len())
	for entry := range v.All() {
		changes = append(changes, Change{Kind: entry.Kind, Subject: entry.Subject, New: entry})
	}
	return changes
}
