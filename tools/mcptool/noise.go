package mcptool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Programs print what they should not to standard output. Without a line end, that joins a message.

// doubtTime is how long a response behind noise waits. It may be a copy in a log, which the real one then follows.
const doubtTime = 200 * time.Millisecond

// received is a message, and its text.
type received struct {
	jsonrpc.Message
	text []byte
}

// next returns the program's next message, or false at the end of its output. All else goes to the log.
func (p *process) next() (received, bool) {
	for {
		if line := p.rest; len(line) > 0 {
			if m, ok := p.sift(line); ok {
				return m, true
			}
			continue
		}
		var due <-chan time.Time
		if len(p.doubted) > 0 {
			due = time.After(time.Until(p.doubted[0].until))
		}
		select {
		case line, open := <-p.lines:
			if open {
				p.rest = line
				continue
			} else if len(p.doubted) == 0 {
				return received{}, false
			}
		case <-due:
		}
		m := p.doubted[0].received
		if p.doubted = p.doubted[1:]; p.awaits(m) {
			return m, true
		}
	}
}

type doubted struct {
	received
	until time.Time
}

// sift takes the first message of a line, and leaves what follows it in p.rest.
func (p *process) sift(line []byte) (_ received, ready bool) {
	var first json.RawMessage
	if decoder := json.NewDecoder(bytes.NewReader(line)); decoder.Decode(&first) == nil {
		if message, err := jsonrpc.DecodeMessage(first); err == nil {
			p.rest = bytes.TrimSpace(line[decoder.InputOffset():])
			return received{message, first}, true
		}
	}
	p.rest = nil
	end := bytes.LastIndexByte(line, '}') + 1
	text := lastObject(line[:end])
	message, _ := jsonrpc.DecodeMessage(text)
	m := received{message, text}
	// Any other request may be one of ours, in a log.
	if request, ok := message.(*jsonrpc.Request); ok {
		ready = request.Method == "elicitation/create" || strings.HasPrefix(request.Method, "notifications/tools/")
	}
	if p.awaits(m) {
		p.doubted = append(p.doubted, doubted{m, time.Now().Add(doubtTime)})
		line = line[:end-len(text)]
	}
	fmt.Fprintf(&p.log, "%.300s\n", line)
	return m, ready
}

func (p *process) awaits(m received) (awaited bool) {
	if response, ok := m.Message.(*jsonrpc.Response); ok {
		_, awaited = p.waiting.Load(response.ID)
	}
	return awaited
}

// lastObject returns the JSON object in which a line ends, if it does. It reads backwards, since the noise may
// have any braces and quotes.
func lastObject(line []byte) []byte {
	depth, quoted := 0, false
	for i := len(line) - 1; i >= 0; i-- {
		switch c := line[i]; {
		case c == '"' && (i-len(bytes.TrimRight(line[:i], `\`)))%2 == 0:
			quoted = !quoted
		case c == '}' && !quoted:
			depth++
		case c == '{' && !quoted:
			if depth--; depth == 0 {
				return line[i:]
			}
		}
	}
	return nil
}
