// Package loop runs reactors.
//
// A reactor is a pure function from a view, a key and the time to a Decision. It has no clock, randomness, goroutine
// or I/O of its own, and it is level-triggered: it reads what is, not what happened, so it converges from any state.
// The loop does the rest. It maps changes to keys, coalesces them, commits each decision atomically through the same
// admission as a user's writes, and runs a key again only on a view that holds its last decision.
package loop

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"time"

	"wake/projections/view"
	"wake/schemas/event"
)

// Key is what one decision is about, most often an object. A reactor with a single key uses the zero value.
type Key = event.Subject

// Reactor is one pure controller.
type Reactor struct {
	// Name makes the actor of its events, wake:<Name>.
	Name string
	// Version rises whenever a released reactor would decide differently on the same input.
	Version int
	// Keys says which keys a change may concern; v is the view after it. At start-up it is called for every object
	// as if just created. It runs between the log and all readers, so it is quick and errs towards more keys.
	Keys func(v *view.View, c view.Change) []Key
	// Initial keys are run at start-up even if no object leads to them.
	Initial []Key
	// Decide compares what is with what should be. It returns no change once they agree.
	Decide func(in Input) Decision
	// Independent says that its changes to one object hold good without those to another, and that it creates nothing.
	// A change that waits for a webhook then holds up neither the rest of its decision nor the key's next decisions.
	Independent bool

	settings *settings         // nil unless Configure made it
	sense    func(Key) Reactor // nil unless Sensing did
}

// Input is all that a decision may depend on.
type Input struct {
	View *view.View
	Key  Key
	Now  time.Time
}

// Rand is the only source of names and tie-breaks. Each call starts the same series, which follows from the input.
func (in Input) Rand() *rand.Rand {
	seed := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", in.Key, in.View.Seq(), in.Now.UnixMicro()))
	return rand.New(rand.NewChaCha8(seed))
}

// Decision is a reactor's output.
//
// Its changes are admitted in order and committed together. If one is refused, those before it are still committed,
// the rest are dropped, and a note of type Failed<Verb> (FailedCreate) goes on the key's object. The key is then tried
// again with a back-off. If an object or guard is out of date, nothing is committed and the key is run again.
// Where webhooks must be asked about a series of creations or deletions, a decision may also be committed in part.
type Decision struct {
	Changes []Change
	// Guards are objects that were read but not written, and that must still be at that version.
	Guards []Guard
	// WakeAt, unless zero, runs the key again at that time even if nothing changes. The latest decision's counts.
	WakeAt time.Time
}

// MaxChanges is the most that one decision may hold. A reactor with more to do is run again by its own events.
const MaxChanges = 500

// Guard requires an object to be at a version; 0 requires it not to exist.
type Guard = event.Guard

// Add appends changes.
func (d *Decision) Add(changes ...Change) { d.Changes = append(d.Changes, changes...) }

// WakeBy brings WakeAt forward to t, if that is sooner.
func (d *Decision) WakeBy(t time.Time) {
	if d.WakeAt.IsZero() || t.Before(d.WakeAt) {
		d.WakeAt = t
	}
}

// GenerateName gives prefix and five random characters, cutting the prefix so that the name fits a DNS label.
func GenerateName(random *rand.Rand, prefix string) string {
	const alphabet, suffix, label = "bcdfghjklmnpqrstvwxz2456789", 5, 63 // no vowels, so no words
	name := []byte(prefix[:min(len(prefix), label-suffix)])
	for range suffix {
		name = append(name, alphabet[random.IntN(len(alphabet))])
	}
	return string(name)
}
