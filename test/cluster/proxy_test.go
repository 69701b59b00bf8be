//go:build unix

package cluster

import (
	"bytes"
	"net"
	"sync/atomic"
	"testing"
)

// cutMarker is in the model's replies, and so in the commits that record them.
const cutMarker = "cut-here"

// proxy stands before Postgres. It can let a commit through, and drop the connection in place of the answer.
type proxy struct {
	address string
	// cuts is the number of marked commits whose answers are still to be lost.
	cuts, lost atomic.Int64
}

func newProxy(t testing.TB, server string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &proxy{address: listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.relay(client, server)
		}
	}()
	return p
}

func (p *proxy) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var doomed atomic.Bool
	go each(client, server, func(request []byte) bool {
		if bytes.Contains(request, []byte(cutMarker)) && !doomed.Load() && p.cuts.Add(-1) >= 0 {
			doomed.Store(true)
		}
		_, err := server.Write(request)
		return err == nil
	})
	var swallowed []byte
	each(server, client, func(answer []byte) bool {
		if !doomed.Load() {
			_, err := client.Write(answer)
			return err == nil
		}
		swallowed = append(swallowed, answer...)
		committed := bytes.HasSuffix(swallowed, []byte("Z\x00\x00\x00\x05I")) // ready, in no transaction
		if committed {
			p.lost.Add(1)
		}
		return !committed
	})
}

// each gives f what comes from a connection until either fails, and then closes the other.
func each(from, other net.Conn, f func([]byte) bool) {
	defer other.Close()
	for buf := make([]byte, 1<<16); ; {
		if n, err := from.Read(buf); err != nil || !f(buf[:n]) {
			return
		}
	}
}
