package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"wake/schemas/event"
)

// Editor builds the next view from one, which it leaves as it is.
type Editor struct{ trees }

// Edit starts the next view.
func (v *View) Edit() *Editor {
	v.cloning.Lock()
	defer v.cloning.Unlock()
	return &Editor{trees{v.objects.Clone(), v.postings.Clone(), v.tombstones.Clone(), v.epitaphs.Clone()}}
}

// Done gives the view after event seq, and ends the use of the editor.
func (e *Editor) Done(seq event.Seq) *View { return &View{seq: seq, trees: e.trees} }

// Set adds or replaces an entry whose facts are known, and returns the one replaced.
func (e *Editor) Set(entry *Any) *Any {
	old, _ := e.objects.ReplaceOrInsert(entry)
	filed := terms(entry)
	slices.Sort(filed)
	e.unfile(old, filed...)
	for _, term := range filed {
		e.postings.ReplaceOrInsert(posting{term, entry})
	}
	return old
}

// Remove takes an object out, leaving no tombstone, and returns it.
func (e *Editor) Remove(s event.Subject) *Any {
	old, _ := e.objects.Delete(probe(s))
	e.unfile(old)
	return old
}

// unfile leaves alone the postings that are about to be replaced.
func (e *Editor) unfile(entry *Any, replaced ...string) {
	if entry == nil {
		return
	}
	for _, term := range terms(entry) {
		if _, stays := slices.BinarySearch(replaced, term); !stays {
			e.postings.Delete(posting{term, entry})
		}
	}
}

// Bury remembers a deletion, and forgets the oldest beyond MaxTombstones.
func (e *Editor) Bury(t *Tombstone) {
	e.tombstones.ReplaceOrInsert(t)
	e.epitaphs.ReplaceOrInsert(epitaph{false, t.UID, t})
	if t.Controller != "" {
		e.epitaphs.ReplaceOrInsert(epitaph{true, t.Controller, t})
	}
	if e.tombstones.Len() > MaxTombstones {
		oldest, _ := e.tombstones.DeleteMin()
		e.epitaphs.Delete(epitaph{false, oldest.UID, oldest})
		e.epitaphs.Delete(epitaph{true, oldest.Controller, oldest})
	}
}

// The first byte of a term keeps the indexes apart.
func ownerTerm(uid types.UID) string     { return "o" + string(uid) }
func labelTerm(key, value string) string { return "l" + key + "=" + value }
func nodeTerm(node string) string        { return "n" + node }
func claimTerm(claim string) string      { return "c" + claim }
func kindTerm(term string) string        { return "k" + term }

func terms(entry *Any) []string {
	var all []string
	for _, owner := range entry.Object.GetOwnerReferences() {
		all = append(all, ownerTerm(owner.UID))
	}
	for key, value := range entry.Object.GetLabels() {
		all = append(all, labelTerm(key, value))
	}
	if node := entry.Kind.Node(entry.Object); node != "" {
		all = append(all, nodeTerm(node))
	}
	for _, claim := range entry.Claims {
		all = append(all, claimTerm(claim))
	}
	for _, term := range entry.Kind.Indexes(entry.Object) {
		all = append(all, kindTerm(term))
	}
	if _, refused := entry.LastNote(failedCreate); refused {
		all = append(all, refusedTerm)
	}
	return all
}
