package mcptool

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/tidwall/gjson"
)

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
