package delivery

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"wake/events/positions"
	"wake/schemas/event"
	"wake/schemas/report"
)

// saveEvery spaces a feed's saves, since each is an fsync on the log's disk. It is how much a crash can repeat.
const saveEvery = time.Second

// checkpoint is what is kept of a feed's progress. Its fields are those of report.Subscription.
type checkpoint struct {
	Position  event.Seq             `json:"position"`
	Delivered uint64                `json:"delivered"`
	LastError *report.DeliveryError `json:"lastError,omitempty"`
	Missed    *report.Missed        `json:"missed,omitempty"`
}

// progress is how far a feed has read, and what of that is still unacknowledged.
type progress struct {
	mu             sync.Mutex
	read           event.Seq
	unacknowledged []event.Seq // oldest first
	delivered      uint64
	lastError      *report.DeliveryError // never changed in place
	missed         *report.Missed        // likewise
	// unsaved holds a token while there is something worth saving.
	unsaved chan struct{}
}

func resume(c checkpoint) *progress {
	return &progress{read: c.Position, delivered: c.Delivered, lastError: c.LastError, missed: c.Missed, unsaved: make(chan struct{}, 1)}
}

func (p *progress) now() checkpoint {
	p.mu.Lock()
	defer p.mu.Unlock()
	return checkpoint{p.position(), p.delivered, p.lastError, p.missed}
}

func (p *progress) position() event.Seq {
	if len(p.unacknowledged) > 0 {
		return p.unacknowledged[0] - 1
	}
	return p.read
}

func (p *progress) lastRead() event.Seq {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.read
}

// pass records that nothing more is selected up to an event, so nothing there is failing.
// That is saved once a page, since reading one again is cheaper than a save.
func (p *progress) pass(through event.Seq) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if through/pageLength > p.read/pageLength || p.lastError != nil {
		p.touch()
	}
	p.read, p.lastError = through, nil
}

// miss records that the events up to one were trimmed before they were read.
func (p *progress) miss(through event.Seq) {
	p.mu.Lock()
	defer p.mu.Unlock()
	missed := &report.Missed{After: p.read, Through: through}
	if p.missed != nil && p.missed.Through == p.read {
		missed.After = p.missed.After
	}
	p.read, p.missed = through, missed
	p.touch()
}

// take records that an event is on its way.
func (p *progress) take(seq event.Seq) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.read, p.unacknowledged = seq, append(p.unacknowledged, seq)
}

// acknowledge records that the oldest event on its way has arrived.
func (p *progress) acknowledge() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unacknowledged, p.delivered, p.lastError = p.unacknowledged[1:], p.delivered+1, nil
	p.touch()
}

// fail records an error, and goes back to before the oldest event that has not arrived.
func (p *progress) fail(err error, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.read, p.unacknowledged = p.position(), nil
	if failure := following(p.lastError, err, now); p.lastError == nil || *failure != *p.lastError {
		p.lastError = failure
		p.touch()
	}
}

// following describes an error that comes after previous or, if that is nil, after a success.
func following(previous *report.DeliveryError, err error, now time.Time) *report.DeliveryError {
	if previous != nil {
		now = previous.Since
	}
	return &report.DeliveryError{Message: err.Error(), Since: now.UTC().Truncate(time.Second)}
}

// clearError records that what failed no longer does.
func (p *progress) clearError() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lastError != nil {
		p.lastError = nil
		p.touch()
	}
}

func (p *progress) touch() {
	select {
	case p.unsaved <- struct{}{}:
	default:
	}
}

// keep saves the progress as it changes, and a last time once ctx has ended.
func (p *progress) keep(ctx context.Context, book *positions.Book, reader string) {
	// The last save may find no quorum, and must not hold up the next leader's term, or a stop.
	const lastPatience = 3 * time.Second
	saving, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	context.AfterFunc(ctx, func() { time.AfterFunc(lastPatience, giveUp) })
	for {
		select {
		case <-p.unsaved:
		case <-ctx.Done():
		}
		last := ctx.Err() != nil
		if err := book.Save(saving, reader, p.now()); err != nil {
			slog.Warn("a subscription may repeat events after a restart", "error", err)
			p.touch()
		}
		if last {
			return
		}
		rest(ctx, saveEvery)
	}
}
