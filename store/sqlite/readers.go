package sqlite

import (
	"context"
	"errors"
	"sync"

	"github.com/ncruces/go-sqlite3"

	"github.com/estribo-go/estribo/store/internal/group"
)

const maxReaders = 4

// readers are connections that only read. They open on demand, and the writer never blocks them.
type readers struct {
	open   func() (*conn, error)
	slots  chan struct{}
	closed chan struct{}

	mu   sync.Mutex
	idle []*conn
}

func newReaders(open func() (*conn, error)) *readers {
	return &readers{open: open, slots: make(chan struct{}, maxReaders), closed: make(chan struct{})}
}

func (b *backend) openReader() (*conn, error) {
	// A file that this process cannot write has no room for the locks beside it either. Without a log it
	// is complete, and is read as it stands.
	writable, query := b.writable.Load(), ""
	if !writable && !b.file.hasLog() {
		query = "immutable=1"
	}
	c, err := connect(b.file.uri(query), sqlite3.OPEN_READONLY, b.closing.Load)
	if err != nil {
		return nil, err
	}
	c.disposable = !writable
	return c, nil
}

// use gives do one consistent view of the store.
func (r *readers) use(ctx context.Context, do func(*conn) error) error {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-r.closed:
		return group.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	c, err := r.take()
	if err != nil {
		return err
	}
	defer r.put(c)
	defer c.db.SetInterrupt(c.db.SetInterrupt(ctx))
	if err = c.transact("BEGIN", do); err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (r *readers) take() (*conn, error) {
	r.mu.Lock()
	if last := len(r.idle) - 1; last >= 0 {
		defer r.mu.Unlock()
		c := r.idle[last]
		r.idle = r.idle[:last]
		return c, nil
	}
	r.mu.Unlock()
	return r.open()
}

func (r *readers) put(c *conn) {
	if c.disposable {
		_ = c.close() // it wrote nothing
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, c)
}

// close waits for the reads under way, and keeps every slot so that no other can begin.
func (r *readers) close() (err error) {
	close(r.closed)
	for range maxReaders {
		r.slots <- struct{}{}
	}
	for _, c := range r.idle {
		err = errors.Join(err, c.close())
	}
	return err
}
