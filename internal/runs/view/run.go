package view

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
)

// Run is a run as it stands, without its steps and results.
type Run struct {
	journal.Summary `mask:"keep"`
	Model, ForkOf   string `mask:"keep"`
	ForkStep        int
	Subject, Input  string
	Attachments     []string
	// Elapsed is the time spent under a live owner.
	Elapsed time.Duration
	Output  json.RawMessage
	Failure *Failure
	// Denial is the reason that came with the latest denial.
	Denial string
	// Outage says what a run that waits one out cannot reach, as it has since OutageSince.
	Outage      string
	OutageSince journal.Time
	// Pending holds what a paused run waits for, and Doubts the unknown effects of one that has ended.
	Pending, Doubts []Wait
	Effects         []Effect
	// Decisions holds what people decided, by call.
	Decisions []Decision
	// Undo is the run that its failure created. Standing holds, on an undo, the parent's calls that it has not reversed.
	Undo     string `mask:"keep"`
	Standing []Effect
	// Undoes says that the run is an undo, which UndoneBy asked for if an operator did.
	Undoes   bool
	UndoneBy string
	// CanGoOn says that driving the run now could change it, and Over that nothing ever will.
	CanGoOn, Over bool
	Exact         Exact `mask:"keep"`
}

// Exact is what a run does not mask. It goes to the run's caller or into a check, and is never displayed.
type Exact struct {
	// Output is the caller's answer, and Result that of a plain tool's call.
	Output json.RawMessage
	Result *journal.Result
	// Such a call had Input. Parts is the whole result that it got behind a gateway, and Sender the run that sent its
	// effect. AwaitedOutcome says that it has had to wait to learn how that went.
	Input, Parts, Sender string
	AwaitedOutcome       bool
	Caller               journal.Caller
	// Agent is the root of the recorded definition, and Source rebuilds it if it came from a file.
	Agent  *journal.Agent
	Source json.RawMessage
	// Connection tells apart the MCP connections of callers who give no name, and Hints the callers who do.
	Connection, Hints string
	Decisions         []loop.Decided
	// Results holds that of each of the run's Effects.
	Results []string
}

// Failure is the reason for which a run or a thread ended with no output.
type Failure struct {
	Code    string `json:"code" mask:"keep"`
	Message string `json:"message"`
}

// Wait is a call that waits for a person.
type Wait struct {
	// Call is the id by which the wait is decided: see [journal.Ask.ID].
	Call  string          `json:"call" mask:"keep"`
	Kind  journal.AskKind `json:"kind"`
	Agent string          `json:"agent" mask:"keep"`
	Tool  string          `json:"tool" mask:"keep"`
	// Arguments are not masked on an approval: they are what is being approved.
	Arguments string `json:"arguments"`
	Operator  bool   `json:"operator,omitempty"`
	// Text is the question, or the reason for a doubt or for asking again.
	Text           string       `json:"text,omitempty"`
	Schema         Schema       `json:"schema,omitempty"`
	IdempotencyKey string       `json:"idempotency_key,omitempty" mask:"keep"`
	Since          journal.Time `json:"since,omitempty"`
	Expires        journal.Time `json:"expires,omitempty"`
	// Summary is what an approver reads, and is not masked either. Editable names the arguments that they may change.
	Summary  string   `json:"summary,omitempty" mask:"keep"`
	Editable []string `json:"editable,omitempty" mask:"keep"`
	// MaskedSummary is for whoever is not the approver.
	MaskedSummary string `json:"-"`
	// LandsBy is, for a doubt, the time before which it cannot be resolved as not done.
	LandsBy journal.Time `json:"lands_by,omitempty"`
	// Form is Schema as an answer must meet it.
	Form json.RawMessage `json:"-" mask:"keep"`
	// Ask tells one wait of a call from the next.
	Ask    int  `json:"-"`
	Writes bool `json:"-"`
	// Step is the place of an approval, from 1, among the Steps that apply to the call.
	Step, Steps int `json:"-"`
	// KeyFields are the arguments that identify the effect; none means all.
	KeyFields []string `json:"key_fields,omitempty" mask:"keep"`
	// ApprovedBy names those whose approvals of the call still count.
	ApprovedBy []string `json:"approved_by,omitempty"`
}

// Effect is what a run knows of one key.
type Effect struct {
	Call      string              `json:"call" mask:"keep"`
	Tool      string              `json:"tool" mask:"keep"`
	Key       string              `json:"key" mask:"keep"`
	State     journal.EffectState `json:"state"`
	Repeat    bool                `json:"repeat,omitempty"`
	Arguments string              `json:"arguments"`
	// Attempt is the number of the key's attempt that it is.
	Attempt int `json:"-"`
	// LandsBy is an unknown effect's: see [Wait.LandsBy].
	LandsBy journal.Time `json:"lands_by,omitempty"`
	// Reversible says that the run's own effect stands, and that its tool has an undo.
	Reversible bool `json:"reversible,omitempty"`
	// Run is the run of its own in which a detached call goes on.
	Run string `json:"run,omitempty" mask:"keep"`
}

// Of takes what a method of the engine returns, and gives the view in place of the state.
func Of(s *loop.State, err error) (*Run, error) {
	if s == nil {
		return nil, err
	}
	return Read(s).Run(), err
}

// Run returns the run as it stands.
func (r *Reading) Run() *Run {
	s, root := r.s, r.s.Start.Spec.Root()
	run := &Run{
		Summary: listed(s.Summary()), Model: s.Root().Model(), Subject: s.Start.Caller.Subject, Input: s.Prompt(), Elapsed: s.Elapsed,
		Failure: failureOf(s.Root()), CanGoOn: s.CanGoOn(engine.Now()), Over: !s.CanCancel(),
		Exact: Exact{
			Caller: s.Start.Caller, Agent: root, Source: s.Start.Source,
			Connection: s.Start.Connection, Hints: s.Start.Hints, Input: string(s.Start.Input),
		},
	}
	if o := s.Outage(); o != nil && !s.Status.Ended() {
		run.Outage, run.OutageSince = o.Message, o.Since
	}
	if errand := s.Start.Errand; errand != nil {
		run.Undoes, run.UndoneBy = errand.Undo != nil, errand.By
	}
	if s.Fork != nil {
		run.ForkOf, run.ForkStep = s.Fork.From, s.Fork.Step
	}
	for _, media := range s.Start.Media {
		run.Attachments = append(run.Attachments, media.Name+" ("+media.Type+")")
	}
	if end := s.Root().End; end != nil {
		run.Output, run.Exact.Output, run.Undo = end.Output, end.Output, end.Undo
	}
	for _, c := range s.Calls {
		run.Exact.Decisions = append(run.Exact.Decisions, c.Decided...)
		for _, d := range c.Decided {
			run.Decisions = append(run.Decisions, Decision{d.Wait, c.Tool.Name, verdicts[d.Ruling], d.By, d.Text})
		}
		if root.Direct {
			run.Exact.Result, run.Exact.Parts, run.Exact.Sender = c.Result, c.Parts(), c.Sender()
			run.Exact.AwaitedOutcome = c.Asks > len(c.Decided) && (c.Ask == nil || c.Ask.For.ForOutcome()) && len(s.Effects) > 0
		}
		if d := c.Decision; d != nil && d.Ruling == journal.Denied {
			run.Denial = d.Text
		}
	}
	for _, c := range s.Pending() {
		run.Pending = append(run.Pending, waitOf(c, c.Ask))
	}
	undoable := s.Undoable()
	for _, e := range s.Effects {
		c := e.Call
		effect := Effect{Call: c.ID, Tool: c.Tool.Name, Key: c.Key, State: e.State, Repeat: e.Repeat, Arguments: c.Arguments}
		if effect.Run, effect.Attempt = c.DetachedTo(), c.Attempt(); e.State == journal.EffectUnknown {
			effect.LandsBy = c.LandsBy()
		}
		effect.Reversible = c.Tool.Undo != nil && !run.Undoes && slices.Contains(undoable, c)
		run.Effects, run.Exact.Results = append(run.Effects, effect), append(run.Exact.Results, e.Result())
		if s.Status.Ended() && e.State.Unsettled() {
			ask := c.OutcomeWait(journal.AskInDoubt, "the run ended before the outcome was known")
			if engine.Now() < c.ConfirmBy() {
				ask.For = journal.AskConfirmation
			}
			run.Doubts = append(run.Doubts, waitOf(c, ask))
		}
	}
	for _, left := range s.Standing() {
		run.Standing = append(run.Standing, Effect{
			Call: left.From, Tool: left.Tool, Key: left.Key, State: s.StateOf(left), Arguments: left.Arguments,
		})
	}
	if run = masked(r, run); s.Start.Errand != nil {
		run.Exact.Output = run.Output // it is a tool's result, and nobody's answer
	}
	for i, w := range run.Pending {
		if w.Kind == journal.AskApproval {
			run.Pending[i].Arguments = s.Call(journal.CallOfWait(w.Call)).Arguments
		}
	}
	return run
}

// Wait returns what a call waits for; nil if nothing.
func (run *Run) Wait(call string) *Wait {
	for i, w := range run.Pending {
		if w.Call == call {
			return &run.Pending[i]
		}
	}
	return nil
}

func failureOf(t *loop.Thread) *Failure {
	if t.End == nil {
		return nil
	}
	return (*Failure)(t.End.Failure)
}

func waitOf(c *loop.Call, ask *journal.Ask) Wait {
	w := Wait{
		Call: ask.ID(), Kind: ask.For, Agent: c.Agent.Name, Tool: c.Tool.Name, Arguments: c.Arguments,
		Writes: c.Tool.Writes(), Operator: ask.Operator, Text: ask.Reason, Summary: ask.Summary, Editable: ask.Editable,
		MaskedSummary: ask.Summary, Since: c.AskedAt, Expires: c.Expires(), Ask: c.Asks,
	}
	if ask.For.ForOutcome() {
		w.IdempotencyKey, w.LandsBy = c.WireKey(), c.LandsBy()
	}
	if ask.For == journal.AskApproval {
		steps := c.Tool.ApprovalSteps()
		if c.Judgement != nil && c.Tool.Approval == "" {
			steps = c.Judgement.Approvals
		}
		w.Steps, w.KeyFields, w.ApprovedBy = len(steps), c.Tool.Key, c.Approvers()
		w.Step = 1 + slices.IndexFunc(steps, func(step journal.ApprovalStep) bool { return step.Index == ask.Step })
	}
	if ask.For == journal.AskConfirmation {
		w.Expires = c.ConfirmBy()
	}
	if q := ask.Question; q != nil {
		w.Text, w.Schema, w.Form = q.Text, Schema(q.Schema), q.Schema
	}
	return w
}
