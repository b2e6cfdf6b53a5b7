package gateway

import (
	"cmp"
	"context"
	"sync"
	"time"

	"wake/projections/view"
	"wake/reactors/loop"
	"wake/schemas/core"
	"wake/schemas/nodelink"
)

// tick is the most that the pulses' clock counts of a time in which this process did not run.
const tick = time.Second

// pulses knows for how long each node has been silent.
//
// Its clock counts only the time in which this server was listening. So no node is blamed for an election, a restart,
// or a pause of this process or its machine.
type pulses struct {
	grace time.Duration

	mu      sync.Mutex
	counted time.Duration // up to ticked
	ticked  time.Time
	heard   map[string]time.Duration
}

func (p *pulses) clock() time.Duration {
	if p.ticked.IsZero() {
		return 0
	}
	return p.counted + min(time.Since(p.ticked), tick)
}

// listen runs the clock until ctx ends.
func (p *pulses) listen(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			p.mu.Lock()
			p.counted, p.ticked = p.clock(), time.Now()
			p.mu.Unlock()
		}
	}
}

// observe starts the count for each Node as it is first seen.
func (p *pulses) observe(_ *view.View, changes []view.Change) {
	for _, change := range changes {
		switch {
		case change.Kind != core.Nodes.Kind:
		case change.Old == nil:
			p.hear(change.Subject.Name)
		case change.New == nil:
			p.forget(change.Subject.Name)
		}
	}
}

func (p *pulses) hear(node string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heard[node] = p.clock()
}

func (p *pulses) forget(node string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.heard, node)
}

func (p *pulses) of(node string) nodelink.Pulse {
	p.mu.Lock()
	defer p.mu.Unlock()
	pulse := nodelink.Pulse{Grace: p.grace}
	if at, known := p.heard[node]; known {
		pulse.Silence = p.clock() - at
	}
	return pulse
}

// beating reports whether a node is worth waiting for, even where none is ever given up.
func (p *pulses) beating(node string) bool {
	return p.of(node).Silence < cmp.Or(p.grace, nodelink.DefaultGrace)
}

// Pulse is what has been heard of the Node that a key names.
func (g *Gateway) Pulse(node loop.Key) nodelink.Pulse { return g.pulses.of(node.Name) }
