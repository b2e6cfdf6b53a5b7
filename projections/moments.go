package projections

import (
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"wake/schemas/event"
)

// clockSkew is how far ahead of the server's clock a time may be and still mean now.
const clockSkew = 2 * time.Second

// Time is when a past event was committed.
func (p *Projection) Time(seq event.Seq) (at time.Time, err error) {
	if h := p.currentHorizon(); seq != 0 && seq == h.seq {
		return h.time, nil
	}
	err = p.withStored(seq, func(s *Stored) error {
		at = s.Time
		return nil
	})
	return at, err
}

// Resolve finds the last event at a moment. For one that the log does not cover, its BadRequest error gives the range.
func (p *Projection) Resolve(when event.When) (seq event.Seq, err error) {
	if seq = when.Seq; !when.Time.IsZero() {
		if seq, err = p.Before(when.Time.Add(time.Nanosecond)); err != nil {
			return 0, err
		}
	}
	h, head, problem, refuse := p.Horizon(), p.Cursor().Seq, "", apierrors.NewBadRequest
	switch {
	case seq > head || when.Time.After(time.Now().Add(clockSkew)):
		problem = "is in the future"
	case seq < h:
		problem, refuse = "has been trimmed", apierrors.NewResourceExpired
	case seq == 0:
		problem = "is before the log begins"
	default:
		return seq, nil
	}
	began, err := p.Time(max(h, 1))
	if err != nil {
		return 0, err
	}
	return 0, refuse(fmt.Sprintf("%s %s: the log has events %d to %d, from %s until now",
		when, problem, h+1, head, began.UTC().Format(time.RFC3339Nano)))
}

// RecordAt reads the version that an object had just after event seq, or gives nil if it did not exist then.
func (p *Projection) RecordAt(s event.Subject, seq event.Seq) (*Record, error) {
	if seq == 0 { // before the first event, which At would take for the present
		return nil, p.Keeps(0)
	}
	moment := p.At(seq)
	defer moment.Close()
	return moment.Get(s)
}
