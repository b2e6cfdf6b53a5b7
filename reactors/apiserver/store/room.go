package store

import (
	"slices"

	"wake/schemas/event"
)

// Need is what a write asks of the disk.
type Need struct {
	// Bytes is the size of its objects.
	Bytes int
	// Creates means that a request makes an object. What reactors and agents make keeps running what is there.
	Creates bool
}

func (tx *transaction) need() Need {
	return Need{Bytes: tx.size, Creates: slices.ContainsFunc(tx.writes, func(w *write) bool {
		return w.op == event.Put && w.old == nil && w.origin.Request != nil
	})}
}

// Fits fails if the disk has no room for a write.
func (s *Store) Fits(need Need) error {
	if s.Admit == nil {
		return nil
	}
	return s.Admit(need)
}
