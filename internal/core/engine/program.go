package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/schema"
	"github.com/estribo-go/estribo/llm"
)

// Program is a checked definition: its spec, and the code behind each of the spec's names.
type Program struct {
	Plan   *loop.Plan
	Source json.RawMessage
	Agents map[string]*Agent
	Widget *Widget
	// Gateway is set on a gateway's own program, and on those that it serves. NeedsSession says that one of those
	// depends on earlier calls.
	Gateway      *Gateway
	NeedsSession bool
}

// Widget is the page that shows a served program's result. It is no part of a run.
type Widget struct {
	HTML, Description                                          string
	ConnectDomains, ResourceDomains, FrameDomains, LinkDomains []string
	Domain                                                     string
}

// Agent is the code of one agent.
type Agent struct {
	Model  llm.Model
	Prices map[string]llm.Price
	Tools  map[string]*Tool
	Guard  Guard
	Finder Finder
	// Context is in the order of its names.
	Context []Binding
}

// Guard judges the value in the call's Arguments. It returns feedback for the model, or a failure, or the
// [Passing] error for which it has no verdict.
type Guard func(ctx context.Context, on journal.GuardTarget, call *Call) (feedback, failure string, down error)

// Tool is the code of one tool.
type Tool struct {
	Run func(ctx context.Context, call *Call) Outcome
	// Reconcile reports done or not done as the backend has it, or unknown if it could not ask.
	Reconcile func(ctx context.Context, call *Call) Outcome
	// Refresh gives the present form of Call.Stored. It may be nil.
	Refresh func(ctx context.Context, call *Call) Outcome
	// Destination is a hash of where the tool sends its calls.
	Destination string
	ClosedWorld bool
	// Examples are for the index of tool search alone.
	Examples []string
	// Confirmable says that the tool reads its answers, or expects confirmations.
	Confirmable bool
	// Policy is nil for a tool that has none.
	Policy *Policy
	// Undo is nil for a tool that has no reverse.
	Undo *Reverse
	// Widget and Notes are for a gateway.
	Widget *Widget
	Notes  Notes
}

// Reverse is the code that undoes a tool's effects.
type Reverse struct {
	Code *Tool
	// Arguments sees the call's, and its result once there is one.
	Arguments Expression[string]
}

// Call is what a tool or a guardrail is told.
type Call struct {
	Start           *journal.Start
	ID, Agent, Tool string
	Arguments       string
	// WireKey is a write's idempotency key.
	WireKey      string
	State, Bound journal.Values
	// Answer is the answer to Question, which the tool asked when it was last called.
	Question *journal.Question
	Answer   string
	// Stored is the result to refresh.
	Stored string
	// Model is set for a read-only tool of an agent.
	Model llm.Model
}

// Outcome is what came of calling a tool.
type Outcome struct {
	State journal.EffectState
	Text  string
	Media []llm.Media
	// Parts is an MCP server's whole result, even a failed one. It is kept only for a gateway.
	Parts string
	// Status is the HTTP status of a successful answer.
	Status int
	// Definitive says that a reconcile check's "not done" is the backend's own verdict, and not an absence.
	Definitive bool
	// Values holds the session state that the tool set.
	Values   journal.Values
	Question *journal.Question
	// Feedback says why the call failed, in words that the model may see.
	Feedback string
	// Err is for the developer's log alone. It may hold anything, so it never goes into the journal.
	Err error
}

// Name returns the name of the program's root agent.
func (p *Program) Name() string { return p.Plan.Spec.Root().Name }

// fits reports every change since a run began that makes it unsafe to go on with this program.
func (p *Program) fits(recorded *journal.Spec) error {
	var changes []string
	for _, was := range recorded.Agents {
		now := p.Plan.Spec.Agent(was.Name)
		if now == nil {
			changes = append(changes, "the agent "+was.Name+" is gone")
			continue
		}
		if !sameJSON(was.Input, now.Input) || !sameJSON(was.Output, now.Output) || was.Direct != now.Direct {
			changes = append(changes, "the input or output schema of "+was.Name+" changed")
		}
		for _, tool := range was.Tools {
			if change := toolChange(tool, now.Tool(tool.Name)); tool.Kind == journal.KindFunc && change != "" {
				changes = append(changes, fmt.Sprintf("the tool %s of %s %s", tool.Name, was.Name, change))
			}
		}
	}
	if changes != nil {
		return Invalid("the definition has changed since the run began: %s. The run is intact: resume it with the "+
			"definition that it began with, and give a changed one a new version",
			strings.Join(changes, "; "))
	}
	return nil
}

func toolChange(was, now *journal.Tool) string {
	switch {
	case now == nil || now.Kind != was.Kind:
		return "is gone"
	case !sameJSON(was.Input, now.Input) && !sameJSON([]byte(schema.Remove(string(was.Input), now.Filled)), now.Input):
		// A run that began before an argument was filled goes on as it began.
		return "has another input schema"
	case was.Effect != now.Effect:
		return "has another effect"
	case !was.SameKeys(now) || was.Idempotent && !now.Idempotent:
		return "has other key settings"
	case was.Judged != now.Judged || was.Ruled != now.Ruled || (was.Approvals == nil) != (now.Approvals == nil):
		return "has gained or lost its policy"
	case was.Reconcile != nil && now.Reconcile == nil:
		return "has lost its reconcile check"
	case was.Reconcile != nil && was.Reconcile.ByKey && !now.Reconcile.ByKey:
		return "no longer reconciles by the idempotency key"
	case was.Undo != nil && now.Undo == nil:
		return "has lost its undo"
	case was.Undo != nil && (was.Undo.Name != now.Undo.Name || toolChange(was.Undo, now.Undo) != ""):
		return "has another undo"
	}
	return ""
}

func sameJSON(a, b json.RawMessage) bool {
	if slices.Equal(a, b) {
		return true
	}
	first, errFirst := jsonx.Canonical(string(a))
	second, errSecond := jsonx.Canonical(string(b))
	return errFirst == nil && errSecond == nil && first == second
}

// Prepare readies every model, and returns the context sizes that are known.
func (p *Program) Prepare(ctx context.Context) (map[string]int, error) {
	var sizes map[string]int
	for _, spec := range p.Plan.Spec.Agents {
		model := p.Agents[spec.Name].Model
		if model == nil {
			continue
		}
		if err := llm.Prepare(ctx, model); err != nil {
			return nil, fmt.Errorf("the model of %s is not ready: %w", spec.Name, err)
		}
		if spec.Search > 0 {
			if err := p.Agents[spec.Name].Finder.Prepare(ctx); err != nil {
				return nil, fmt.Errorf("the embeddings of %s are not ready: %w", spec.Name, err)
			}
		}
		if tokens := llm.Describe(model).ContextTokens; tokens > 0 {
			if sizes == nil {
				sizes = map[string]int{}
			}
			sizes[spec.Name] = tokens
		}
	}
	return sizes, nil
}
