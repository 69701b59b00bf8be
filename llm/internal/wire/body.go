package wire

import (
	"bytes"
	"encoding/base64"
	"io"

	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// encoding is JSON text that refers to its long values and does not hold them. The run's journal has those already,
// and a copy would double the memory of every run that waits for its model. It only grows.
type encoding struct {
	text   []byte
	values []value
	// valueBytes is the size of the values once they are encoded, and escapedBytes that of the texts that are not plain.
	valueBytes, escapedBytes int
}

// value is the inside of a JSON string that belongs before text[at]: valid text to escape, or data for base64.
type value struct {
	at    int
	text  string
	data  []byte
	plain bool // the text needs no escape
}

const (
	// longValue is the length from which a reference takes less memory than a copy, with room to spare.
	longValue = 128
	// mostEscaped bounds what each step escapes again, which costs as much as sending it. The rest is kept escaped.
	mostEscaped = 24 << 10
)

func (e *encoding) addText(text string) {
	text = jsonx.ValidText(text)
	size := jsonx.EscapedLen(text)
	plain := size == len(text)
	if len(text) < longValue || !plain && e.escapedBytes+size > mostEscaped {
		e.text = jsonx.AppendString(e.text, text)
		return
	}
	if e.values = append(e.values, value{at: len(e.text) + 1, text: text, plain: plain}); !plain {
		e.escapedBytes += size
	}
	e.text, e.valueBytes = append(e.text, `""`...), e.valueBytes+size
}

func (e *encoding) addBase64(data []byte) {
	e.values = append(e.values, value{at: len(e.text), data: data})
	e.valueBytes += base64.StdEncoding.EncodedLen(len(data))
}

// body is a request's text, in pieces that nothing writes to any more. The transport may still be
// reading them when the next step is encoded.
type body struct {
	head     []byte
	messages encoding
	tail     []byte
}

func (b *body) size() int64 {
	return int64(len(b.head) + len(b.messages.text) + b.messages.valueBytes + len(b.tail))
}

func (b *body) open() (io.ReadCloser, error) {
	return &bodyReader{rest: b.messages, tail: b.tail, ready: b.head}, nil
}

func (b *body) bytes() []byte {
	reader, _ := b.open()
	text, _ := io.ReadAll(reader) // neither can fail
	return text
}

func (b *body) equal(other *body) bool { return bytes.Equal(b.bytes(), other.bytes()) }

// bodyReader encodes a body's values as the transport asks for them.
type bodyReader struct {
	rest encoding
	tail []byte
	// done is how much of rest.text has been made ready.
	done int
	// ready is read first, and then what is left of current.
	ready   []byte
	current value
	buffer  []byte
}

// piece is how much of a value is encoded at once. Base64 needs a multiple of three.
const piece = 3 << 10

func (r *bodyReader) Read(p []byte) (n int, err error) {
	for n < len(p) {
		switch v := &r.current; {
		case len(r.ready) > 0:
			copied := copy(p[n:], r.ready)
			n, r.ready = n+copied, r.ready[copied:]
		case v.text != "" && v.plain:
			copied := copy(p[n:], v.text)
			n, v.text = n+copied, v.text[copied:]
		case v.text != "":
			size := min(len(v.text), piece)
			r.buffer = jsonx.AppendEscaped(r.buffer[:0], v.text[:size])
			r.ready, v.text = r.buffer, v.text[size:]
		case len(v.data) > 0:
			size := min(len(v.data), piece)
			r.buffer = base64.StdEncoding.AppendEncode(r.buffer[:0], v.data[:size])
			r.ready, v.data = r.buffer, v.data[size:]
		case len(r.rest.values) > 0:
			*v, r.rest.values = r.rest.values[0], r.rest.values[1:]
			r.ready, r.done = r.rest.text[r.done:v.at], v.at
		case r.done < len(r.rest.text):
			r.ready, r.done = r.rest.text[r.done:], len(r.rest.text)
		case len(r.tail) > 0:
			r.ready, r.tail = r.tail, nil
		default:
			r.ready, r.buffer = nil, nil // the request outlives its sending by the whole reply
			return n, io.EOF
		}
	}
	return n, nil
}

func (*bodyReader) Close() error { return nil }
