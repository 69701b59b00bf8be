package journal

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
)

// Spec is a definition as data: all that the loop needs to decide, with no code and no credential. A run
// follows the spec that it started with.
type Spec struct {
	// Agents holds the root agent first, then every agent that it can reach.
	Agents []*Agent `json:"agents"`
}

// Root returns the agent that a run starts with.
func (s *Spec) Root() *Agent { return s.Agents[0] }

// Agent returns the agent with the given name, or nil.
func (s *Spec) Agent(name string) *Agent {
	for _, a := range s.Agents {
		if a.Name == name {
			return a
		}
	}
	return nil
}

// Successor returns the agent that takes the place of an earlier spec's, or nil. Only the root may be renamed.
func (s *Spec) Successor(earlier *Spec, name string) *Agent {
	if name == earlier.Root().Name {
		return s.Root()
	}
	return s.Agent(name)
}

// HasSensitive reports whether any field is marked as sensitive.
func (s *Spec) HasSensitive() bool {
	return slices.ContainsFunc(s.Agents, func(a *Agent) bool {
		return a.Sensitive != nil || slices.ContainsFunc(a.Tools, (*Tool).HasSensitive)
	})
}

// Agent is one agent of a spec.
type Agent struct {
	Name         string `json:"name" mask:"keep"`
	Version      string `json:"version,omitempty" mask:"keep"`
	Description  string `json:"description,omitempty"`
	Instructions string `json:"instructions,omitempty"`
	Model        string `json:"model,omitempty"`
	// Direct marks a plain tool served with no model: the input is the arguments of its one tool.
	Direct bool `json:"direct,omitempty"`
	// Gateway is set on such a tool if a gateway serves it.
	Gateway     *Gateway   `json:"gateway,omitempty"`
	FirstChoice llm.Choice `json:"first_choice,omitempty"`
	Choice      llm.Choice `json:"choice,omitempty"`
	// Limits holds every default on the root agent, and only what was set on the others.
	Limits Limits `json:"limits,omitzero"`
	// Input and Output are JSON Schemas; nil means text.
	Input  json.RawMessage `json:"input,omitempty" mask:"schema"`
	Output json.RawMessage `json:"output,omitempty" mask:"schema"`
	// NativeOutput says that Output goes to the provider beside the tools.
	NativeOutput bool          `json:"native_output,omitempty"`
	Grounded     []Grounded    `json:"grounded,omitempty" mask:"keep"`
	Sensitive    []string      `json:"sensitive,omitempty" mask:"keep"`
	WebSearch    bool          `json:"web_search,omitempty"`
	Guards       []GuardTarget `json:"guards,omitempty"`
	// Screens says that the output has guardrails, beyond the check that it decodes.
	Screens bool `json:"screens,omitempty"`
	// UndoOnFailure counts on the root agent.
	UndoOnFailure bool `json:"undo_on_failure,omitempty"`
	// Search is how many tools a search gives; zero means that all are offered.
	Search int `json:"search,omitempty"`
	// Tools includes the built-in ones, in the order in which the model sees them.
	Tools []*Tool `json:"tools,omitempty"`
}

// Gateway says what a tool's successful call leaves in its session, for the gateway's other tools.
type Gateway struct {
	// Grounds says that they may ground on its result, and Required that one of them requires it.
	Grounds  bool `json:"grounds,omitempty"`
	Required bool `json:"required,omitempty"`
}

// PromptSchema is the input of an agent that declares none.
const PromptSchema = `{"type":"object","properties":{"prompt":{"type":"string","minLength":1,` +
	`"description":"The whole task, with every fact that it needs."}},"required":["prompt"],"additionalProperties":false}`

// RelaySchema takes its place where the subagent is given its caller's request.
const RelaySchema = `{"type":"object","properties":{"prompt":{"type":"string","description":` +
	`"It gets the request by itself. Add only what that lacks: its part, or facts from earlier."}},` +
	`"additionalProperties":false}`

// Tool returns the agent's tool with the given name, or nil.
func (a *Agent) Tool(name string) *Tool {
	for _, t := range a.Tools {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// MaxSearch bounds [Agent.Search].
const MaxSearch = 100

// Hides reports whether a tool is offered only where a search finds it. Those that a run may be forced to call are not.
func (a *Agent) Hides(t *Tool) bool {
	forced := t.Name == a.FirstChoice.Tool() || t.Name == a.Choice.Tool() || t.Final && a.Choice == llm.Any
	return a.Search > 0 && t.Kind == KindFunc && !t.Always && !forced
}

// Limits bound a run. Zero means no limit of that kind.
type Limits struct {
	Steps       int           `json:"steps,omitempty"`
	ToolCalls   int           `json:"tool_calls,omitempty"`
	Time        time.Duration `json:"time,omitempty"`
	SameError   int           `json:"same_error,omitempty"`
	ResultBytes int           `json:"result_bytes,omitempty"`
	Tokens      int           `json:"tokens,omitempty"`
	CostUSD     float64       `json:"cost_usd,omitempty"`
	Pause       time.Duration `json:"pause,omitempty"`
	Outage      time.Duration `json:"outage,omitempty"`
}

// Tool is one tool of an agent.
type Tool struct {
	Name        string   `json:"name" mask:"keep"`
	Description string   `json:"description,omitempty"`
	Kind        ToolKind `json:"kind,omitempty"`
	// Agent names the target of a subagent or handoff tool.
	Agent string `json:"agent,omitempty" mask:"keep"`
	// Relay says that a subagent is given its caller's request, and its prompt only adds to that.
	Relay bool `json:"relay,omitempty"`
	// Input is the schema of all the arguments, pinned ones included.
	Input json.RawMessage `json:"input" mask:"schema"`
	// Defaults says that Input has defaults, and that they are filled in.
	Defaults bool `json:"defaults,omitempty"`
	// Wrapped says that final_answer holds the output in its one field, "answer".
	Wrapped bool `json:"wrapped,omitempty"`
	// Effect is, for a subagent or a handoff, the strongest that it can reach.
	Effect        string        `json:"effect" mask:"keep"`
	Approval      string        `json:"approval,omitempty" mask:"keep"`
	Idempotent    bool          `json:"idempotent,omitempty"`
	IdempotentFor time.Duration `json:"idempotent_for,omitempty"`
	Repeatable    bool          `json:"repeatable,omitempty"`
	Key           []string      `json:"key,omitempty" mask:"keep"`
	KeyScope      string        `json:"key_scope,omitempty" mask:"keep"`
	KeyName       string        `json:"key_name,omitempty" mask:"keep"`

	// KeyedAs holds the names that some arguments have in keys.
	KeyedAs map[string]string `json:"keyed_as,omitempty" mask:"keep"`

	Reconcile     *Reconcile      `json:"reconcile,omitempty"`
	Refreshes     bool            `json:"refreshes,omitempty"`
	Grounded      []Grounded      `json:"grounded,omitempty" mask:"keep"`
	Requires      []string        `json:"requires,omitempty" mask:"keep"`
	Timeout       time.Duration   `json:"timeout,omitempty"`
	Final         bool            `json:"final,omitempty"`
	MaxCalls      int             `json:"max_calls,omitempty"`
	Scopes        []string        `json:"scopes,omitempty" mask:"keep"`
	Sensitive     []string        `json:"sensitive,omitempty" mask:"keep"`
	Pins          []Pin           `json:"pins,omitempty"`
	DryRunResult  json.RawMessage `json:"dry_run_result,omitempty"`
	ConfirmWithin time.Duration   `json:"confirm_within,omitempty"`
	Detach        bool            `json:"detach,omitempty"`
	Always        bool            `json:"always,omitempty"`
	// Undo is the tool that reverses this one's effects. No model need be offered it.
	Undo *Tool `json:"undo,omitempty"`
	// Judged says that a policy has its say before each call, and Ruled that it has rules or lookups. Approvals holds all of its
	// steps, of which a [Judgement] chooses those that apply.
	Judged    bool           `json:"judged,omitempty"`
	Ruled     bool           `json:"ruled,omitempty"`
	Approvals []ApprovalStep `json:"approvals,omitempty" mask:"keep"`
	// LooksAtSensitive says that one of its lookups has sensitive fields.
	LooksAtSensitive bool `json:"looks_at_sensitive,omitempty"`
	// Filled lists the arguments that code adds as a call is sent, and that Input lacks. Secrets are those of them
	// that are credentials; the rest are idempotency keys.
	Filled  []jsonx.Path `json:"filled,omitempty" mask:"keep"`
	Secrets []jsonx.Path `json:"secrets,omitempty" mask:"keep"`
}

// HasSensitive reports whether a call of the tool can bring a sensitive value into a run.
func (t *Tool) HasSensitive() bool {
	return t.Sensitive != nil || t.LooksAtSensitive || t.Undo != nil && t.Undo.HasSensitive()
}

// SameKeys reports whether two tools' settings give a call the same key.
func (t *Tool) SameKeys(u *Tool) bool {
	return slices.Equal(t.Key, u.Key) && t.KeyScope == u.KeyScope && t.KeyName == u.KeyName && t.Repeatable == u.Repeatable &&
		maps.Equal(t.KeyedAs, u.KeyedAs)
}

// ApprovalStep is one approval that a call needs.
type ApprovalStep struct {
	// Index is its place among the tool's steps.
	Index    int      `json:"index,omitempty"`
	Operator bool     `json:"operator,omitempty"`
	Editable []string `json:"editable,omitempty"`
}

// ApprovalSteps returns the approvals that a call may need, in the order in which they are asked.
func (t *Tool) ApprovalSteps() []ApprovalStep {
	if t.Approval == "" {
		return t.Approvals
	}
	return []ApprovalStep{{Operator: t.Approval == ApprovalOperator}}
}

// Writes reports whether a call to t is an effect.
func (t *Tool) Writes() bool { return t.Kind == KindFunc && t.Effect != ReadOnly }

// Permits reports whether the caller has every scope that a tool needs.
func (c *Caller) Permits(t *Tool) bool {
	return !slices.ContainsFunc(t.Scopes, func(scope string) bool { return !slices.Contains(c.Scopes, scope) })
}

// ToolKind says who carries out a call.
type ToolKind string

// The kinds of tool. All but the first are carried out by the loop itself.
const (
	KindFunc        ToolKind = ""
	KindSubagent    ToolKind = "subagent"
	KindHandoff     ToolKind = "handoff"
	KindAskUser     ToolKind = "ask_user"
	KindReadResult  ToolKind = "read_result"
	KindFinalAnswer ToolKind = "final_answer"
	KindGiveUp      ToolKind = "give_up"
	KindFindTools   ToolKind = "find_tools"
	KindCallTool    ToolKind = "call_tool"
)

// Reserved reports whether a tool name belongs to a tool that the loop adds by itself.
func Reserved(name string) bool {
	kind := ToolKind(name)
	return kind == KindFinalAnswer || kind == KindGiveUp || kind == KindReadResult
}

// Added reports whether the loop added the tool by itself. Without tool search, its two names are free.
func (t *Tool) Added() bool {
	return Reserved(string(t.Kind)) || t.Kind == KindFindTools || t.Kind == KindCallTool
}

// The values of [Tool.Effect].
const (
	ReadOnly    = "read_only"
	Write       = "write"
	Destructive = "destructive"
)

// The values of [Tool.Approval]; "" means never.
const (
	ApprovalAlways   = "always"
	ApprovalOperator = "operator"
)

// The values of [Tool.KeyScope] and [Entry.Scope].
const (
	ScopeRun     = "run"
	ScopeSession = "session"
	ScopeTenant  = "tenant"
)

// Reconcile says that a tool can ask its backend whether an effect happened.
type Reconcile struct {
	Settle time.Duration `json:"settle,omitempty"`
	Before bool          `json:"before,omitempty"`
	ByKey  bool          `json:"by_key,omitempty"`
}

// Grounded requires the values at Path to have been seen in a tool result.
type Grounded struct {
	Path string `json:"path"`
	// Tool and Field, where set, say where they must have been seen.
	Tool  string `json:"tool,omitempty"`
	Field string `json:"field,omitempty"`
}

// Pin fixes an argument: to Value, to the binding that Bound names, or to the part of the caller's identity that Caller
// does.
type Pin struct {
	Name   string          `json:"name" mask:"keep"`
	Value  json.RawMessage `json:"value,omitempty"`
	Caller string          `json:"caller,omitempty" mask:"keep"`
	Bound  string          `json:"bound,omitempty" mask:"keep"`
}

// PinValue returns the JSON value of a pinned argument, and whether the run has one for it.
func (start *Start) PinValue(pin Pin) (string, bool) {
	if pin.Bound != "" {
		return "null", true // it comes later, if at all
	}
	var value string
	switch pin.Caller {
	case "":
		return string(pin.Value), true
	case "tenant":
		value = start.Tenant
	case "session":
		value = start.Session
	case "subject":
		value = start.Caller.Subject
	default:
		value = start.Caller.Claims[strings.TrimPrefix(pin.Caller, "claims.")]
	}
	return jsonx.Quote(value), value != ""
}

// Screened reports whether an answer in the run may be refused for what it says. Any agent counts, since one may
// repeat another's words. Format 1 did not tell an output's guardrails from its decoding.
func (start *Start) Screened() bool {
	return slices.ContainsFunc(start.Spec.Agents, func(a *Agent) bool {
		return a.Screens || a.Grounded != nil || slices.Contains(a.Guards, GuardOutput) && start.Format == 1
	})
}

// Pinned returns a call's arguments in canonical form, with the tool's pins. If one is on a name that nothing has
// bound, it returns that name instead.
func (start *Start) Pinned(tool *Tool, arguments string, bound Values) (pinned, unbound string, err error) {
	object := jsonx.Members(jsonx.Without(arguments, tool.Filled)) // a description may have led a model to give one
	for _, pin := range tool.Pins {
		value, _ := start.PinValue(pin) // a run is not started if one is missing
		if pin.Bound != "" {
			if value = string(bound[pin.Bound]); value == "" {
				return "", pin.Bound, nil
			}
		}
		object.Set(pin.Name, value)
	}
	pinned, err = jsonx.Canonical(object.String())
	return pinned, "", err
}
