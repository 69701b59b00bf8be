package mcptool

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/net/http/httpguts"

	"github.com/estribo-go/estribo/internal/sys/httpurl"
	"github.com/estribo-go/estribo/tools/internal/destination"
	"github.com/estribo-go/estribo/tools/internal/httpcall"
)

// site is a server that is reached over HTTP.
type site struct {
	url       *url.URL
	header    http.Header
	hidden    []string
	tokens    *httpcall.Tokens
	lastToken atomic.Value // of string
}

func (c *client) setURL(s *Server) error {
	u, ok := httpurl.Parse(s.URL)
	if !ok {
		return errors.New("url: it must start with http:// or https:// and a host")
	}
	web := &site{url: u, header: http.Header{"User-Agent": {"estribo"}}}
	if password, _ := u.User.Password(); u.User != nil {
		(&http.Request{Header: web.header}).SetBasicAuth(u.User.Username(), password)
	}
	for name, value := range s.Headers {
		web.header.Set(name, value)
	}
	c.label, c.formerDestination, c.endpoint = u.Scheme+"://"+u.Host, publicURL(*u), web
	if s.Auth.isClient() {
		var err error
		if web.tokens, err = web.newTokens(s.Auth); err != nil {
			return err
		}
	} else if s.Auth.Token != "" {
		web.header.Set("Authorization", "Bearer "+s.Auth.Token)
	}
	for name, values := range web.header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values[0]) {
			return fmt.Errorf("headers: %q has a character that a header cannot hold, such as a line break", name)
		}
	}
	web.hidden = append(httpcall.Credentials(s.URL, web.header), s.Auth.ClientSecret)
	web.hidden = append(web.hidden, s.Secrets...)
	c.destination = httpcall.ScrubResult(c.formerDestination, s.Secrets) + destination.Headers(web.header, web.hidden)
	if source := cmp.Or(s.Auth.TokenURL, s.Auth.Issuer); source != "" {
		c.destination += " " + destination.Public(source, nil)
	}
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

func (s *site) addHeaders(req *http.Request) {
	for name, values := range s.header {
		if name == "Host" {
			req.Host = values[0]
		} else if req.Header.Get(name) == "" {
			req.Header[name] = values
		}
	}
}

// requests is the HTTP side of one session.
type requests struct {
	*site
	transport *http.Transport
	life      context.Context
	cancel    context.CancelFunc
	status    atomic.Int32 // of the last POST
	listened  atomic.Bool
	posts     atomic.Int64
}

func (s *site) open() (link, error) {
	life, cancel := context.WithCancel(context.Background())
	return &requests{site: s, life: life, cancel: cancel, transport: httpcall.OnceTransport()}, nil
}

// Connect gives the SDK no OAuth handler, with which it would repeat a request after a 401, and only the
// URL's origin, since it quotes the URL in errors.
func (r *requests) Connect(ctx context.Context) (mcp.Connection, error) {
	client := &http.Client{Transport: r, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return (&mcp.StreamableClientTransport{
		Endpoint: r.origin(), HTTPClient: client, MaxEventSize: maxMessage,
		// These are GETs. Each time that a proxy ends an idle stream counts as one, and the last ends the session.
		MaxRetries: 50,
	}).Connect(ctx)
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

// RoundTrip keeps one call's failure to that call. At most HTTP errors the SDK would end the whole session,
// and so leave every other write that is in flight in doubt.
func (r *requests) RoundTrip(req *http.Request) (*http.Response, error) {
	t, ours := req.Context().Value(tapKey{}).(*tap)
	switch {
	case !ours && req.Method == http.MethodGet:
		return r.listen(req)
	case !ours:
		return r.exchange(req, nil)
	}
	res, err := r.exchange(req, t)
	if err == nil && (res.StatusCode == http.StatusAccepted || res.StatusCode == http.StatusOK && isStream(res)) {
		return res, nil
	}
	if err == nil {
		defer res.Body.Close()
	}
	if req.Method == http.MethodGet {
		// A stream that cannot be resumed ends as an empty one does: with no answer.
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	} else if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(res.Body)
	switch reply := asReply(data); {
	case res.StatusCode >= http.StatusMultipleChoices:
		t.note(func(x *exchange) { x.refusal = string(data) })
		return nil, fmt.Errorf("status %d %s", res.StatusCode, reply.Get("error.message").Str)
	case err != nil:
		return nil, err
	case !reply.Exists():
		return nil, errors.New("the answer is not a JSON-RPC response")
	}
	return &http.Response{StatusCode: res.StatusCode, Header: res.Header, Body: io.NopCloser(bytes.NewReader(data))}, nil
}

func isStream(res *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(res.Header.Get("Content-Type")), "text/event-stream")
}

// listen opens the stream on which a legacy server may ask its questions. The SDK waits for it while
// connecting, and some servers hold back its headers until they have an event, so it is then done without.
func (r *requests) listen(req *http.Request) (*http.Response, error) {
	if r.listened.Swap(true) {
		return r.exchange(req, nil)
	}
	ctx, cancel := context.WithCancel(req.Context())
	patience := time.AfterFunc(5*time.Second, cancel)
	res, err := r.exchange(req.WithContext(ctx), nil)
	if patience.Stop() && err == nil && res.StatusCode == http.StatusOK {
		return res, nil
	} else if err == nil {
		res.Body.Close()
	}
	return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody}, nil
}

// exchange sends a request that ends with the session at the latest. The tap, if any, gets its response.
func (r *requests) exchange(req *http.Request, t *tap) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	unhook := context.AfterFunc(r.life, cancel)
	done := func() { unhook(); cancel() }
	res, err := r.send(req.Clone(ctx), tapOf(ctx))
	if err != nil {
		done()
		return nil, err
	}
	b := &body{source: res.Body, done: done, endless: t == nil && req.Method == http.MethodGet, events: isStream(res)}
	if res.Body = b; t != nil {
		t.note(func(x *exchange) { t.bodies, x.status = append(t.bodies, b), cmp.Or(x.status, res.StatusCode) })
	}
	return res, nil
}

func (r *requests) send(req *http.Request, t *tap) (res *http.Response, err error) {
	// Without GetBody, net/http cannot send a request again when a connection drops.
	req.URL, req.GetBody = r.url, nil
	r.addHeaders(req)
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
