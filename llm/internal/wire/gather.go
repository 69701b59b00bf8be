package wire

import (
	"bytes"
	"io"
	"net"
)

// gatherConn hands a plain HTTP request to the kernel in one call. Without it net/http writes the headers by
// themselves, and copies the body through a new 32 KB buffer. TLS passes through untouched.
type gatherConn struct {
	net.Conn
	// headers wait for their body, which each of our requests has.
	headers []byte
}

func (c *gatherConn) Write(p []byte) (int, error) {
	if err := c.sendHeaders(); err != nil {
		return 0, err
	}
	if bytes.HasPrefix(p, []byte("POST ")) && bytes.HasSuffix(p, []byte("\r\n\r\n")) {
		c.headers = append(c.headers, p...)
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *gatherConn) sendHeaders() (err error) {
	if len(c.headers) > 0 {
		_, err = c.Conn.Write(c.headers)
		c.headers = c.headers[:0]
	}
	return err
}

func (c *gatherConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if b, ok := limited.R.(*bodyReader); ok && b.next == 0 && limited.N == b.size {
			limited.N = 0
			return c.send(b)
		}
	}
	if err := c.sendHeaders(); err != nil {
		return 0, err
	}
	return io.Copy(c.Conn, r)
}

func (c *gatherConn) send(b *bodyReader) (int64, error) {
	pieces := append(make(net.Buffers, 0, 1+b.pieces()), c.headers)
	for ; b.next < b.pieces(); b.next++ {
		pieces = append(pieces, b.piece(b.next))
	}
	n, err := pieces.WriteTo(c.Conn)
	n, c.headers = max(0, n-int64(len(c.headers))), c.headers[:0]
	return n, err
}
