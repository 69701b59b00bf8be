package journal

import (
	"encoding/json"

	"github.com/estribo-go/estribo/internal/core/tracecontext"
	"github.com/estribo-go/estribo/llm"
)

// Format is the version of the stored format.
const Format = 2

// Time is a clock reading in milliseconds since the Unix epoch.
type Time int64

// Record is one fact about a run. A record is never changed once it is made, so stores may share it.
type Record struct {
	At Time
	// Thread is the conversation that the record belongs to: 0 for the root agent, and the next free
	// number for each subagent call. A whole team shares one journal, and so one owner, fence and budget.
	Thread int
	Body   Body
}

// Body is the content of a record: a pointer to one of this file's types.
type Body interface{ Kind() string }

// Start opens a journal.
type Start struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Tenant string `json:"tenant"`
	Spec   *Spec  `json:"spec"`
	// Source rebuilds a definition that came from a file. Only its loader reads it.
	Source json.RawMessage `json:"source,omitempty"`
	Prompt string          `json:"prompt,omitempty"`
	// Input is the canonical input of an agent that has an input schema.
	Input   json.RawMessage `json:"input,omitempty"`
	Media   []llm.Media     `json:"media,omitempty"`
	Session string          `json:"session,omitempty"`
	DryRun  bool            `json:"dry_run,omitempty"`
	Caller  Caller          `json:"caller,omitzero"`
	// Supersede ends the session's paused run, if that waits only for its caller.
	Supersede bool `json:"supersede,omitempty"`
	// Errand is set on a run that makes another's calls, with no model.
	Errand *Errand `json:"errand,omitempty"`
	// Origin says what kind of process drives the run: OriginCLI, OriginServer, or "" for a program.
	Origin string `json:"origin,omitempty" mask:"keep"`
	// Notify says that a [Notice] is stored when the run pauses or ends.
	Notify bool `json:"notify,omitempty"`
	// Private keeps the run from another subject's effects, as a tool's rules do.
	Private bool `json:"private,omitempty"`
	// Connection is a hash of the MCP connection of a caller who gave no name, key or hint.
	Connection string `json:"connection,omitempty" mask:"keep"`
	// Hints is a hash of the hints by which an MCP caller said who it is, if it gave any.
	Hints string `json:"hints,omitempty" mask:"keep"`
	// KeyRun is the run whose id goes into run-scoped keys: this one, or the source of a fork.
	KeyRun string `json:"key_run"`
	// Trace is the span under which the run was queued, if it is traced.
	Trace tracecontext.Trace `json:"trace,omitzero"`
	// Masking is set once the run's sensitive values have been replaced by tokens.
	Masking *Masking `json:"masking,omitempty"`
	// Import is set on a run whose Origin is OriginImport.
	Import *Import `json:"import,omitempty"`
}

// Masking says what a journal lost when it was masked.
type Masking struct {
	// AsRecorded lists, in order, the records that the loop can derive only from the real values.
	AsRecorded []int `json:"as_recorded,omitempty"`
}

// Import holds the name that a run had where it ran, on which its keys and pinned values depend.
type Import struct {
	ID     string `json:"id"`
	Tenant string `json:"tenant"`
	// Hash identifies the records that were imported.
	Hash string `json:"hash"`
}

// The origins of a run.
const (
	OriginCLI    = "cli"
	OriginServer = "server"
	// OriginImport marks a run that is only data: it is never driven or decided.
	OriginImport = "import"
)

// Caller is who started a run.
type Caller struct {
	Subject string            `json:"subject,omitempty"`
	Scopes  []string          `json:"scopes,omitempty" mask:"keep"`
	Claims  map[string]string `json:"claims,omitempty"`
}

// Fork turns the records before it, copied from another run, into the past of a new one.
type Fork struct {
	From string `json:"from"`
	Step int    `json:"step"`
	// Start stands in for the copied one from here on.
	Start *Start `json:"start"`
	// Masked holds the source's sensitive values, some of which only its later steps revealed as such.
	Masked []string `json:"masked,omitempty" mask:"drop"`
}

// Resume says that a process now owns the run. Writing it fences every earlier owner.
type Resume struct {
	// Format is that of the owner's release, whose decisions follow; zero means 1. So an old run replays by the
	// rules that it met, and goes on under today's.
	Format int `json:"format,omitempty"`
	// Context holds the known context size of each agent's model, in tokens.
	Context map[string]int `json:"context,omitempty" mask:"keep"`
	// Session is what the run's session held when the run first began.
	Session *Memory `json:"session,omitempty"`
	// Log stands in for Session in the store, so that a long conversation is not copied into each of its runs.
	// The engine puts Session back when it reads the record.
	Log Log `json:"log,omitzero" mask:"drop"`
	// Bound holds the session's bindings.
	Bound Values `json:"bound,omitempty"`
	// Met holds the tools that a gateway's call requires, and that have succeeded in its session.
	Met []Requirement `json:"met,omitempty"`
	// Preambles holds, by agent, the context that follows its instructions. NoPreamble says why one has no value.
	Preambles  map[string]string `json:"preambles,omitempty"`
	NoPreamble string            `json:"no_preamble,omitempty"`
	// SetAside says that the run is to end as crashed, having lost too many owners in a row.
	SetAside bool `json:"set_aside,omitempty"`
	// News holds the session's effects that the conversation does not show as they now stand, and Notice tells the model.
	News   []SessionEffect `json:"news,omitempty"`
	Notice string          `json:"notice,omitempty"`
	// Trace is the new owner's span, if the run is traced.
	Trace tracecontext.Trace `json:"trace,omitzero"`
}

// Suspend says that the owner stopped in good order and left the run to be resumed.
type Suspend struct {
	// Outage, if set, is what the run waits out, and Until is when it is to be tried again.
	Outage string `json:"outage,omitempty"`
	Until  Time   `json:"until,omitempty"`
}

// Tick is a clock reading, taken when a time limit falls due.
type Tick struct{}

// Cancel says that the run is to end as soon as no write is in flight.
type Cancel struct {
	// SupersededBy is the run that takes this one's place in its session.
	SupersededBy string `json:"superseded_by,omitempty"`
}

// Step reserves one model call from the budget, and fixes its request.
type Step struct {
	// Notice is a user message that the runtime adds before the request.
	Notice string     `json:"notice,omitempty"`
	Choice llm.Choice `json:"choice,omitempty"`
	// Digest identifies the request's tools and messages, before the notice.
	Digest string `json:"digest" mask:"keep"`
}

// Reply is the model's answer to a step.
type Reply struct {
	llm.Reply
	CostUSD float64 `json:"cost_usd,omitempty"`
}

// ModelError says that a step got no reply.
type ModelError struct {
	Class   llm.ErrorKind `json:"class,omitempty"`
	Message string        `json:"message"`
	// Halts says that the step stays open, for the next owner to send again. Otherwise its thread fails.
	Halts bool `json:"halts,omitempty"`
}

// Guard is a guardrail's verdict on the input, on one call, or on an answer.
type Guard struct {
	On   GuardTarget `json:"on"`
	Call string      `json:"call,omitempty" mask:"keep"`
	// Feedback sends the call or answer back to the model. Failure ends the run. Neither means a pass.
	Feedback string `json:"feedback,omitempty"`
	Failure  string `json:"failure,omitempty"`
	// Unavailable says that there is no verdict after all, and that the next owner is to ask again.
	Unavailable bool `json:"unavailable,omitempty"`
}

// GuardTarget is what a guardrail looks at.
type GuardTarget string

// The targets of guardrails.
const (
	GuardInput  GuardTarget = "input"
	GuardCall   GuardTarget = "call"
	GuardOutput GuardTarget = "output"
)

// Check holds the verdict on each call of a reply, in order.
type Check struct {
	Calls []Verdict `json:"calls"`
}

// Verdict lets a call run, or refuses it.
type Verdict struct {
	Refusal *Mistake `json:"refusal,omitempty"`
	// Key is a writing call's ledger key.
	Key string `json:"key,omitempty" mask:"keep"`
	// Arguments is set where pins or repairs make them differ from the model's, and Repairs names the latter.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Repairs   []string        `json:"repairs,omitempty"`
}

// Mistake is something that the model is told to mend. As a record, it rejects a whole reply.
type Mistake struct {
	// Reason names the check that failed. Replay compares it, and never the text.
	Reason string `json:"rule" mask:"keep"`
	Text   string `json:"text"`
}

// Found is the answer to a search of an agent's tools: the one before its first step, or that of a call of find_tools.
type Found struct {
	Call  string   `json:"call,omitempty" mask:"keep"`
	Tools []string `json:"tools,omitempty" mask:"keep"`
	// Failure says that there is no answer, and that the next owner is to search again. It may pass by itself.
	Failure string `json:"failure,omitempty"`
	Passing bool   `json:"passing,omitempty"`
}

// Spawn opens a new thread for a subagent call.
type Spawn struct {
	Call string `json:"call" mask:"keep"`
}

// Result closes a call. The model sees Before, then Text up to Shown, then After.
type Result struct {
	Call    string      `json:"call" mask:"keep"`
	Text    string      `json:"text,omitempty"`
	Media   []llm.Media `json:"media,omitempty"`
	IsError bool        `json:"is_error,omitempty"`
	// Reason names the decision of the runtime that gave this result; "" for a tool's own.
	Reason string `json:"rule,omitempty" mask:"keep"`
	Before string `json:"before,omitempty"`
	// Shown is the number of bytes of Text that the model sees; zero means all.
	Shown int    `json:"shown,omitempty"`
	After string `json:"after,omitempty"`
	// Rule names the part of a policy that refused the call. Bound holds the values that the result binds.
	Rule  string `json:"policy,omitempty" mask:"keep"`
	Bound Values `json:"bound,omitempty"`
	// Parts is the whole result of an MCP server, which a gateway passes on.
	Parts string `json:"parts,omitempty"`
	// State holds the session state that the tool set.
	State Values `json:"state,omitempty"`
	Used  Used   `json:"used,omitzero"`
}

// Used is what a tool's own requests to its agent's model took.
type Used struct {
	Usage   llm.Usage `json:"usage,omitzero"`
	CostUSD float64   `json:"cost_usd,omitempty"`
}

// Values is a session's small store of named JSON values.
type Values map[string]json.RawMessage

// Effect is one exchange with the ledger on behalf of a writing call.
type Effect struct {
	Call string   `json:"call" mask:"keep"`
	Op   EffectOp `json:"op"`
	// Outcome is what the tool, its reconcile check or an operator reported.
	Outcome EffectState `json:"outcome,omitempty"`
	// Feedback says why, in words that the model may see.
	Feedback string `json:"feedback,omitempty"`
	// Final says that a reconcile check began late enough for its "not done" to count.
	Final    bool        `json:"final,omitempty"`
	Question *Question   `json:"question,omitempty"`
	Media    []llm.Media `json:"media,omitempty"`
	Parts    string      `json:"parts,omitempty"`
	State    Values      `json:"state,omitempty"`
	By       string      `json:"by,omitempty"`
	// Entry is the ledger's answer: the key as it stands after the exchange.
	Entry Entry `json:"entry,omitzero"`
	// Abandoned says that the entry is still held, but that nobody will record its outcome.
	Abandoned bool `json:"abandoned,omitempty"`
	// Key is set where the ledger knows the effect under another spelling's key, which is the call's from here on.
	Key string `json:"key,omitempty" mask:"keep"`
	// Destination is a hash of where the tool pointed at a read.
	Destination string `json:"destination,omitempty" mask:"keep"`
	// Moved says that the attempt which holds the key went elsewhere, and OtherTool that it was another tool's.
	Moved     bool `json:"moved,omitempty"`
	OtherTool bool `json:"other_tool,omitempty"`
	// Stranger says that the attempt is kept from this call, being for another subject or other bindings.
	Stranger bool `json:"stranger,omitempty"`
	// Forgotten says that the backend may not know the attempt's key any more.
	Forgotten bool `json:"forgotten,omitempty"`
	// Since names the tools whose later effects may have changed one that is done.
	Since []string `json:"since,omitempty" mask:"keep"`
	// Twin is set where the key is free, but the same call from another run is in doubt.
	Twin *Twin `json:"twin,omitempty"`
	// Unmet names a required tool whose effects have all been undone, so that no attempt may begin.
	Unmet string `json:"unmet,omitempty" mask:"keep"`
	// Disabled is the switch that kept an intent from beginning an attempt.
	Disabled *Switch `json:"disabled,omitempty"`
	// Undid holds the wire keys of the attempts that the call is a reverse of, and that no longer stand.
	Undid []string `json:"undid,omitempty" mask:"keep"`
	// UndoWith holds, for an undo, the arguments of the call that reverses a done effect.
	UndoWith string `json:"undo_with,omitempty"`
}

// Busy reports whether another run is at work on the effect, so that the call can only wait.
func (e *Effect) Busy() bool {
	return e.Entry.State == EffectHeld && !e.Abandoned || e.Twin != nil && e.Twin.Live
}

// Enables reports whether the record only ends a wait for a disabled tool, and so says nothing of the key.
func (e *Effect) Enables() bool { return e.Op == OpNotice && e.Entry.Attempt == 0 }

// Twin is the same caller's same call, sent by another run under another key.
type Twin struct {
	Run  string `json:"run"`
	Call string `json:"call" mask:"keep"`
	Sent Time   `json:"sent"`
	// Live says that its run has an owner, which may yet learn the outcome.
	Live bool `json:"live,omitempty"`
}

// EffectOp is the kind of an exchange with the ledger.
type EffectOp string

// The exchanges with the ledger.
const (
	OpRead      EffectOp = "read"
	OpIntent    EffectOp = "intent" // the call is about to be sent
	OpOutcome   EffectOp = "outcome"
	OpReconcile EffectOp = "reconcile"
	OpDetach    EffectOp = "detach" // the call goes on as a run of its own

	OpResolve EffectOp = "resolve"
	OpReopen  EffectOp = "reopen"
	OpConfirm EffectOp = "confirm" // the backend's word, which is stored with the entry alone
	OpNotice  EffectOp = "notice"  // of a change that was made outside the run
)

// FromOutside reports whether the exchange is made by someone other than the run's driver, even after its end.
func (op EffectOp) FromOutside() bool { return op == OpResolve || op == OpReopen || op == OpNotice }

// Pause says that nothing can go on until a person decides. The run has no owner after it.
type Pause struct{}

// Compact starts a new prefix: Summary stands in for the thread's messages before index From.
type Compact struct {
	From    int    `json:"from"`
	Summary string `json:"summary"`
	// Clip, if not zero, cuts the tool messages that are kept to so many bytes, followed by ClipNote.
	Clip     int    `json:"clip,omitempty"`
	ClipNote string `json:"clip_note,omitempty"`
}

// Handoff passes a thread to another agent.
type Handoff struct {
	Agent string `json:"agent" mask:"keep"`
}

// End closes a thread; on thread 0, the run.
type End struct {
	Output  json.RawMessage `json:"output,omitempty"`
	Failure *Failure        `json:"failure,omitempty"`
	// Closing is the result of every call that is still open.
	Closing string `json:"closing,omitempty"`
	// Undo is the run, created in the same commit, that reverses this one's effects.
	Undo string `json:"undo,omitempty"`
}

// Failure is the named reason for which a run ended with no output.
type Failure struct {
	Code    string `json:"code" mask:"keep"`
	Message string `json:"message"`
}
