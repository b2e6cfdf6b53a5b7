package projections

import (
	"iter"

	"wake/schemas/event"
)

func (f *fold) forget(ev *event.Event) {
	for _, keyID := range ev.Data.Forgotten {
		f.set(space(forgottenSpace).text(keyID), key{}.seq(ev.ID))
		f.forgot = true
	}
}

// Forgotten is the event that gave up a sealing key, or 0 if none has.
func (p *Projection) Forgotten(keyID string) (seq event.Seq, err error) {
	_, err = lookup(p.db, space(forgottenSpace).text(keyID), func(value []byte) error {
		seq = readSeq(value)
		return nil
	})
	return seq, err
}

// ForgottenKeys yields the id of every sealing key that has been given up. An error is the last thing yielded.
func (p *Projection) ForgottenKeys() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		err := scan(p.db, space(forgottenSpace).bounds(), forward, func(k, _ []byte) error {
			if !yield(string(k[1:]), nil) {
				return errStop
			}
			return nil
		})
		if err != nil {
			yield("", err)
		}
	}
}
