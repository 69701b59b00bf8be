package loop

import (
	"cmp"
	"fmt"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
)

// The gate is all that stands between a model's call and its tool. Its first stage, [State.validate], judges a whole
// reply at once. The rest follow in passGate, for one call at a time.

// passGate takes an accepted call to the first stage that stops it. A stage stops a call by making a decision, or by
// asking for an action. Every move begins at the top, and a new owner knows nothing of the ledger, so each stage is
// passed again, on fresh answers, after any wait and before the intent.
func (s *State) passGate(c *Call, m *Move) {
	if s.passStages(c, m); s.detaches(c, m.Record.Body) {
		m.Record = journal.Record{}
		m.act(c.action(Detach))
	}
}

func (s *State) passStages(c *Call, m *Move) {
	switch {
	case s.readKey(c, m):
	case s.answerForUndo(c, m):
	case s.answerFromKey(c, m):
	case s.stopAtTwin(c, m):
	case s.stopAtUndone(c, m):
	case s.waitForSwitch(c, m):
	case s.judge(c, m):
	case s.askBackend(c, m):
	case s.askApprovers(c, m):
	default:
		s.intend(c, m)
	}
}

// readKey learns what the ledger says of a write's key, and waits while another run is sending it.
func (s *State) readKey(c *Call, m *Move) (stopped bool) {
	switch w := &c.write; {
	case !s.usesLedger(c):
		return false
	case !w.fresh:
		m.act(c.action(ReadKey))
	case w.last.Stranger:
		return false
	case w.last.Busy() && (w.last.Twin == nil || !w.involved):
		m.act(c.action(AwaitKey))
	default:
		return false
	}
	return true
}

// answerFromKey stops a call that is no new attempt: its key is taken, or its own attempt is over.
func (s *State) answerFromKey(c *Call, m *Move) (stopped bool) {
	t, w := c.Thread, &c.write
	if !s.usesLedger(c) {
		return s.answerFromRun(c, m)
	}
	switch state := w.last.Entry.State; {
	case w.last.Stranger && c.foreign():
		m.decide(t, s.doneBefore(c, w.last))
	case w.last.Entry.DetachedFrom(s.Start.ID), state == journal.EffectAccepted && !w.involved && !c.standsFor(w.last):
		m.decide(t, s.underWay(c))
	case state.Unsettled():
		s.settle(c, m)
	case !state.HoldsKey() && !w.involved:
		return false
	case !state.HoldsKey() && w.outcome != nil && w.outcome.Question != nil:
		m.decide(t, &journal.Ask{Call: c.ID, For: journal.AskQuestion, Question: w.outcome.Question})
	case c.Tool.Refreshes && s.settledResult(c).Reason == journal.ReasonRepeat:
		m.act(c.action(Refresh))
	default:
		m.decide(t, s.settledResult(c))
	}
	return true
}

// answerFromRun is answerFromKey for a dry run, whose only ledger is its own list of effects.
func (s *State) answerFromRun(c *Call, m *Move) (stopped bool) {
	if e := s.effect(c.Key); e != nil && e.State.HoldsKey() && !e.State.InDoubt() && !e.freed {
		earlier := journal.Entry{Tool: e.Call.Tool.Name, Arguments: e.Call.Arguments, Result: e.result}
		read := &journal.Effect{Entry: earlier}
		if !s.format1 {
			read.OtherTool, read.Since = earlier.Tool != c.Tool.Name, s.doneSince(c)
		}
		m.decide(c.Thread, s.doneBefore(c, read))
	}
	return m.decided()
}

// stopAtTwin refuses a call while the same one from another run may have happened, as when a command is typed again
// after a kill. It cannot take that one's result: with no subjects, the two callers may be different people.
func (s *State) stopAtTwin(c *Call, m *Move) (stopped bool) {
	if !s.usesLedger(c) {
		return false
	}
	twin := cmp.Or(s.barred[c.Key], c.write.last.Twin)
	if twin != nil {
		m.decide(c.Thread, s.Failure(c, journal.ReasonTwin, fmt.Sprintf(
			"Nothing was sent. The same call was sent earlier (run %s, call %s) and may have gone through: its outcome "+
				"is unknown. Do not try again. That run must be resumed, or its call resolved, first.", twin.Run, twin.Call)))
	}
	return twin != nil
}

// stopAtUndone refuses a call if what it requires has been undone since the call was accepted.
func (s *State) stopAtUndone(c *Call, m *Move) (stopped bool) {
	if refusal := s.checkRequires(c.Tool); refusal != nil && c.Open == nil && !s.format1 {
		m.decide(c.Thread, s.Failure(c, refusal.Reason, refusal.Text))
	} else if s.usesLedger(c) && c.write.last.Unmet != "" {
		m.decide(c.Thread, s.Failure(c, journal.ReasonRequires,
			fmt.Sprintf("%s was not sent: it requires %s, which has been undone meanwhile.", c.Tool.Name, c.write.last.Unmet)))
	}
	return m.decided()
}

// waitForSwitch stops a call whose intent found its tool disabled. The next owner tries again from the top.
func (s *State) waitForSwitch(c *Call, m *Move) (stopped bool) {
	if s.usesLedger(c) && c.write.last.Disabled != nil {
		reason := c.write.last.Disabled.Reason
		m.decide(c.Thread, &journal.Ask{Call: c.ID, For: journal.AskDisabled, Operator: true, Reason: reason})
	}
	return m.decided()
}

// askBackend has the reconcile check look for an effect that the ledger does not know of. It follows the policy, since
// the caller gets what it finds, and the key with it.
func (s *State) askBackend(c *Call, m *Move) (stopped bool) {
	switch last := c.write.last; {
	case !s.usesLedger(c) || c.Tool.Reconcile == nil || !c.Tool.Reconcile.Before:
		return false
	case last.Entry.State == journal.EffectUndone || last.Entry.AfterUndo:
		return false // it would find the attempt that was undone
	case last.Op != journal.OpReconcile:
		m.act(c.action(Reconcile))
	case last.Outcome == journal.EffectUnknown:
		text := "Nothing was done, because the check for an earlier attempt failed: " + last.Feedback
		m.decide(c.Thread, s.Failure(c, journal.ReasonNotDone, text))
	default:
		return false
	}
	return true
}

// judge has the tool's policy look things up, check its rules and then its quotas, and say who must approve. It also
// stops a read whose result the policy has withheld. The stages within a judgement are in engine/judge.go.
func (s *State) judge(c *Call, m *Move) (stopped bool) {
	switch {
	case c.judgedAt != 0 && c.Judgement.Refusal != nil:
		refusal := c.Judgement.Refusal
		result := s.Failure(c, refusal.Reason, refusal.Text)
		result.Rule = refusal.Rule
		m.decide(c.Thread, result)
	case c.judgedAt == 0 && (c.Tool.Judged || s.Start.DryRun && c.Tool.Undo != nil):
		m.act(c.action(Judge))
	default:
		return false
	}
	return true
}

// askApprovers asks for each step in turn. The key is not held meanwhile, since an approval may take days.
func (s *State) askApprovers(c *Call, m *Move) (stopped bool) {
	if !s.usesLedger(c) {
		return false
	}
	steps, summary := c.Tool.ApprovalSteps(), ""
	if c.Tool.Judged {
		if summary = c.Judgement.Summary; c.Tool.Approval == "" {
			steps = c.Judgement.Approvals
		}
	}
	for _, step := range steps {
		var again string
		switch given := c.approvalOf(step.Index); {
		case given == nil:
		case ledger.Elsewhere(given.Destination, c.write.destination):
			again = "the tool now points to another destination than the one that was approved, so nothing was sent. " +
				"Approve only if the call is meant for the new one"
		case given.Summary != summary:
			again = "what the call would do has changed since it was approved, so nothing was sent"
		default:
			continue
		}
		m.decide(c.Thread, &journal.Ask{
			Call: c.ID, For: journal.AskApproval, Step: step.Index, Earlier: c.approvalsAsked,
			Operator: step.Operator, Editable: step.Editable, Summary: summary, Reason: again,
		})
		return true
	}
	return false
}

// intend lets a call out. A write is sent only once its intent is stored, and in a dry run never.
func (s *State) intend(c *Call, m *Move) {
	switch {
	case !c.Tool.Writes():
		m.act(c.action(RunTool))
	case s.Start.DryRun:
		m.decide(c.Thread, s.simulated(c))
	default:
		m.act(c.action(Intend))
	}
}

func (s *State) usesLedger(c *Call) bool { return c.Tool.Writes() && !s.Start.DryRun }

func (c *Call) action(kind ActionKind) Action { return Action{Kind: kind, Thread: c.Thread, Call: c} }
