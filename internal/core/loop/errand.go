package loop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
)

// This file holds what detached calls and undos have in common, and the first of the two. See [journal.Errand].

func (s *State) errandStart(id, title string, errand journal.Errand) *journal.Start {
	errand.Parent, errand.Bound, errand.State, errand.Masked = s.Start.ID, s.Bound, s.Values, slices.Clone(s.Masked.Values())
	was := s.Start
	return &journal.Start{
		Format: journal.Format, ID: id, Tenant: was.Tenant, Spec: was.Spec, Source: was.Source, Prompt: title,
		Session: was.Session, Caller: was.Caller, Origin: was.Origin, KeyRun: was.KeyRun, Trace: s.Trace, Errand: &errand,
		Notify: was.Notify, Private: was.Private, Hints: was.Hints,
	}
}

func (c *Call) as(role journal.OpenRole) journal.Open {
	return journal.Open{
		Role: role, Agent: c.Agent.Name, Tool: c.Tool.Name, Arguments: c.Arguments, Key: c.Key, From: c.ID, Attempt: c.write.attempt,
	}
}

func (s *State) applyOpen(t *Thread, b *journal.Open) error {
	agent := s.Start.Spec.Agent(b.Agent)
	if s.Start.Errand == nil || t.phase != phaseReady || agent == nil || agent.Tool(b.Tool) == nil || b.Arguments == "" {
		return errOutOfPlace
	}
	tool, watch := agent.Tool(b.Tool), (*Call)(nil)
	if b.Role == journal.OpenReverse {
		if len(s.Calls) == 0 || tool.Undo == nil {
			return errOutOfPlace
		}
		tool, watch = tool.Undo, s.Calls[len(s.Calls)-1]
	}
	t.phase, t.open, t.settled = phaseCalling, nil, 0
	s.openCall(t, llm.Call{Name: tool.Name, Arguments: b.Arguments})
	c := t.open[0]
	c.Request.ID, c.Agent, c.Tool, c.Arguments, c.Key = c.ID, agent, tool, b.Arguments, b.Key
	c.Open, c.Reverses, c.approvals = b, watch, slices.Clone(b.Approvals)
	if b.Role == journal.OpenDetached {
		c.write.attempt, c.write.sender = b.Attempt, s.Start.ID
	} else if c.watches() {
		c.write.attempt = b.Attempt
	}
	s.noteSensitive(tool.Sensitive, b.Arguments)
	return nil
}

func (s *State) advanceErrand(t *Thread, m *Move) {
	switch {
	case s.Start.Errand.Undo != nil:
		s.advanceUndo(t, m)
	case len(s.Calls) == 0:
		m.fail(t, journal.CodeTool, "the run has no call")
	case s.Calls[0].succeeded():
		m.decide(t, &journal.End{Output: json.RawMessage(s.outputOf(new(journal.Agent), s.Calls[0].Result.Text))})
	default:
		m.fail(t, journal.CodeTool, "%s", s.Calls[0].Result.Text)
	}
}

// detaches reports whether a call goes on as a run of its own, in place of a decision to wait.
func (s *State) detaches(c *Call, decision journal.Body) bool {
	ask, waits := decision.(*journal.Ask)
	if !waits || !ask.Operator || !c.Tool.Detach || c.Agent.Direct || c.Open != nil {
		return false
	}
	return !ask.For.ForOutcome() || c.standsFor(c.write.last)
}

// Detached returns the journal of the run that takes a call over, given the ledger's answer to its [Detach] action.
// That run is paused from the first, on the call's wait, so that no driver need find it before an operator can.
func (s *State) Detached(c *Call, answer *journal.Effect) ([]journal.Record, *State, error) {
	var m Move
	s.passStages(c, &m)
	ask, waits := m.Record.Body.(*journal.Ask)
	if !waits {
		return nil, nil, fmt.Errorf("call %s no longer waits", c.ID)
	}
	const id = "c1"
	open := c.as(journal.OpenDetached)
	if open.Approvals, open.Requires = c.approvals, s.requirementsOf(c); open.Attempt != answer.Entry.Attempt {
		open.Attempt = 0
	}
	var records []journal.Record
	for _, body := range []journal.Body{
		s.errandStart(answer.Entry.Detached, c.Tool.Name+", detached from run "+s.Start.ID, journal.Errand{}),
		&open,
		&journal.Effect{Call: id, Op: journal.OpNotice, Entry: answer.Entry, Destination: c.write.destination},
		edited(ask, func(ask *journal.Ask) { ask.Call, ask.Earlier = id, 0 }),
		&journal.Pause{},
	} {
		records = append(records, journal.Record{At: s.Now, Body: body})
	}
	child, err := Fold(s.plan, records)
	return records, child, err
}

// Reserved returns the key that a detached run, which has ended, may still hold, and why nothing came of it.
func (s *State) Reserved() (key, why string) {
	if len(s.Calls) == 0 || s.Calls[0].Open == nil || s.Calls[0].Open.Role != journal.OpenDetached {
		return "", ""
	}
	return s.Calls[0].Key, jsonx.Clip(cmp.Or(s.Root().End.Failure, new(journal.Failure)).Message, 500)
}
