package estribo

import (
	"context"
	"encoding/json"
	"time"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/llm"
)

// Tool is something that an agent can call: a [*Func], another [*Agent], a [Handoff] or a [Builtin].
type Tool interface {
	addTo(*agentBuilder)
}

// Toolset is a source of tools that are not known until it is asked, such as an MCP server.
type Toolset interface {
	Tools(ctx context.Context) ([]Tool, error)
}

// Func is a tool that calls a Go function. The model's arguments are validated against the schema of In,
// which must be a struct or a map. The model gets an Out as JSON, a string or a json.RawMessage as it is,
// and a [Content] with its images.
type Func[In, Out any] struct {
	// Name is made of letters, digits, _, - and dots.
	Name string
	// Description tells the model what the tool does, and when to use it and when not.
	Description string
	// Effect must be set.
	Effect Effect
	// Run does the work, and should return when ctx ends. [CallFrom] gives it the idempotency key and the
	// caller. The model sees the text of an error only if that is a [Feedback]; the rest goes to the log.
	//
	// For a writing tool, every error means that the outcome is unknown, unless [NotDone] or [Accepted] marks it.
	Run func(ctx context.Context, in In) (Out, error)
	// Input replaces the schema inferred from In. With an In of json.RawMessage it is the only schema.
	Input Schema
	// OmitDefaults leaves the schema's defaults to the backend. Otherwise a call gets those of its absent fields.
	OmitDefaults bool
	// Timeout bounds a call. The default is 30 seconds.
	Timeout time.Duration

	// Examples are requests that the tool serves. They help [ToolSearch] to find it, and no model is shown them.
	Examples []string
	// Always offers the tool whatever [ToolSearch] finds.
	Always bool

	// Grounded lists the arguments that must have come from a tool.
	Grounded []Grounded
	// Requires names the tools that must have succeeded at an earlier step of the run.
	Requires []string
	// Final makes the tool's successful result the agent's output.
	Final bool
	// MaxCalls bounds the calls in a run, over all the agents that share the tool. Zero means no bound.
	MaxCalls int
	// Scopes hides the tool from, and refuses it to, a [Caller] who lacks any of them.
	Scopes []string
	// Pins fixes arguments by name. The model neither sees them nor can set them. One that is a
	// credential is kept out of the journal and of the key: see [Pin.Secret].
	Pins map[string]Pin
	// Sensitive lists paths in the arguments and the result whose values are masked wherever the run is
	// shown, except to whoever must approve the call.
	Sensitive []string
	// ClosedWorld says that the tool reaches only a bounded system of your own, such as a catalogue, and not
	// the web or other people. It is a hint for MCP clients, and enforces nothing.
	ClosedWorld bool
	// Widget, if set, shows the result where the tool is served directly as an MCP tool.
	Widget *Widget

	// Look lists the lookups that Rules and the rest of the policy go by. One may use those before it.
	Look []Lookup[In]
	// Rules are checked in order, and the first that fails refuses the call.
	Rules []Rule[In]
	// Binds fixes values from a read-only tool's successful result, as JSON, for the session or else for the run. A
	// result that would change one is withheld.
	Binds map[string]func(*Facts[In]) (any, error)
	// Internal keeps a read-only tool for lookups alone: no model is offered it, and it cannot be served.
	Internal bool

	// The remaining fields are for writing tools.

	// Quotas are checked after Rules.
	Quotas []Quota[In]
	// Approvals is the longer form of Approval. Each step that applies is asked in turn; if none does, nobody is.
	Approvals []ApprovalStep[In]
	// Summary says what a call would do, for its approvers. If it has changed by the last check, they are asked again.
	Summary func(*Facts[In]) (string, error)
	// Approval says who must allow each call. The default is ApprovalAlways for a Destructive tool, and
	// ApprovalNever for the others.
	Approval Approval
	// Key names the required arguments that identify the effect. Empty means all the arguments, so that a
	// call with any of them changed is a new effect.
	Key []string
	// KeyScope says how widely a key is done only once. The default is the run.
	KeyScope KeyScope
	// KeyName stands in for Name in keys, so that a renamed tool keeps them.
	KeyName string
	// Repeatable makes every call a new effect, for tools where twice means twice.
	Repeatable bool
	// Idempotent promises that the backend acts only once on a [Call.IdempotencyKey]. A call of unknown
	// outcome is then sent again. If the promise is false, effects can double.
	Idempotent bool
	// IdempotentFor is how long the backend remembers a key, such as 24 hours for Stripe. Towards its end, and after
	// it, nothing is sent again. The default is 30 minutes.
	IdempotentFor time.Duration
	// IdempotencyArgument is the path of the argument in which the backend wants that key. It is hidden from the
	// model, and filled in a form that its schema allows. By default it is any with a name such as idempotency_key;
	// "none" leaves such an argument to the model.
	IdempotencyArgument string
	// Outcome reads a successful answer of Run or Reconcile, for a backend whose 200 may mean no or not yet. It
	// returns nil if the effect is done, a [NotDone] or [Accepted] error, or any other if it cannot tell.
	Outcome func(*Facts[In]) error
	// ConfirmWithin is how long an accepted effect may wait before it is in doubt. The default is 24 hours.
	ConfirmWithin time.Duration
	// Undo, if set, says how an effect is reversed.
	Undo *Undo[In]
	// Detach makes a call that would wait for an operator or a confirmation go on as a run of its own. The model is told
	// that it is pending, and the session's next turn how it ended. It needs a KeyScope wider than the run.
	Detach bool
	// Reconcile asks the backend whether an effect of unknown outcome happened, and for its result if so.
	Reconcile func(ctx context.Context, in In) (result Out, done bool, err error)
	// Settle is the longest that a request can take to land after its timeout. Reconcile's "not done" counts
	// only after that; with no Settle it never does, and an operator decides.
	Settle time.Duration
	// ReconcileBefore also asks Reconcile before the first send.
	ReconcileBefore bool
	// ReconcileByKey says that Reconcile asks by [Call.IdempotencyKey]. Any other check is not asked about an effect
	// that was undone and made again, since it could find the undone one; an operator decides.
	ReconcileByKey bool
	// Refresh is for a result that goes stale, such as a payment link. A repeat of an effect then gets what Refresh
	// makes of the stored result, or else its error. It must only read.
	Refresh func(ctx context.Context, in In, stored Out) (Out, error)
	// Destination says where calls go, such as a base URL. Only its hash is stored. Once that has changed, an
	// earlier approval or result does not count, and an earlier call is neither sent again nor reconciled.
	Destination string
	// DryRunResult is the JSON that stands in for the result in a dry run.
	DryRunResult json.RawMessage

	formerDestination //nolint:unused // the engine reaches it through its promoted method
	noted             //nolint:unused // as above
}

type noted = engine.Noted //nolint:unused // as above

type formerDestination = engine.FormerDestination //nolint:unused // as above

// Effect says what calling a tool does to the world.
type Effect string

// The effects. There is no default.
const (
	ReadOnly    Effect = "read_only"
	Write       Effect = "write"
	Destructive Effect = "destructive" // a write that is hard to undo, such as a charge
)

// Approval says who must allow a call.
type Approval string

// The kinds of approval.
const (
	ApprovalNever    Approval = "never"
	ApprovalAlways   Approval = "always"   // the run's caller
	ApprovalOperator Approval = "operator" // an operator, so that customers cannot approve their own refunds
)

// KeyScope says among which runs a key is done only once.
type KeyScope string

// The scopes of a key.
const (
	KeyScopeRun     KeyScope = "run"
	KeyScopeSession KeyScope = "session"
	KeyScopeTenant  KeyScope = "tenant"
)

// Pin is the value of a fixed argument. Set one of Value, Caller and Bound.
type Pin struct {
	// Value is a JSON value.
	Value json.RawMessage
	// Caller takes a string from the run: "tenant", "session", "subject" or "claims.NAME".
	Caller string
	// Bound takes the value of that name in [Facts.Bound]. Until there is one, calls are refused.
	Bound string
	// Secret says that Value is a credential. It is then added only as a call is sent, is no part of the key, so that
	// it can be rotated, and is removed from results. A pin with a name such as api_key is so by itself.
	Secret bool
}

// Content is a tool's result with images.
type Content struct {
	Text  string
	Media []llm.Media
	// Status is the HTTP status of the answer, for [Func.Outcome]. Zero, like any other result, counts as 200.
	Status int
	// MCP is the whole result of an MCP server, which a gateway passes on in place of Text and Media, even with an
	// error. Rules and models see only those two.
	MCP string
}

// Handoff is a tool, named transfer_to_NAME, that passes the run to another agent with its history, budget
// and ledger. Both agents must have the same output type.
type Handoff struct {
	// To is an [*Agent].
	To Definition
}

// Builtin is a tool that needs no code.
type Builtin string

// The built-in tools that an agent can be given.
const (
	// AskUser pauses the run with a question, until [Runner.Decide] answers it.
	AskUser Builtin = "ask_user"
	// WebSearch is the provider's hosted search. It runs on the provider's side, where no guardrail sees it,
	// and its results ground nothing.
	WebSearch Builtin = "web_search"
)
