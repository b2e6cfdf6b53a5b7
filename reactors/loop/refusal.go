package loop

import (
	"slices"
	"strings"
	"time"

	"wake/schemas/event"
)

// The wait after a refusal is as long as the refusal has lasted, within these bounds. So it doubles, with no counter.
const (
	minBackOff = 100 * time.Millisecond
	maxBackOff = time.Minute
)

const refusalPrefix = "Failed"

// RefusalType is the type of the note that Refused leaves for a change with this verb, such as FailedCreate.
func (v Verb) RefusalType() string { return refusalPrefix + string(v) }

// IsRefusal reports whether a note's type is one that Refused gives.
func IsRefusal(noteType string) bool {
	verb, ok := strings.CutPrefix(noteType, refusalPrefix)
	return ok && slices.Contains([]Verb{VerbCreate, VerbUpdate, VerbUpdateStatus, VerbUpdateMetadata, VerbBind, VerbFinalize, VerbDelete}, Verb(verb))
}

// Refused gives what is committed in place of a decision one of whose changes was refused:
// the changes before it and before those tied to it, a note that says why, and a time to try again.
func Refused(in Input, d Decision, refusal *Refusal) Decision {
	refused := d.Changes[refusal.Index]
	notice := event.Notice{Warning: true, Reason: refused.Verb.RefusalType(), Message: refusal.Err.Error()}
	if prefix := refused.Object.GetGenerateName(); refused.Verb == VerbCreate && prefix != "" {
		// The name is drawn anew at each try, which would make every note differ.
		notice.Message = strings.ReplaceAll(notice.Message, refused.Object.GetName(), prefix)
	}

	kept := refusal.Index
	for kept > 0 && d.Changes[kept].Tied {
		kept--
	}
	rest := Decision{Changes: d.Changes[:kept:kept], Guards: d.Guards, WakeAt: d.WakeAt}
	wait := minBackOff
	about := in.View.Lookup(in.Key)
	if about == nil {
		about = in.View.Lookup(refused.Subject())
	}
	if about != nil {
		rest.Add(Note(about.Kind, about.Object, notice).CausedBy(refused.Cause))
		if note, ok := about.LastNote(notice.Reason); ok {
			wait = min(max(wait, in.Now.Sub(note.Time)), maxBackOff)
		}
	}
	rest.WakeBy(in.Now.Add(wait))
	return rest
}
