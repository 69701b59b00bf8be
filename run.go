package estribo

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/llm"
)

// Run is a run as it stands. Its JSON is what the commands and the server print.
type Run struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	// Version is the agent's.
	Version string `json:"version,omitempty"`
	Tenant  string `json:"tenant"`
	Session string `json:"session,omitempty"`
	DryRun  bool   `json:"dry_run"`
	Status  Status `json:"status"`
	// Parent is set on an undo and on a detached call: it is the run whose calls they are.
	Parent string `json:"parent,omitempty"`
	// Undo is the run that [Agent.UndoOnFailure] created. Standing lists, on an undo, what it has not reversed.
	Undo     string    `json:"undo,omitempty"`
	Standing []Outcome `json:"standing,omitempty"`
	// Imported says that the run came from a file, and is only data whatever its status.
	Imported bool `json:"imported,omitempty"`
	// Output is set once the run is done: a JSON string for text. It is the caller's answer, so it is not
	// masked, except a detached call's.
	Output json.RawMessage `json:"output,omitempty"`
	// Steps, Usage, CostUSD and Effects include subagents.
	Steps   int       `json:"steps"`
	Usage   llm.Usage `json:"usage"`
	CostUSD float64   `json:"cost_usd,omitempty"`
	// Error is set once the run has failed or been canceled.
	Error   *Error    `json:"error,omitempty"`
	Pending []Pending `json:"pending"`
	// Effects has one entry for each key.
	Effects []Outcome `json:"effects"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
}

// Ref returns the run's name.
func (r *Run) Ref() Ref { return Ref{Tenant: r.Tenant, ID: r.ID} }

// Status is where a run stands.
type Status string

// The statuses of a run.
const (
	StatusQueued   Status = "queued"  // new, interrupted or decided: ready to be resumed
	StatusRunning  Status = "running" // under an owner, or left by one that crashed
	StatusPaused   Status = "paused"
	StatusDone     Status = "done"
	StatusFailed   Status = "failed"
	StatusCanceled Status = "canceled"
)

// Pending is a call that waits for a person, in the run or any of its subagents.
type Pending struct {
	// Call is the id by which to decide. A call's later approvals have ids of their own, such as c2.2.
	Call  string      `json:"call"`
	Kind  PendingKind `json:"kind"`
	Agent string      `json:"agent"`
	Tool  string      `json:"tool"`
	// Arguments are exactly those that an approved call is sent with. Only an approval shows sensitive ones.
	Arguments json.RawMessage `json:"arguments"`
	// Summary is the tool's own account of what an approved call does. Editable names the arguments that the approver
	// may change.
	Summary  string   `json:"summary,omitempty"`
	Editable []string `json:"editable,omitempty"`
	// Operator says that only an operator may decide.
	Operator bool      `json:"operator,omitempty"`
	Question *Question `json:"question,omitempty"`
	// Reason says why an outcome is in doubt, why an approval is asked again, or why the tool is disabled.
	// IdempotencyKey is what to look for in the backend.
	Reason         string    `json:"reason,omitempty"`
	IdempotencyKey string    `json:"idempotency_key,omitempty"`
	Expires        time.Time `json:"expires,omitzero"`
	// LandsBy is, for a doubt, when its request can no longer arrive. Until then ResolveNotDone is refused.
	LandsBy time.Time `json:"lands_by,omitzero"`
}

// PendingKind is what a call waits for.
type PendingKind string

// The things that a call can wait for.
const (
	PendingApproval PendingKind = "approval" // Approve or Deny
	PendingQuestion PendingKind = "question" // Answer or Deny
	PendingInDoubt  PendingKind = "in_doubt" // ResolveDone or ResolveNotDone
	// PendingConfirmation waits for [Runner.Confirm], and can be resolved too. It expires into a doubt.
	PendingConfirmation PendingKind = "confirmation"
	// PendingDisabled waits for [Runner.Enable].
	PendingDisabled PendingKind = "disabled"
)

// Outcome is what a run knows of one effect.
type Outcome struct {
	Tool  string       `json:"tool"`
	Key   string       `json:"key"`
	State OutcomeState `json:"state"`
	Call  string       `json:"call"`
	// Arguments are masked.
	Arguments json.RawMessage `json:"arguments"`
	// Repeat says that the effect had been done before this run came to it.
	Repeat bool `json:"repeat,omitempty"`
	// LandsBy is an unknown effect's: see [Pending.LandsBy].
	LandsBy time.Time `json:"lands_by,omitzero"`
	// Run is the run of its own in which a detached call goes on.
	Run string `json:"run,omitempty"`
}

// OutcomeState says whether an effect happened.
type OutcomeState string

// The states of an effect.
const (
	OutcomeDone      = OutcomeState(journal.EffectDone)
	OutcomeNotDone   = OutcomeState(journal.EffectNotDone)
	OutcomeUnknown   = OutcomeState(journal.EffectUnknown)
	OutcomeHeld      = OutcomeState(journal.EffectHeld) // in the ledger alone: sent, with no outcome recorded yet
	OutcomeAccepted  = OutcomeState(journal.EffectAccepted)
	OutcomeUndone    = OutcomeState(journal.EffectUndone)
	OutcomePending   = OutcomeState(journal.EffectPending)   // in a detached run
	OutcomeSimulated = OutcomeState(journal.EffectSimulated) // in a dry run
)

// runOf takes what a method of the engine returns.
func runOf(s *loop.State, err error) (*Run, error) {
	seen, err := view.Of(s, err)
	if seen == nil {
		return nil, err
	}
	run := summaryRun(seen.Summary)
	if run.Output = list(seen.Exact.Output); seen.Failure != nil {
		run.Error = &Error{Code: Code(seen.Failure.Code), Message: seen.Failure.Message}
	}
	for _, w := range seen.Pending {
		run.Pending = append(run.Pending, pendingOf(w))
	}
	run.Undo, run.Effects, run.Standing = seen.Undo, appendOutcomes(run.Effects, seen.Effects), appendOutcomes(nil, seen.Standing)
	return run, err
}

func appendOutcomes(all []Outcome, effects []view.Effect) []Outcome {
	for _, e := range effects {
		all = append(all, Outcome{
			Tool: e.Tool, Key: e.Key, State: OutcomeState(e.State), Call: e.Call,
			Arguments: json.RawMessage(e.Arguments), Repeat: e.Repeat, LandsBy: e.LandsBy.UTC(), Run: e.Run,
		})
	}
	return all
}

func summaryRun(s journal.Summary) *Run {
	return &Run{
		ID: s.ID, Agent: s.Agent, Version: s.Version, Tenant: s.Tenant, Session: s.Session, DryRun: s.DryRun, Status: Status(s.Status),
		Steps: s.Steps, Usage: s.Usage, CostUSD: s.CostUSD, Created: s.Created.UTC(), Updated: s.Updated.UTC(),
		Pending: []Pending{}, Effects: []Outcome{}, Imported: s.Origin == journal.OriginImport, Parent: s.Parent,
	}
}

func pendingOf(w view.Wait) Pending {
	p := Pending{
		Call: w.Call, Kind: PendingKind(w.Kind), Agent: w.Agent, Tool: w.Tool, Arguments: json.RawMessage(w.Arguments),
		Summary: w.Summary, Editable: w.Editable, LandsBy: w.LandsBy.UTC(),
		Operator: w.Operator, Reason: w.Text, IdempotencyKey: w.IdempotencyKey, Expires: w.Expires.UTC(),
	}
	if p.Kind == PendingQuestion {
		p.Reason, p.Question = "", &Question{Text: w.Text, Schema: w.Form}
	}
	return p
}

// driven turns the end of a drive into the error that its caller expects.
func driven(s *loop.State, err error) (*Run, error) {
	run, err := runOf(s, err)
	switch {
	case err != nil:
	case run.Error != nil:
		err = run.Error
	case len(run.Pending) > 0:
		first := run.Pending[0]
		err = fmt.Errorf("%w: call %s (%s) of run %s is pending: %s", ErrPaused, first.Call, first.Tool, run.ID, first.Kind)
	}
	return run, err
}
