// Package group gathers the writes that arrive while a store is busy, so that they share one transaction
// and one flush to disk. A lone write waits for nothing.
package group

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
)

// ErrClosed is the answer of a store after Close.
var ErrClosed = errors.New("the store is closed")

// maxSize bounds the time for which one group holds the database's locks.
const maxSize = 512

// Write is one member of a group.
type Write[T any] struct {
	Value T
	// Err is the write's outcome, set by the function that commits the group.
	Err  error
	ctx  context.Context
	done chan struct{}
}

// Abandoned reports whether the caller has stopped waiting for the write.
func (w *Write[T]) Abandoned() bool { return w.ctx.Err() != nil }

// Queue commits groups one at a time, in order of arrival.
type Queue[T any] struct {
	commit  func([]*Write[T])
	wake    chan struct{}
	stopped chan struct{}

	mu      sync.Mutex
	waiting []*Write[T]
	closed  bool
}

// NewQueue starts a queue. Only its one goroutine calls commit.
func NewQueue[T any](commit func([]*Write[T])) *Queue[T] {
	q := &Queue[T]{commit: commit, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	go q.run()
	return q
}

// Do returns the outcome of writing value. If ctx ends first, a write that has begun still goes on.
func (q *Queue[T]) Do(ctx context.Context, value T) error {
	w := &Write[T]{Value: value, ctx: ctx, done: make(chan struct{})}
	q.mu.Lock()
	if q.closed {
		q.mu.Unlock()
		return ErrClosed
	}
	q.waiting = append(q.waiting, w)
	select {
	case q.wake <- struct{}{}:
	default:
	}
	q.mu.Unlock()
	select {
	case <-w.done:
		return w.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close commits what is waiting and stops the queue. It must be called once.
func (q *Queue[T]) Close() {
	q.mu.Lock()
	q.closed = true
	close(q.wake)
	q.mu.Unlock()
	<-q.stopped
}

func (q *Queue[T]) run() {
	defer close(q.stopped)
	for range q.wake {
		// The first writer hands its processor straight to this goroutine. Yielding lets the others that
		// are ready join the group, and costs nothing when there are none.
		runtime.Gosched()
		q.mu.Lock()
		waiting := q.waiting
		q.waiting = nil
		q.mu.Unlock()
		for writes := range slices.Chunk(waiting, maxSize) {
			if writes = slices.DeleteFunc(writes, (*Write[T]).Abandoned); len(writes) > 0 {
				q.commit(writes)
			}
			for _, w := range writes {
				close(w.done)
			}
		}
	}
}
