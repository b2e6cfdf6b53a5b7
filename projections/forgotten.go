package projections

import (
	"bytes"
	"errors"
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

// KeysLeftBehind lists the sealing keys, not yet given up, that only the events which a checkpoint drops have a use for.
func (p *Projection) KeysLeftBehind(c *Checkpoint) (keyIDs []string, err error) {
	needed, err := c.Sealed()
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, ev := range needed {
		seen[ev.Data.Sealed.KeyID] = true
	}
	collect := func(k, value []byte) error {
		var ev event.Event
		if body := decodeStored(trailingSeq(k), value).Body; !bytes.Contains(body, []byte(`"sealed":`)) {
			return nil
		} else if err := event.Unmarshal(body, &ev); err != nil || ev.Data.Sealed == nil || seen[ev.Data.Sealed.KeyID] {
			return err
		}
		keyID := ev.Data.Sealed.KeyID
		forgotten, err := p.Forgotten(keyID)
		if seen[keyID] = true; forgotten == 0 {
			keyIDs = append(keyIDs, keyID)
		}
		return err
	}
	p.trimming.Lock()
	defer p.trimming.Unlock()
	err = errors.Join(scan(p.db, space(survivorSpace).bounds(), forward, collect), scan(p.db, space(eventSpace).between(0, c.Through), forward, collect))
	return keyIDs, err
}
