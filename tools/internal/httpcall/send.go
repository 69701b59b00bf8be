package httpcall

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/tracecontext"
)

// writeIdle is how long a write's connection is kept. A server that closes an idle connection just as a
// write goes out makes a doubt, so this is below the keep-alive time of any common server.
const writeIdle = time.Second

const maxRedirects = 5

func (c *Client) setUp() {
	reads, writes := http.Client{Transport: transport(90 * time.Second)}, http.Client{Transport: OnceTransport()}
	if c.HTTP != nil {
		reads, writes = *c.HTTP, *c.HTTP
	}
	reads.CheckRedirect = stayOnHost
	writes.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c.reads, c.writes = &reads, &writes
}

// OnceTransport returns a pool of connections for requests that must not be sent twice.
func OnceTransport() *http.Transport { return transport(writeIdle) }

func transport(idle time.Duration) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 256, IdleConnTimeout: idle, TLSHandshakeTimeout: 10 * time.Second,
	}
}

// stayOnHost keeps the request's headers, and the tool's reach, to the server that the definition names.
func stayOnHost(next *http.Request, via []*http.Request) error {
	from, to := via[0].URL, next.URL
	if len(via) > maxRedirects || !strings.EqualFold(to.Host, from.Host) || to.Scheme != from.Scheme && to.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	return nil
}

// Escape leaves only the characters that mean nothing anywhere in a URL.
func Escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// Climbs reports whether an escaped segment of a path holds . or .., also for a server that decodes a slash before
// it resolves dots.
func Climbs(segment string) bool {
	decoded := "/" + strings.NewReplacer("%2F", "/", "%5C", "/", "%3B", "/").Replace(segment) + "/"
	return strings.Contains(decoded, "/./") || strings.Contains(decoded, "/../")
}

func (c *Client) send(ctx context.Context, req Request, hide *scrubber) (*http.Response, error) {
	c.once.Do(c.setUp)
	var asked, connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { asked.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	out, err := build(ctx, req)
	if err != nil {
		return nil, estribo.NotDone(fmt.Errorf("%w: %w", estribo.Feedback("the request could not be built, so nothing was sent"), err))
	}
	client := c.reads
	if req.Write {
		client = c.writes
		sendOnce(out)
	}
	res, err := client.Do(out)
	if err != nil {
		// Another kind of transport may send without a trace, so its silence proves nothing.
		traced := c.HTTP == nil || asked.Load()
		return nil, transportError(err, out.URL, connected.Load() || !traced, hide)
	}
	return res, nil
}

func build(ctx context.Context, req Request) (*http.Request, error) {
	out, err := http.NewRequestWithContext(ctx, req.Method, req.URL, bytes.NewReader(req.Body))
	if err != nil {
		return nil, errors.New("its method or URL is not valid") // err quotes the URL
	}
	for name, values := range req.Header {
		for _, value := range values {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return nil, fmt.Errorf("the header %q has a character that a header cannot hold", name)
			}
			out.Header.Add(name, value)
		}
	}
	out.Host = cmp.Or(out.Header.Get("Host"), out.Host)
	if out.Header.Get("User-Agent") == "" {
		out.Header.Set("User-Agent", "estribo")
	}
	tracecontext.From(ctx).SetHeader(out.Header)
	out.Header.Del("Accept-Encoding") // the transport asks for what it can decode
	return out, nil
}

// sendOnce gives a request a body that cannot be read again. Without one, net/http silently resends any
// GET, and any request with an Idempotency-Key, when a reused connection drops.
func sendOnce(req *http.Request) {
	req.GetBody = nil
	if req.ContentLength > 0 {
		return
	}
	req.Body = io.NopCloser(strings.NewReader(""))
	if req.Method == http.MethodPost || req.Method == http.MethodPut || req.Method == http.MethodPatch {
		// Such a body would go out chunked, which some servers refuse. In lower case, net/http lets the
		// header through.
		req.TransferEncoding = []string{"identity"}
		req.Header["content-length"] = []string{"0"}
	}
}
