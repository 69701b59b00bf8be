package sqlite

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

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
	writable, query := b.writable.Load(), "mode=ro"
	switch {
	case writable:
	case b.file.hasLog():
		vfs.Register(readOnlyVFSName, readOnlyVFS{vfs.Find("os").(vfs.VFSFilename)})
		query += "&vfs=" + readOnlyVFSName
	default:
		// There may be no room for locks beside the file. Without a log it is complete as it stands.
		query += "&immutable=1"
	}
	c, err := connect(b.file.uri(query), b.closing.Load)
	if err != nil {
		return nil, err
	}
	c.disposable = !writable
	if err := c.db.CreateFunction("position", 2, sqlite3.DETERMINISTIC|sqlite3.DIRECTONLY, position); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// position is SQLite's instr, on bytes and several times as fast.
func position(ctx sqlite3.Context, arg ...sqlite3.Value) {
	ctx.ResultInt(bytes.Index(arg[0].RawBlob(), arg[1].RawBlob()) + 1)
}

// readOnlyVFS opens the log for reading. The driver asks to write it even on a read-only connection.
type readOnlyVFS struct{ vfs.VFSFilename }

const readOnlyVFSName = "estribo-read-only"

func (v readOnlyVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&vfs.OPEN_WAL != 0 {
		flags = flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) | vfs.OPEN_READONLY
	}
	return v.VFSFilename.OpenFilename(name, flags)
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
