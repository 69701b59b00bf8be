package wire

import (
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"
)

type sendFunc func(*http.Request) (*http.Response, error)

// sender returns the function that sends a request. It follows no redirect, which would take the key and
// the conversation to an address that nobody configured.
func sender(custom *http.Client) sendFunc {
	if custom != nil {
		client := *custom
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		return func(req *http.Request) (*http.Response, error) {
			req.Header = req.Header.Clone() // a cookie jar writes to it
			return client.Do(req)
		}
	}
	dialer := &net.Dialer{Timeout: 4 * time.Second}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dialer.DialContext,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true, // a compressed stream arrives in bursts
		MaxIdleConnsPerHost: 4096,
		// Every waiting run has a connection. Large writes bypass these buffers, and events are small.
		WriteBufferSize:     1 << 10,
		ReadBufferSize:      2 << 10,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
	}
	return staggered(transport.RoundTrip, time.Second)
}

// connectingAtOnce is how many requests may be looking for a connection.
const connectingAtOnce = 8

// staggered keeps a burst of requests from dialling a connection each, when one of HTTP/2 takes a hundred or more.
// No request waits for its turn longer than patience, so a host that is slow to answer holds up no queue.
func staggered(send sendFunc, patience time.Duration) sendFunc {
	connecting := make(chan struct{}, connectingAtOnce)
	return func(req *http.Request) (*http.Response, error) {
		select {
		case connecting <- struct{}{}:
		case <-time.After(patience):
			return send(req)
		case <-req.Context().Done():
			return nil, req.Context().Err()
		}
		var once sync.Once
		connected := func(httptrace.GotConnInfo) { once.Do(func() { <-connecting }) }
		defer connected(httptrace.GotConnInfo{})
		return send(req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{GotConn: connected})))
	}
}
