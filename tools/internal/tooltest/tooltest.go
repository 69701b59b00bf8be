// Package tooltest runs a toolset's tools through the real loop, under a scripted model.
package tooltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/llm"
)

// Tool is the form that every source gives its tools.
type Tool = estribo.Func[json.RawMessage, estribo.Content]

// Bench makes each call in a run of its own.
type Bench struct {
	Store estribo.Store

	t       *testing.T
	runner  *estribo.Runner
	mu      sync.Mutex
	log     strings.Builder
	results map[string]llm.Message
}

// Call is a run of one call. Result is what the model was given, once the run has gone that far.
type Call struct {
	*estribo.Run
	Result llm.Message
}

// New builds an agent around a toolset. A store, if given, is shared as after a restart.
func New(t *testing.T, toolset estribo.Toolset, store ...estribo.Store) *Bench {
	t.Helper()
	b := &Bench{Store: append(store, estribo.MemoryStore())[0], t: t, results: map[string]llm.Message{}}
	agent := &estribo.Agent[string]{
		Name: "tester", Instructions: "Make the call.", Model: estribotest.Turn(b.reply), Toolsets: []estribo.Toolset{toolset},
		Limits: estribo.Limits{ResultBytes: 1 << 20},
	}
	var err error
	if b.runner, err = estribo.NewRunner(t.Context(), estribo.Config{Store: b.Store, Logger: slog.New(slog.NewTextHandler(b, nil))}, agent); err != nil {
		t.Fatal(err)
	}
	return b
}

// reply makes the call that the prompt spells out, and then answers with the name under which it kept the result.
func (b *Bench) reply(req *llm.Request) (*llm.Reply, error) {
	last := req.Messages[len(req.Messages)-1]
	if last.Role != llm.RoleTool {
		tool, arguments, _ := strings.Cut(last.Text, " ")
		return estribotest.Call(tool, arguments)(req)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	name := fmt.Sprint("result ", len(b.results))
	b.results[`"`+name+`"`] = last
	return estribotest.Say(name)(req)
}

func (b *Bench) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.Write(line)
}

// Log returns what the runs have logged.
func (b *Bench) Log() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.String()
}

// Call calls a tool, approving the call if it needs that.
func (b *Bench) Call(tool, arguments string) Call {
	b.t.Helper()
	c := b.settled(b.runner.Run(b.t.Context(), "tester", estribo.Input{Prompt: tool + " " + arguments}))
	if c.Waits() == estribo.PendingApproval {
		return b.Decide(c, estribo.Approve, "")
	}
	return c
}

// Decide decides what a call waits for, and resumes its run.
func (b *Bench) Decide(c Call, verdict estribo.Verdict, text string) Call {
	b.t.Helper()
	if len(c.Pending) == 0 {
		b.t.Fatalf("the call waits for nothing: %s", c)
	}
	if _, err := b.runner.Decide(b.t.Context(), c.Ref(), estribo.Decision{Call: c.Pending[0].Call, Verdict: verdict, Text: text, Operator: true}); err != nil {
		b.t.Fatal(err)
	}
	return b.settled(b.runner.Resume(b.t.Context(), c.Ref()))
}

func (b *Bench) settled(run *estribo.Run, err error) Call {
	b.t.Helper()
	if err != nil && !errors.Is(err, estribo.ErrPaused) {
		b.t.Errorf("the run failed: %v", err)
		return Call{Run: new(estribo.Run)}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return Call{run, b.results[string(run.Output)]}
}

// Want fails the test unless the call stands as state and its description holds the text.
func (b *Bench) Want(c Call, state, text string) {
	b.t.Helper()
	if c.State() != state || !strings.Contains(c.String(), text) {
		b.t.Errorf("got %.2000s\nwant %s with %q\nlog: %s", c, state, text, b.Log())
	}
}

// Waits returns what the call waits for, if anything.
func (c Call) Waits() estribo.PendingKind {
	if len(c.Pending) == 0 {
		return ""
	}
	return c.Pending[0].Kind
}

// State is what the call waits for; or else its effect's state; or, with no effect, ok or error.
func (c Call) State() string {
	switch {
	case c.Waits() != "":
		return string(c.Waits())
	case len(c.Effects) > 0:
		return string(c.Effects[0].State)
	case c.Result.IsError:
		return "error"
	}
	return "ok"
}

func (c Call) String() string {
	text := c.State() + ": " + c.Result.Text
	for _, p := range c.Pending {
		if text += p.Reason; p.Question != nil {
			text += p.Question.Text
		}
	}
	return text
}

// Tools returns a toolset's tools by name.
func Tools(t *testing.T, toolset estribo.Toolset) map[string]*Tool {
	t.Helper()
	tools, err := toolset.Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	named := map[string]*Tool{}
	for _, tool := range tools {
		named[tool.(*Tool).Name] = tool.(*Tool)
	}
	return named
}

// Refuses fails the test unless the toolset gives an error that holds each text. It returns the error's text.
func Refuses(t *testing.T, toolset estribo.Toolset, texts ...string) string {
	t.Helper()
	_, err := toolset.Tools(t.Context())
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got the error %v, want one with %q", err, text)
		}
	}
	return fmt.Sprint(err)
}

// Await waits for a condition.
func Await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
