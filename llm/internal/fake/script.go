package fake

import (
	"cmp"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Response is one scripted response. Its zero values are status 200, and a content type that fits the body.
type Response struct {
	Status int
	Header http.Header
	Body   string
	// Reader, if set, wraps the body, to split or break it.
	Reader func(io.Reader) io.Reader
}

// Script is a transport that answers in memory with its responses in order, and then repeats the last.
type Script struct {
	Responses []Response

	mu   sync.Mutex
	sent []Sent
}

// Sent is a request that a [Script] got.
type Sent struct {
	URL    string
	Header http.Header
	Body   gjson.Result
}

// Sent returns the requests so far.
func (s *Script) Sent() []Sent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent
}

// RoundTrip implements [http.RoundTripper].
func (s *Script) RoundTrip(req *http.Request) (*http.Response, error) {
	defer req.Body.Close()
	sent, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.Responses[min(len(s.sent), len(s.Responses)-1)]
	s.sent = append(s.sent, Sent{req.URL.String(), req.Header, gjson.ParseBytes(sent)})
	if r.Header == nil && strings.HasPrefix(r.Body, "{") {
		r.Header = http.Header{"Content-Type": {"application/json"}}
	} else if r.Header == nil {
		r.Header = http.Header{"Content-Type": {"text/event-stream"}}
	}
	var body io.Reader = strings.NewReader(r.Body)
	if r.Reader != nil {
		body = r.Reader(body)
	}
	return &http.Response{StatusCode: cmp.Or(r.Status, http.StatusOK), Header: r.Header, Body: io.NopCloser(body), ContentLength: -1}, nil
}
