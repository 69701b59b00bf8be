package estribo_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/llm"
)

type order struct {
	Cart string `json:"cart"`
	Note string `json:"note,omitempty"`
}

type toolsetFunc func() ([]estribo.Tool, error)

func (f toolsetFunc) Tools(context.Context) ([]estribo.Tool, error) { return f() }

func TestDefinitionProblems(t *testing.T) {
	remote := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a remote $ref was fetched") }))
	defer remote.Close()
	type agent = estribo.Agent[pick]
	type tool = estribo.Func[order, string]
	named := func(name string, tools ...estribo.Tool) *estribo.Agent[string] {
		a := textAgent(estribotest.Say(""), tools...)
		a.Name = name
		return a
	}
	for want, spoil := range map[string]func(*agent, *tool){
		"name: must be 1 to 128":                  func(a *agent, _ *tool) { a.Name = "a shop" },
		"instructions: they are missing":          func(a *agent, _ *tool) { a.Instructions = " " },
		"model: it is missing":                    func(a *agent, _ *tool) { a.Model = nil },
		"limits: a limit cannot be negative":      func(a *agent, _ *tool) { a.Limits.Time = -time.Second },
		"cost_usd needs a price":                  func(a *agent, _ *tool) { a.Limits.CostUSD = 1 },
		"forcing buy on every step":               func(a *agent, _ *tool) { a.ToolChoice = "buy" },
		`tools ["buy"], not "by"`:                 func(a *agent, _ *tool) { a.FirstToolChoice = "by" },
		`the schema has no "ids[]"`:               func(a *agent, _ *tool) { a.Grounded = []estribo.Grounded{{Path: "ids[]"}} },
		`"a..b" is not a path`:                    func(a *agent, _ *tool) { a.Grounded = []estribo.Grounded{{Path: "a..b"}} },
		`"serch.id" names none of the tools`:      func(a *agent, _ *tool) { a.Grounded = []estribo.Grounded{{Path: "id", From: "serch.id"}} },
		"output: not a valid JSON Schema: type":   func(a *agent, _ *tool) { a.Output = estribo.SchemaJSON(`{"type":"text"}`) },
		"which is never fetched":                  func(a *agent, _ *tool) { a.Output = estribo.SchemaJSON(`{"$ref":"` + remote.URL + `"}`) },
		`"file:///schema.json", which is never`:   func(a *agent, _ *tool) { a.Output = estribo.SchemaJSON(`{"$ref":"file:///schema.json"}`) },
		"input: must describe an object":          func(a *agent, _ *tool) { a.Input = estribo.SchemaOf[[]string]() },
		"two of the agent's tools have this name": func(a *agent, f *tool) { a.Tools = append(a.Tools, f) },
		"entry 2 is nil":                          func(a *agent, _ *tool) { a.Tools = append(a.Tools, (*tool)(nil)) },
		"has no hosted search":                    func(a *agent, _ *tool) { a.Tools = append(a.Tools, estribo.WebSearch) },
		"other has another output type":           func(a *agent, _ *tool) { a.Tools = append(a.Tools, estribo.Handoff{To: named("other")}) },
		"its target must be an agent":             func(a *agent, f *tool) { a.Tools = append(a.Tools, estribo.Handoff{To: f}) },
		"a cycle: this subagent leads back":       func(a *agent, _ *tool) { a.Tools = append(a.Tools, named("other", a)) },
		"two different agents of one team":        func(a *agent, _ *tool) { a.Tools = append(a.Tools, named("a", named("b")), named("b")) },
		"nest more than 8 deep": func(a *agent, _ *tool) {
			for i := range 9 {
				a.Tools = []estribo.Tool{named(fmt.Sprint("level", i), a.Tools...)}
			}
		},
		"tools: the server is down": func(a *agent, _ *tool) {
			a.Toolsets = []estribo.Toolset{toolsetFunc(func() ([]estribo.Tool, error) { return nil, errors.New("the server is down") })}
		},
		"there is no default":                  func(_ *agent, f *tool) { f.Effect = "" },
		"this name is reserved":                func(_ *agent, f *tool) { f.Name = "final_answer" },
		"it has nothing to run":                func(_ *agent, f *tool) { f.Run = nil },
		`"note" is not a required argument`:    func(_ *agent, f *tool) { f.Key = []string{"note"} },
		"key and key_scope cannot go with it":  func(_ *agent, f *tool) { f.Key, f.Repeatable = []string{"cart"}, true },
		"key_scope: must be":                   func(_ *agent, f *tool) { f.KeyScope = "world" },
		"approval: must be":                    func(_ *agent, f *tool) { f.Approval = "maybe" },
		"would do nothing on a read_only tool": func(_ *agent, f *tool) { f.Effect, f.Approval = estribo.ReadOnly, estribo.ApprovalAlways },
		"settle and before need a check":       func(_ *agent, f *tool) { f.Settle = time.Second },
		`there is no tool named "search"`:      func(_ *agent, f *tool) { f.Requires = []string{"search"} },
		"needs itself to have run first":       func(_ *agent, f *tool) { f.Requires = []string{"buy"} },
		`"user" is not one of the tool's`:      func(_ *agent, f *tool) { f.Pins = map[string]estribo.Pin{"user": {Caller: "subject"}} },
		"pin: cart: must be of type string":    func(_ *agent, f *tool) { f.Pins = map[string]estribo.Pin{"cart": {Value: []byte("7")}} },
		`but no "email"`:                       func(_ *agent, f *tool) { f.Pins = map[string]estribo.Pin{"cart": {Caller: "email"}} },
		"dry_run_result: not valid JSON":       func(_ *agent, f *tool) { f.DryRunResult = []byte("{") },
	} {
		t.Run(want, func(t *testing.T) {
			buy := &tool{Name: "buy", Effect: estribo.Write, Run: func(context.Context, order) (string, error) { return "", nil }}
			a := &agent{Name: "shop", Instructions: "Sell.", Model: estribotest.Say(""), Tools: []estribo.Tool{buy}}
			newRunner(t, a)
			spoil(a, buy)
			_, err := estribo.NewRunner(t.Context(), estribo.Config{Store: estribo.MemoryStore()}, a)
			if !errors.Is(err, estribo.ErrInvalid) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAllProblemsAreReportedAtOnce(t *testing.T) {
	a := &estribo.Agent[string]{Name: "shop", Tools: []estribo.Tool{toolOf("buy", estribo.Write, returning("")), toolOf("look", "", returning(""))}}
	_, err := estribo.NewRunner(t.Context(), estribo.Config{}, a, nil)
	for _, want := range []string{"agent shop: instructions", "agent shop: model", "agent shop: tool look: effect", "Config.Store must be set", "a definition is nil"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is missing from %v", want, err)
		}
	}
}

func TestCostLimitNeedsThePriceOfEveryFallback(t *testing.T) {
	a := textAgent(describedModel{estribotest.Say("Hi."), llm.Info{Name: "a/main", Fallbacks: []string{"b/spare"}}})
	a.Limits.CostUSD, a.Prices = 1, map[string]llm.Price{"a/main": {Input: 1}}
	if _, err := estribo.NewRunner(t.Context(), estribo.Config{}, a); err == nil || !strings.Contains(err.Error(), "b/spare") {
		t.Fatalf("got %v", err)
	}
	a.Model = describedModel{func(*llm.Request) (*llm.Reply, error) {
		usage := llm.Usage{InputTokens: 3e6, CacheReadTokens: 2e6, OutputTokens: 1e6}
		return &llm.Reply{Message: llm.Message{Text: "Hi."}, Stop: llm.StopDone, Model: "b/spare", Usage: usage}, nil
	}, llm.Describe(a.Model)}
	runner := must(estribo.NewRunner(t.Context(), estribo.Config{Prices: map[string]llm.Price{"b/spare": {Input: 2, CacheRead: 0.25, Output: 8}}}, a))
	if res, err := a.Run(t.Context(), runner, estribo.Input{Prompt: "Hi."}); err != nil || res.CostUSD != 10.5 {
		t.Errorf("got %+v, %v; want a cost of 10.5", res, err)
	}
}

func TestBadInputStartsNoRun(t *testing.T) {
	plain, typed := textAgent(estribotest.Script(t)), textAgent(estribotest.Script(t))
	typed.Name, typed.Input = "typed", estribo.SchemaOf[order]()
	runner := newRunner(t, plain, typed)
	for _, c := range []struct {
		agent, want string
		in          estribo.Input
	}{
		{"shop", "the prompt is empty", estribo.Input{Prompt: " \n"}},
		{"shop", "limit of 4 MB", estribo.Input{Prompt: strings.Repeat("x", 4<<20+1)}},
		{"shop", "not both", estribo.Input{Prompt: "x", Data: []byte("{}")}},
		{"shop", "prompt: is required", estribo.Input{Data: []byte("{}")}},
		{"shop", "no control characters", estribo.Input{Prompt: "x", ID: "a\x1b[2J"}},
		{"shop", "session is longer than 256", estribo.Input{Prompt: "x", Session: strings.Repeat("s", 257)}},
		{"shop", "takes images and application/pdf", estribo.Input{Prompt: "x", Media: []llm.Media{{Type: "video/mp4"}}}},
		{"typed", "takes a JSON input", estribo.Input{Prompt: "x"}},
		{"typed", "cart: must be of type string", estribo.Input{Data: []byte(`{"cart":1}`)}},
		{"typed", "limit of 128 levels", estribo.Input{Data: json.RawMessage(strings.Repeat("[", 129) + strings.Repeat("]", 129))}},
		{"nobody", `the agents are ["shop" "typed"]`, estribo.Input{Prompt: "x"}},
	} {
		if run, err := runner.Run(t.Context(), c.agent, c.in); run != nil || !errors.Is(err, estribo.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %v, %v", c.want, run, err)
		}
	}
	if runs, err := runner.List(t.Context(), estribo.Query{}); len(runs) != 0 || err != nil {
		t.Errorf("the store has %v, %v", runs, err)
	}
}
