// Package latch hands out something that comes and goes, such as a term of office, to those who wait for it.
package latch

import (
	"context"
	"sync"
)

// Latch holds a value for as long as that value's context lasts. The zero Latch holds nothing.
type Latch[T any] struct {
	mu    sync.Mutex
	value T
	life  context.Context
	next  chan struct{} // made for those who wait, and closed at the next Hold
}

// Hold replaces the value.
func (l *Latch[T]) Hold(life context.Context, value T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life, l.value = life, value; l.next != nil {
		close(l.next)
		l.next = nil
	}
}

// Peek gives the value, if there is one.
func (l *Latch[T]) Peek() (T, bool) {
	value, next := l.look()
	return value, next == nil
}

// Await gives the value, once there is one.
func (l *Latch[T]) Await(ctx context.Context) (value T, err error) {
	for ctx.Err() == nil {
		value, next := l.look()
		if next == nil {
			return value, nil
		}
		select {
		case <-ctx.Done():
		case <-next:
		}
	}
	return value, ctx.Err()
}

// look gives either the value, or a channel to wait on.
func (l *Latch[T]) look() (value T, next <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life != nil && l.life.Err() == nil {
		return l.value, nil
	}
	if l.next == nil {
		l.next = make(chan struct{})
	}
	return value, l.next
}
