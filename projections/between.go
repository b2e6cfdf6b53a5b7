package projections

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"wake/schemas/event"
)

// Edit is what became of an object between two moments.
type Edit struct {
	Subject event.Subject
	// Before and After are its versions at those moments, or 0 where it did not exist.
	Before, After event.Seq
}

// Between lists, by subject, a resource's objects that were written in (after, through], in a namespace or, given "",
// in all. It leaves out those that both came and went. It reads no object, so its cost follows the number of writes.
func (p *Projection) Between(ctx context.Context, resource, namespace string, after, through event.Seq) ([]Edit, error) {
	prefix, edits := changesOf(resource), map[event.Subject]Edit{}
	err := scan(p.db, prefix.between(after, through), forward, func(k, value []byte) error {
		subject, err := event.ParseSubject(string(k[len(prefix)+seqSize:]))
		if err != nil || (namespace != "" && subject.Namespace != namespace) {
			return err
		}
		edit, seen := edits[subject]
		if !seen {
			edit = Edit{Subject: subject, Before: readSeq(value[1:])}
		}
		if edit.After = readSeq(k[len(prefix):]); value[0] == opCode(event.Delete) {
			edit.After = 0
		}
		if edits[subject] = edit; edit.Before == edit.After {
			delete(edits, subject)
		}
		return ctx.Err()
	})
	err = cmp.Or(err, p.Keeps(after))
	return slices.SortedFunc(maps.Values(edits), func(a, b Edit) int { return a.Subject.Compare(b.Subject) }), err
}
