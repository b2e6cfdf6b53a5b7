package terminal

import (
	"context"
	"time"
)

// Pace plays past moments back.
type Pace struct {
	// Speed is how many times faster than it happened. At 0, nothing waits.
	Speed float64

	// first is the first moment played, and began is when that was.
	first, began time.Time
}

// Reach waits until a moment is due.
func (p *Pace) Reach(ctx context.Context, moment time.Time) error {
	if p.Speed == 0 {
		return nil
	}
	if p.began.IsZero() {
		p.first, p.began = moment, time.Now()
	}
	const longest = 1 << 62 // beyond it, the conversion would overflow
	due := p.began.Add(time.Duration(min(float64(moment.Sub(p.first))/p.Speed, longest)))
	select {
	case <-time.After(time.Until(due)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
