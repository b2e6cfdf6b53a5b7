// Package seats bounds how much work is under way, and shares it out so that one user's flood costs the others little.
//
// No user gets the last quarter of a pool. A seat that comes free goes to the waiting user who holds the fewest, and
// a line that is too long loses the latest request of the user who has the most in it.
package seats

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
)

// ErrFull means that there is neither a seat nor a place in the line.
var ErrFull = errors.New("there is no room to wait")

// Pool is some seats, and a line to wait in.
type Pool struct {
	seats, places int

	mu    sync.Mutex
	taken int
	// held counts each user's seats, and waiting their places in the line.
	held, waiting tally
	line          []*request
}

type request struct {
	user   string
	weight int
	// answer gets nil once it is seated.
	answer chan error
}

// tally holds no user whose count is 0.
type tally map[string]int

func (t tally) add(user string, n int) {
	if t[user] += n; t[user] == 0 {
		delete(t, user)
	}
}

// NewPool has so many seats, and so many places in its line.
func NewPool(seats, places int) *Pool {
	return &Pool{seats: seats, places: places, held: tally{}, waiting: tally{}}
}

// share is the most that one user may hold.
func (p *Pool) share() int { return p.seats - p.seats/4 }

// Take waits for as many seats as a request weighs, until ctx ends. Calling leave more than once does no harm.
func (p *Pool) Take(ctx context.Context, user string, weight int) (leave func(), err error) {
	r := &request{user, min(weight, p.share()), make(chan error, 1)}
	p.join(r)
	select {
	case err = <-r.answer:
	case <-ctx.Done():
		p.withdraw(r, ctx.Err())
		err = <-r.answer
	}
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { p.release(r) }), nil
}

func (p *Pool) join(r *request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line = append(p.line, r)
	p.waiting.add(r.user, 1)
	if p.fill(); len(p.line) > p.places {
		loser := r
		for _, other := range slices.Backward(p.line) {
			if p.waiting[other.user] > p.waiting[loser.user] {
				loser = other
			}
		}
		p.dismiss(loser, ErrFull)
		p.fill()
	}
}

// withdraw does nothing if the request has its answer already.
func (p *Pool) withdraw(r *request, why error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dismiss(r, why)
	p.fill()
}

func (p *Pool) release(r *request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.taken -= r.weight
	p.held.add(r.user, -r.weight)
	p.fill()
}

// dismiss takes a request out of the line, with an answer.
func (p *Pool) dismiss(r *request, answer error) {
	if i := slices.Index(p.line, r); i >= 0 {
		p.line = slices.Delete(p.line, i, i+1)
		p.waiting.add(r.user, -1)
		r.answer <- answer
	}
}

// fill seats requests in turn. One whose turn it is holds up the rest until it fits, or light ones would starve it.
func (p *Pool) fill() {
	for len(p.line) > 0 {
		next := slices.MinFunc(p.line, func(a, b *request) int { return cmp.Compare(p.held[a.user], p.held[b.user]) })
		if p.taken+next.weight > p.seats || p.held[next.user]+next.weight > p.share() {
			return
		}
		p.taken += next.weight
		p.held.add(next.user, next.weight)
		p.dismiss(next, nil)
	}
}
