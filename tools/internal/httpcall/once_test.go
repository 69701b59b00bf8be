package httpcall

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
)

// dropper commits each request to /drop, and closes the connection after the first.
func dropper(t *testing.T, version int, commits *atomic.Int32) *httptest.Server {
	type connKey struct{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.ProtoMajor != version || len(r.TransferEncoding) > 0 || version == 1 && r.Method[0] == 'P' && len(r.Header["Content-Length"]) != 1 {
			t.Errorf("%s over %s came with %v and %v", r.Method, r.Proto, r.TransferEncoding, r.Header)
		}
		if r.URL.Path == "/drop" && commits.Add(1) == 1 {
			r.Context().Value(connKey{}).(net.Conn).Close()
		}
	}))
	server.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) }
	server.EnableHTTP2 = version == 2
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func TestAWriteOverAReusedConnectionThatDropsArrivesOnce(t *testing.T) {
	for _, version := range []int{1, 2} {
		for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"} {
			for _, body := range []string{"", `{"a":1}`} {
				t.Run(fmt.Sprintf("HTTP%d %s %s", version, method, body), func(t *testing.T) {
					if commits, err := dropAfterCommit(t, version, Request{Method: method, Body: []byte(body), Write: true}); commits != 1 || err == nil || isNotDone(err) {
						t.Errorf("it arrived %d times, and the error is %v", commits, err)
					}
				})
			}
		}
	}
	if commits, _ := dropAfterCommit(t, 1, Request{Method: "POST"}); commits != 2 {
		t.Errorf("the same request as a read arrived %d times, so this test no longer provokes a resend", commits)
	}
}

func dropAfterCommit(t *testing.T, version int, req Request) (int32, error) {
	var commits atomic.Int32
	server := dropper(t, version, &commits)
	client := Client{HTTP: server.Client()}
	var reused atomic.Bool
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { reused.CompareAndSwap(false, c.Reused) }})
	req.Header = http.Header{KeyHeader: {"k"}}
	// On a busy machine the transport may not keep the first connection.
	for range 20 {
		if _, err := client.Do(t.Context(), Request{Method: "GET", URL: server.URL}); err != nil {
			t.Fatal(err)
		}
		commits.Store(0)
		req.URL = server.URL + "/drop"
		if _, err := client.Do(ctx, req); reused.Load() {
			return commits.Load(), err
		}
	}
	t.Fatal("no connection was reused")
	return 0, nil
}

// HTTP/2 has resends of its own, on a stream that the server resets.
func TestAWriteWhoseStreamIsResetArrivesOnce(t *testing.T) {
	for _, code := range []http2.ErrCode{http2.ErrCodeProtocol, http2.ErrCodeRefusedStream, http2.ErrCodeInternal} {
		for _, method := range []string{"GET", "POST", "DELETE"} {
			var arrivals atomic.Int32
			server := httptest.NewUnstartedServer(nil)
			server.EnableHTTP2 = true
			server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
				_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
				framer := http2.NewFramer(conn, conn)
				for err := framer.WriteSettings(); err == nil && arrivals.Load() < 2; {
					var frame http2.Frame
					if frame, err = framer.ReadFrame(); err == nil && frame.Header().Type == http2.FrameHeaders {
						arrivals.Add(1)
						err = framer.WriteRSTStream(frame.Header().StreamID, code)
					}
				}
			}}
			server.StartTLS()
			_, err := (&Client{HTTP: server.Client()}).Do(t.Context(), Request{Method: method, URL: server.URL, Write: true})
			if arrivals.Load() != 1 || err == nil || isNotDone(err) {
				t.Errorf("%s after %v: it arrived %d times, and the error is %v", method, code, arrivals.Load(), err)
			}
			server.CloseClientConnections()
			server.Close()
		}
	}
}
