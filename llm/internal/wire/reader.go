package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// maxStream bounds a stream with its framing, so that one of empty events ends too.
const maxStream = 8 * maxReply

// reader reads a response as one JSON value or as server-sent events.
type reader struct {
	source  *bufio.Reader
	total   int
	failure *failure

	text    []byte // of the line being read
	afterCR bool
	data    []byte // of the event being read
	isError bool   // it is named error
}

func isStream(contentType string) bool { return strings.Contains(contentType, "text/event-stream") }

// read decodes a successful response into draft.
func read(source io.Reader, contentType string, decoder Decoder, draft *Draft) *failure {
	r := &reader{source: bufio.NewReaderSize(source, 512)} // the transport has the large buffer
	var closed bool
	// Gateways mislabel both ways, and the first byte of JSON or of an event cannot be mistaken.
	switch first := r.first(); {
	case first == '{' || first == '[':
		closed = r.whole(decoder, draft)
	case isStream(contentType) || first == 0 || strings.IndexByte("dei:", first) >= 0 && !strings.Contains(contentType, "html"):
		closed = r.events(decoder, draft)
	default:
		f := unreadable("the reply is neither JSON nor an event stream, but " + Or(contentType, "of no stated type"))
		f.advice = "check that the base URL is the API's and includes the version"
		return f
	}
	if r.failure != nil && !closed && draft.failure == nil {
		return r.failure
	}
	if draft.failure == nil && !decoder.End(closed) && draft.failure == nil {
		return broken("the reply was cut off before its end")
	}
	return draft.failure
}

// next returns the next byte. There is none at the end, or after a failure.
func (r *reader) next() (byte, bool) {
	if r.failure != nil {
		return 0, false
	}
	c, err := r.source.ReadByte()
	if r.total++; r.total > maxStream {
		r.failure = tooLarge()
	} else if err != nil && !errors.Is(err, io.EOF) {
		r.failure = cutOff(err)
	}
	return c, err == nil && r.failure == nil
}

func cutOff(err error) *failure { return broken("the reply was cut off: " + err.Error()) }

// first skips white space and a byte order mark, and returns the byte that is then next, or 0 at the end.
func (r *reader) first() byte {
	for c, ok := r.next(); ok; c, ok = r.next() {
		if strings.IndexByte(" \t\r\n\xef\xbb\xbf", c) < 0 {
			_ = r.source.UnreadByte() // it cannot fail after a read
			return c
		}
	}
	return 0
}

func (r *reader) whole(decoder Decoder, draft *Draft) bool {
	data, err := io.ReadAll(io.LimitReader(r.source, maxReply+1))
	if len(data) > maxReply {
		r.failure = tooLarge()
		return false
	} else if err != nil {
		r.failure = cutOff(err)
		return false
	}
	reply, ok := parse(data, draft)
	if !ok {
		return false
	}
	if problem := reply.Get("error"); IsProblem(problem) {
		draft.Fail(problem)
	} else if !decoder.Whole(reply) && draft.failure == nil {
		draft.failure = unreadable("the reply is not in this provider's format: " + reply.Raw)
		draft.failure.advice = "check that the provider matches the server at the base URL"
	}
	return true
}

func parse(data []byte, draft *Draft) (gjson.Result, bool) {
	switch text := string(data); {
	case jsonx.TooDeep(text):
		draft.failure = unreadable("the reply's JSON is nested deeper than the limit of 128")
	case !gjson.Valid(text):
		draft.Break("the reply was cut off or is not valid JSON")
	default:
		return gjson.Parse(text), true
	}
	return gjson.Result{}, false
}

// events decodes a stream, and reports whether it had a last event.
func (r *reader) events(decoder Decoder, draft *Draft) bool {
	for r.event() {
		data := bytes.TrimSpace(r.data)
		if string(data) == "[DONE]" {
			return true
		}
		if r.isError {
			draft.Fail(eventProblem(string(data)))
			return false
		}
		if len(data) == 0 {
			continue
		}
		event, ok := parse(data, draft)
		if last := ok && decoder.Event(event); last || draft.failure != nil {
			return last
		}
	}
	return false
}

func eventProblem(data string) gjson.Result {
	if !jsonx.IsObject(data) {
		return gjson.Result{Type: gjson.String, Str: Or(data, "the stream ended in an error")}
	}
	if inner := gjson.Get(data, "error"); IsProblem(inner) {
		return inner
	}
	return gjson.Parse(data)
}

// event reads the next event into r.data. The last one may lack its blank line.
func (r *reader) event() bool {
	r.data, r.isError = r.data[:0], false
	bare := false // Gemini ends a failed stream with its error as plain JSON
	for {
		line, ok := r.line()
		if !ok {
			return r.failure == nil && (len(r.data) > 0 || r.isError)
		}
		if len(line) == 0 && (len(r.data) > 0 || r.isError) {
			return true
		}
		if bare = bare || len(r.data) == 0 && bytes.HasPrefix(line, []byte("{")); bare {
			r.data, r.isError = append(r.data, line...), true
		} else if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			r.data = append(append(r.data, value...), '\n')
		} else if value, ok := bytes.CutPrefix(line, []byte("error:")); ok { // llama.cpp
			r.data, r.isError = append(r.data, value...), true
		} else if name, ok := bytes.CutPrefix(line, []byte("event:")); ok {
			r.isError = string(bytes.TrimSpace(name)) == "error"
		}
		if len(r.data) > maxReply {
			r.failure = tooLarge()
			return false
		}
	}
}

// line returns the next line, which may end in LF, CRLF or CR, and is valid until the next one is read.
func (r *reader) line() ([]byte, bool) {
	for r.text = r.text[:0]; len(r.text) <= maxReply; {
		c, ok := r.next()
		wasCR := r.afterCR
		switch r.afterCR = c == '\r'; {
		case !ok:
			return r.text, r.failure == nil && len(r.text) > 0
		case c == '\n' && wasCR:
		case c == '\n' || c == '\r':
			return r.text, true
		default:
			r.text = append(append(r.text, c), r.restOfLine()...)
		}
	}
	r.failure = tooLarge()
	return nil, false
}

// restOfLine consumes as much of the line as has been buffered, but not its end.
func (r *reader) restOfLine() []byte {
	rest, _ := r.source.Peek(r.source.Buffered())
	rest, _, _ = bytes.Cut(rest, []byte("\n"))
	rest, _, _ = bytes.Cut(rest, []byte("\r"))
	_, _ = r.source.Discard(len(rest)) // neither reads
	r.total += len(rest)
	return rest
}
