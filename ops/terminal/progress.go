package terminal

import (
	"fmt"
	"io"
	"time"
)

// Progress shows how far long work has come, on one line of a terminal. Elsewhere, and for quick work, it shows nothing.
type Progress struct {
	out   io.Writer
	next  time.Time
	shown bool
}

// NewProgress starts the clock.
func NewProgress(out io.Writer) *Progress {
	if !draws(out) {
		out = io.Discard
	}
	return &Progress{out: out, next: time.Now().Add(500 * time.Millisecond)}
}

// Showf replaces the line, at most ten times a second.
func (p *Progress) Showf(format string, args ...any) {
	if now := time.Now(); now.After(p.next) {
		p.next, p.shown = now.Add(100*time.Millisecond), true
		fmt.Fprintf(p.out, "\r%s\x1b[K", Printable(fmt.Sprintf(format, args...)))
	}
}

// Clear takes the line away.
func (p *Progress) Clear() {
	if p.shown {
		p.shown = false
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}
