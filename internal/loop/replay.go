package loop

import (
	"fmt"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/internal/journal"
	"github.com/estribo-go/estribo/internal/jsonx"
)

// Divergence is the first place at which the loop does not do what a journal says was done.
type Divergence struct {
	// Record is the index of the record, and Step the step that it belongs to.
	Record, Step int
	// Recorded and Replayed say what each side did.
	Recorded, Replayed string
}

func (d *Divergence) Error() string {
	return fmt.Sprintf("step %d differs: the journal has %s, but the loop gives %s", d.Step, d.Recorded, d.Replayed)
}

// Replay drives the loop over a journal, with no model, tool or clock, and checks that every request and
// decision comes out as recorded. It returns the state as far as they agree, and a [*Divergence] if they part.
func Replay(plan *Plan, records []journal.Record) (*State, error) {
	s := New(plan)
	var m Move
	for i, r := range records {
		if s.Start != nil && !unasked(r.Body) {
			s.Next(&m)
			if !m.expects(r) {
				return s, &Divergence{Record: i, Step: s.stepOf(r), Recorded: Gist(r.Body), Replayed: m.gist()}
			}
		}
		if err := s.Apply(r); err != nil {
			return s, err
		}
	}
	return s, nil
}

// unasked reports whether a record comes from outside, rather than from a move of the loop.
func unasked(body journal.Body) bool {
	switch body.(type) {
	case *journal.Resume, *journal.Suspend, *journal.Tick, *journal.Cancel:
		return true
	}
	return decidedOutside(body)
}

func (s *State) stepOf(r journal.Record) int {
	if _, opens := r.Body.(*journal.Step); opens || r.Thread < 0 || r.Thread >= len(s.Threads) {
		return s.Root().Spent.Steps + 1
	}
	return s.Threads[r.Thread].Step
}

func (m *Move) expects(r journal.Record) bool {
	if m.decided() {
		return m.Record.Thread == r.Thread && Gist(m.Record.Body) == Gist(r.Body)
	}
	return slices.ContainsFunc(m.Actions, func(a Action) bool { return a.Thread.ID == r.Thread && a.answeredBy(r.Body) })
}

func (a Action) answeredBy(body journal.Body) bool {
	switch b := body.(type) {
	case *journal.Reply, *journal.ModelError:
		return a.Kind == Generate
	case *journal.Guard:
		return a.Kind == GuardInput && b.On == journal.GuardInput || a.Kind == GuardOutput && b.On == journal.GuardOutput ||
			a.Kind == GuardCall && b.Call == a.Call.ID
	case *journal.Result:
		return a.Kind == RunTool && b.Call == a.Call.ID && b.Rule == ""
	case *journal.Ask:
		return a.Kind == RunTool && b.Call == a.Call.ID && b.For == journal.AskQuestion
	case *journal.Effect:
		kinds := map[journal.EffectOp][]ActionKind{
			journal.OpRead: {ReadKey, AwaitKey, Intend}, journal.OpIntent: {Intend}, journal.OpOutcome: {Send}, journal.OpReconcile: {Reconcile},
		}
		return slices.Contains(kinds[b.Op], a.Kind) && b.Call == a.Call.ID
	}
	return false
}

func (m *Move) gist() string {
	if m.decided() {
		return Gist(m.Record.Body)
	}
	var due []string
	for _, a := range m.Actions {
		text := a.Kind.String()
		if a.Call != nil {
			text += " for " + a.Call.ID + " (" + a.Call.Request.Name + ")"
		}
		due = append(due, text)
	}
	if due == nil {
		return "nothing more"
	}
	return strings.Join(due, " and ")
}

func (k ActionKind) String() string {
	return [...]string{
		"a model call", "an input guardrail", "a call guardrail", "an output guardrail", "a tool call",
		"a ledger read", "a wait for the key", "an intent", "a send", "a reconcile check",
	}[k]
}

// Gist says what a record decides, leaving out the runtime's wording, which a later release may change.
func Gist(body journal.Body) string {
	switch b := body.(type) {
	case *journal.Step:
		return fmt.Sprintf("request %s (tool choice %q, notice %t)", b.Digest, b.Choice, b.Notice != "")
	case *journal.Check:
		var verdicts []string
		for _, v := range b.Calls {
			if v.Refusal != nil {
				verdicts = append(verdicts, "refused by "+v.Refusal.Rule)
			} else {
				verdicts = append(verdicts, strings.TrimSpace("accepted "+v.Key+" "+string(v.Arguments)))
			}
		}
		return "calls " + strings.Join(verdicts, ", ")
	case *journal.Mistake:
		return "a reply refused by " + b.Rule
	case *journal.Spawn:
		return "a subagent for " + b.Call
	case *journal.Result:
		return fmt.Sprintf("a result for %s (error %t, rule %q)", b.Call, b.IsError, b.Rule)
	case *journal.Effect:
		return fmt.Sprintf("a ledger %s for %s", b.Op, b.Call)
	case *journal.Ask:
		return fmt.Sprintf("a pause of %s for %s (operator %t)", b.Call, b.For, b.Operator)
	case *journal.Compact:
		return fmt.Sprintf("a compaction of %d messages", b.From)
	case *journal.Handoff:
		return "a handoff to " + b.Agent
	case *journal.End:
		if b.Failure != nil {
			return "a failure with the code " + b.Failure.Code
		}
		output, _ := jsonx.Canonical(string(b.Output))
		return "the output " + output
	}
	return "a " + body.Kind() + " record"
}
