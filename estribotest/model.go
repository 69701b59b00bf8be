package estribotest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/estribo-go/estribo/llm"
)

// Model is a scripted [llm.Model]: it gives its turns in order, one a request.
type Model struct {
	// Describes is what the model says of itself. The zero value is a model with no special ability.
	Describes llm.Info

	tb       testing.TB
	mu       sync.Mutex
	turns    []Turn
	requests []llm.Request
}

// Turn makes one reply. It is also an [llm.Model], which makes every reply with the same function.
type Turn func(req *llm.Request) (*llm.Reply, error)

// Generate calls t.
func (t Turn) Generate(_ context.Context, req *llm.Request) (*llm.Reply, error) { return t(req) }

// Script returns a model that gives the turns in order. The test fails if the model is asked for more than
// that, or if it ends with a turn unused.
func Script(tb testing.TB, turns ...Turn) *Model {
	tb.Helper()
	m := &Model{tb: tb, turns: turns}
	tb.Cleanup(func() {
		if used := len(m.Requests()); used < len(turns) {
			tb.Errorf("the scripted model gave only %d of its %d turns", used, len(turns))
		}
	})
	return m
}

// Generate gives the next turn.
func (m *Model) Generate(_ context.Context, req *llm.Request) (*llm.Reply, error) {
	m.mu.Lock()
	m.requests = append(m.requests, *req)
	asked := len(m.requests)
	m.mu.Unlock()
	if asked > len(m.turns) {
		last := req.Messages[len(req.Messages)-1]
		err := fmt.Errorf("the scripted model has %d turns and was asked for another, after the %s message %.300q", len(m.turns), last.Role, last.Text)
		m.tb.Error(err)
		return nil, err
	}
	return m.turns[asked-1](req)
}

// Info returns m.Describes, named "scripted" unless that has a name.
func (m *Model) Info() llm.Info {
	info := m.Describes
	if info.Name == "" {
		info.Name = "scripted"
	}
	return info
}

// Requests returns what the model has been asked so far.
func (m *Model) Requests() []llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Say is a turn that answers in text.
func Say(text string) Turn {
	return func(req *llm.Request) (*llm.Reply, error) {
		if req.OnText != nil {
			req.OnText(text)
		}
		return &llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Text: text}, Stop: llm.StopDone}, nil
	}
}

// Call is a turn that calls one tool. The arguments are sent as written, valid or not.
func Call(tool, arguments string) Turn { return Calls(llm.Call{Name: tool, Arguments: arguments}) }

// Calls is a turn that makes several calls at once. Those with no id get a new one.
func Calls(calls ...llm.Call) Turn {
	return func(req *llm.Request) (*llm.Reply, error) {
		made := slices.Clone(calls)
		for i := range made {
			if made[i].ID == "" {
				made[i].ID = "call_" + strconv.Itoa(len(req.Messages)) + "_" + strconv.Itoa(i+1)
			}
		}
		return &llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Calls: made}, Stop: llm.StopDone}, nil
	}
}

// Answer is a turn that gives a structured output, by whichever way the request offers.
func Answer(output string) Turn {
	return func(req *llm.Request) (*llm.Reply, error) {
		if slices.ContainsFunc(req.Tools, func(t llm.Tool) bool { return t.Name == "final_answer" }) {
			return Call("final_answer", output)(req)
		}
		return Say(output)(req)
	}
}

// Fail is a turn in which the model fails.
func Fail(err error) Turn { return func(*llm.Request) (*llm.Reply, error) { return nil, err } }
