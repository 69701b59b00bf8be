package estribotest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/estribo-go/estribo/llm"
)

// Wire lets [Conformance] play a provider's server. Its functions must be safe for concurrent use.
//
// Reasoning that the provider wants back is a JSON string in a message's Native.Data: Write sends it as
// the provider sends a signature, and Read returns it from there.
type Wire struct {
	// Model returns a new adapter that sends its requests to baseURL with the given key.
	Model func(baseURL, key string) llm.Model
	// Read returns what the provider would understand from a request's body: its messages, tools, choice
	// and output schema. It returns an error for a request that the provider would refuse.
	Read func(body []byte) (*llm.Request, error)
	// Write sends a reply as the provider would. For [llm.StopUnknown] it makes up a stop reason.
	Write func(w http.ResponseWriter, reply *llm.Reply)
	// Refuse sends the provider's error of a kind, with message in it. The kinds asked for are auth,
	// not_found, billing, overflow, rejected, rate_limit and unavailable.
	Refuse func(w http.ResponseWriter, kind llm.ErrorKind, message string)
}

// Conformance tests that an adapter does what the runner relies on. Each rule is a subtest with a
// loopback server of its own. Every adapter in this module passes it.
func Conformance(t *testing.T, wire Wire) {
	if wire.Model == nil || wire.Read == nil || wire.Write == nil || wire.Refuse == nil {
		t.Fatal("estribotest.Conformance needs all four functions of its Wire")
	}
	for _, rule := range []struct {
		name  string
		check func(*adapterRig)
	}{
		{"text and usage come through", (*adapterRig).text},
		{"every tool choice is passed on", (*adapterRig).choices},
		{"parallel calls keep their order and their results", (*adapterRig).parallelCalls},
		{"calls without ids get distinct ones", (*adapterRig).missingIDs},
		{"tool names come back as they were given", (*adapterRig).names},
		{"reasoning goes back after a resume", (*adapterRig).reasoning},
		{"only a finished reply is done", (*adapterRig).stops},
		{"an output schema is passed on", (*adapterRig).output},
		{"images and PDFs are passed on", (*adapterRig).media},
		{"any history makes a valid request", (*adapterRig).histories},
		{"a memo changes no request", (*adapterRig).memo},
		{"lasting errors are sorted and not retried", (*adapterRig).lastingErrors},
		{"passing errors are retried", (*adapterRig).passingErrors},
		{"half a reply is no reply", (*adapterRig).cutOff},
		{"a redirect does not get the key", (*adapterRig).redirect},
		{"cancelling ends the request", (*adapterRig).cancel},
		{"concurrent requests do not mix", (*adapterRig).concurrent},
	} {
		t.Run(rule.name, func(t *testing.T) {
			t.Parallel()
			rule.check(newAdapterRig(t, wire))
		})
	}
}

const adapterKey = "conformance-key-0123456789"

// adapterRig is an adapter and the server that it talks to.
type adapterRig struct {
	*testing.T
	wire  Wire
	model llm.Model

	mu     sync.Mutex
	handle func(http.ResponseWriter, *http.Request, *llm.Request)
	seen   []*llm.Request
}

func newAdapterRig(t *testing.T, wire Wire) *adapterRig {
	r := &adapterRig{T: t, wire: wire}
	server := httptest.NewServer(http.HandlerFunc(r.serve))
	t.Cleanup(server.Close)
	r.model = wire.Model(server.URL, adapterKey)
	if err := llm.Prepare(t.Context(), r.model); err != nil {
		t.Fatalf("Prepare: %v", err)
	}
	return r
}

func (r *adapterRig) serve(w http.ResponseWriter, raw *http.Request) {
	body, err := io.ReadAll(raw.Body)
	var req *llm.Request
	if err == nil {
		req, err = r.wire.Read(body)
	}
	if err != nil {
		r.Errorf("the provider would refuse a request: %v\n%s", err, body)
		r.wire.Refuse(w, llm.ErrorRejected, "invalid request")
		return
	}
	r.mu.Lock()
	r.seen = append(r.seen, req)
	handle := r.handle
	r.mu.Unlock()
	handle(w, raw, req)
}

// answer sets what the server does from now on, and forgets the requests so far.
func (r *adapterRig) answer(handle func(http.ResponseWriter, *http.Request, *llm.Request)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handle, r.seen = handle, nil
}

func (r *adapterRig) requests() []*llm.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen
}

// exchange sends req and has the server send reply. It returns what each side understood.
func (r *adapterRig) exchange(req *llm.Request, reply *llm.Reply) (*llm.Request, *llm.Reply) {
	r.Helper()
	r.answer(func(w http.ResponseWriter, _ *http.Request, _ *llm.Request) { r.wire.Write(w, reply) })
	before := r.dump(req)
	got, err := r.model.Generate(r.Context(), req)
	if err != nil || got == nil {
		r.Fatalf("Generate returned %v, %v", got, err)
	}
	if after := r.dump(req); after != before {
		r.Errorf("Generate must not change its request:\n%s\nbecame\n%s", before, after)
	}
	seen := r.requests()
	if len(seen) != 1 {
		r.Fatalf("one step made %d requests", len(seen))
	}
	return seen[0], got
}

// dump returns the parts of a request that reach a provider, in a form to compare and show.
func (r *adapterRig) dump(req *llm.Request) string {
	text, err := json.Marshal([]any{req.Messages, req.Tools, req.Choice, req.Output})
	if err != nil {
		r.Fatalf("the request does not encode: %v", err)
	}
	return string(text)
}

// ask returns a new request with one user message, more messages, and two tools.
func (*adapterRig) ask(more ...llm.Message) *llm.Request {
	input := json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`)
	return &llm.Request{
		Messages: append([]llm.Message{{Role: llm.RoleUser, Text: "Where is my order?"}}, more...),
		Tools:    []llm.Tool{{Name: "find_order", Description: "Finds an order.", Input: input}, {Name: "refund", Input: input}},
	}
}

// says returns a finished reply.
func (*adapterRig) says(text string, calls ...llm.Call) *llm.Reply {
	return &llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Text: text, Calls: calls}, Stop: llm.StopDone}
}

// answered returns m followed by a result for each of its calls.
func (*adapterRig) answered(m llm.Message) []llm.Message {
	messages := []llm.Message{m}
	for _, call := range m.Calls {
		messages = append(messages, llm.Message{Role: llm.RoleTool, CallID: call.ID, Tool: call.Name, Text: "result of " + call.Arguments})
	}
	return messages
}
