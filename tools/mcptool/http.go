package mcptool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/estribo-go/estribo/tools/internal/httpcall"
	"github.com/estribo-go/estribo/tools/internal/oauth"
)

// site is a server that is reached over HTTP.
type site struct {
	url       *url.URL
	header    http.Header
	hidden    []string
	tokens    *oauth.Source
	lastToken atomic.Value // of string
}

func (c *client) setURL(s *Server) error {
	u, err := url.Parse(s.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("url: it must start with http:// or https:// and a host")
	}
	web := &site{url: u, header: http.Header{"User-Agent": {"estribo"}}}
	if password, _ := u.User.Password(); u.User != nil {
		(&http.Request{Header: web.header}).SetBasicAuth(u.User.Username(), password)
	}
	for name, value := range s.Headers {
		web.header.Set(name, value)
	}
	c.label, c.destination, c.endpoint = u.Scheme+"://"+u.Host, publicURL(*u), web
	switch a := s.Auth; {
	case a.TokenURL+a.ClientID+a.ClientSecret == "" && len(a.Scopes) == 0:
		if a.Bearer != "" {
			web.header.Set("Authorization", "Bearer "+a.Bearer)
		}
	case a.Bearer != "" || a.TokenURL == "" || a.ClientID == "" || a.ClientSecret == "":
		return errors.New("auth: give either bearer, or all of token_url, client_id and client_secret")
	default:
		web.tokens = oauth.New(a.TokenURL, a.ClientID, a.ClientSecret, a.Scopes, c.label+u.EscapedPath())
	}
	for name, values := range web.header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values[0]) {
			return fmt.Errorf("headers: %q has a character that a header cannot hold, such as a line break", name)
		}
	}
	web.hidden = append(httpcall.Credentials(s.URL, web.header), s.Auth.ClientSecret)
	return nil
}

// publicURL leaves out credentials, so that a new one is not taken for a new destination.
func publicURL(u url.URL) string {
	query, hidden := u.Query(), httpcall.Credentials(u.String(), nil)
	for name := range query {
		if slices.Contains(hidden, query.Get(name)) {
			query.Del(name)
		}
	}
	u.User, u.RawQuery = nil, query.Encode()
	return u.String()
}

func (s *site) secrets() []string {
	token, _ := s.lastToken.Load().(string)
	return append(slices.Clip(s.hidden), token)
}

// requests is the HTTP side of one session.
type requests struct {
	*site
	transport *http.Transport
	life      context.Context
	cancel    context.CancelFunc
	status    atomic.Int32 // of the last POST
}

func (s *site) open() (link, error) {
	life, cancel := context.WithCancel(context.Background())
	return &requests{site: s, life: life, cancel: cancel, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second, MaxIdleConnsPerHost: 64,
		// Below any common server's keep-alive time: one that hangs up as a write goes out makes a doubt.
		IdleConnTimeout: time.Second,
	}}, nil
}

// Connect gives the SDK no OAuth handler, with which it would repeat a request after a 401, and only the
// URL's origin, since it quotes the URL in errors.
func (r *requests) Connect(ctx context.Context) (mcp.Connection, error) {
	client := &http.Client{Transport: r, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return (&mcp.StreamableClientTransport{Endpoint: r.url.Scheme + "://" + r.url.Host, HTTPClient: client, MaxEventSize: maxMessage}).Connect(ctx)
}

func (r *requests) stop() {
	r.cancel()
	r.transport.CloseIdleConnections()
}

func (r *requests) explain(err error) error {
	switch status := r.status.Load(); {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%w; check auth and headers", err)
	case status/100 == 3:
		return fmt.Errorf("%w; a redirect is not followed, so give the url that it leads to", err)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return fmt.Errorf("%w; check that the url is that of a streamable HTTP endpoint, often /mcp", err)
	}
	return err
}

func (r *requests) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	unhook := context.AfterFunc(r.life, cancel)
	done := func() { unhook(); cancel() }
	// A server may hold back the headers of its stream of events until it has one, and the SDK waits for them.
	patience := time.AfterFunc(5*time.Second, cancel)
	listens := req.Method == http.MethodGet && req.Header.Get("Last-Event-ID") == ""
	if !listens {
		patience.Stop()
	}
	t := tapOf(ctx)
	res, err := r.send(req.Clone(ctx), t)
	if listens && !patience.Stop() {
		if err == nil {
			res.Body.Close()
		}
		res, err = &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody}, nil
	}
	if err != nil {
		done()
		return nil, err
	}
	b := &body{source: res.Body, done: done, endless: listens, events: strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream")}
	res.Body = b
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bodies = append(t.bodies, b); t.seen.status == 0 {
		t.seen.status = res.StatusCode
	}
	return res, nil
}

func (r *requests) send(req *http.Request, t *tap) (res *http.Response, err error) {
	// Without GetBody, net/http cannot send a request again when a connection drops.
	req.URL, req.GetBody = r.url, nil
	for name, values := range r.header {
		if name == "Host" {
			req.Host = values[0]
		} else if req.Header.Get(name) == "" {
			req.Header[name] = values
		}
	}
	var token string
	if r.tokens != nil {
		if token, err = r.tokens.Token(req.Context()); err != nil {
			return nil, err
		}
		r.lastToken.Store(token)
		req.Header.Set("Authorization", "Bearer "+token)
	}
	res, err = r.transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { t.note(func(x *exchange) { x.sent = true }) },
	})))
	if err == nil && req.Method == http.MethodPost {
		r.status.Store(int32(res.StatusCode))
	}
	if err == nil && res.StatusCode == http.StatusUnauthorized && r.tokens != nil {
		r.tokens.Forget(token)
	}
	return res, err
}

// body bounds a response, and keeps what the SDK has read of it.
type body struct {
	source          io.ReadCloser
	done            func()
	events, endless bool

	mu   sync.Mutex
	data []byte
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if b.endless {
		return n, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.data)+n > maxMessage {
		return 0, errors.New("the answer is over the limit of 32 MB")
	}
	b.data = append(b.data, p[:n]...)
	return n, err
}

func (b *body) Close() error {
	defer b.done()
	return b.source.Close()
}

// reply finds the JSON-RPC response. A stream may have notifications and requests before it.
func (b *body) reply() gjson.Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.events {
		return asReply(b.data)
	}
	var event []byte
	for line := range bytes.Lines(b.data) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			event = append(event, data...)
		} else if len(bytes.TrimSpace(line)) == 0 {
			if reply := asReply(event); reply.Exists() {
				return reply
			}
			event = nil
		}
	}
	return asReply(event)
}
