package loop

import (
	"cmp"
	"fmt"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

const (
	// An effect of unknown outcome is sent again so many times by one owner, and so many times in all.
	maxResends, maxSends = 3, 10
	// maxChecks bounds the reconcile checks of one owner.
	maxChecks = 3
	backoff   = 250 * time.Millisecond
)

// settle learns the outcome of an attempt, or waits for it.
func (s *State) settle(c *Call, m *Move) {
	if c.write.last.Entry.State == journal.EffectAccepted {
		s.awaitConfirmation(c, m)
	} else {
		s.settleDoubt(c, m)
	}
}

// OutcomeWait returns the call's wait for the outcome of an attempt. Each attempt's has an id of its own, so that what an
// operator found of one cannot settle the next.
func (c *Call) OutcomeWait(kind journal.AskKind, reason string) *journal.Ask {
	return &journal.Ask{Call: c.ID, For: kind, Operator: true, Earlier: c.write.earlier, Reason: reason}
}

// awaitConfirmation never sends. Each owner asks the reconcile check once, unless it has only just had the answer.
func (s *State) awaitConfirmation(c *Call, m *Move) {
	last := c.write.last
	switch ask := c.OutcomeWait(journal.AskConfirmation, ""); {
	case c.checkable() && last.Op == journal.OpRead:
		m.act(c.action(Reconcile))
	case s.Now >= last.Entry.ConfirmBy:
		ask.For, ask.Reason = journal.AskInDoubt, "the backend accepted the call, and has not confirmed it in time (see "+
			"confirm_within)"
		fallthrough
	default:
		m.decide(c.Thread, ask)
	}
}

// The bounds on the time between two looks at an accepted effect, which doubles.
const firstLook, longestLook = 5 * time.Second, time.Hour

// nextLook returns when a call that waits for a confirmation is worth resuming. A confirmation wakes only the run
// that the entry names, so any other must look for itself.
func (s *State) nextLook(c *Call) journal.Time {
	e := &c.write.last.Entry
	if c.Tool.Reconcile == nil && e.Run == s.Start.ID {
		return e.ConfirmBy
	}
	return min(e.ConfirmBy, c.AskedAt.Add(min(max(c.AskedAt.Sub(e.FirstSent), firstLook), longestLook)))
}

// settleDoubt deals with a key whose outcome is unknown: send it again, ask the backend, or ask an operator.
func (s *State) settleDoubt(c *Call, m *Move) {
	if s.mayResend(c) {
		resend := c.action(Intend)
		resend.NotBefore = c.write.at.Add(backoff << (2 * c.write.resends))
		m.act(resend)
	} else if at, worthwhile := s.nextCheck(c); worthwhile {
		check := c.action(Reconcile)
		check.NotBefore = at
		m.act(check)
	} else {
		m.decide(c.Thread, c.OutcomeWait(journal.AskInDoubt, doubtReason(c)))
	}
}

// mayResend reports whether the backend would take the call for the request that it may already have.
func (s *State) mayResend(c *Call) bool {
	w, e := &c.write, &c.write.last.Entry
	sameRequest := c.standsFor(w.last) && !c.watches()
	recognised := c.Tool.Idempotent && e.Idempotent && !w.last.Forgotten
	if s.format1 {
		recognised = recognised && ledger.Remembered(e, c.Tool.Timeout, 24*time.Hour, s.Now)
	}
	return e.State.MayResend() && sameRequest && recognised && w.resends < maxResends && e.Sends < maxSends
}

// checkable reports whether what the reconcile check finds would be the attempt that holds the key.
func (c *Call) checkable() bool {
	check, last := c.Tool.Reconcile, c.write.last
	return check != nil && !last.Moved && !last.OtherTool && (check.ByKey || !last.Entry.AfterUndo)
}

// nextCheck returns when to ask the reconcile check, if it could still settle anything.
func (s *State) nextCheck(c *Call) (at journal.Time, worthwhile bool) {
	switch w := &c.write; {
	case !c.checkable() || w.checks >= maxChecks:
		return 0, false
	case w.checks == 0 || w.last.Op != journal.OpReconcile:
		return 0, true
	case w.last.Outcome == journal.EffectUnknown:
		return w.at.Add(backoff << w.checks), true
	}
	due, counts := settlesAt(c)
	return due, counts && due.Sub(s.Now) < s.timeLeft(s.Root())
}

// settlesAt returns the time from which a reconcile check's "not done" counts, if it ever does: the first
// request may still land until then.
func settlesAt(c *Call) (journal.Time, bool) {
	r := c.Tool.Reconcile
	if r == nil || r.Settle <= 0 || c.write.last == nil || c.write.last.Entry.State == journal.EffectAccepted {
		return 0, false
	}
	return c.write.last.Entry.Deadline.Add(r.Settle), true
}

// doubtReason tells the operator what happened, and why nothing else could settle it.
func doubtReason(c *Call) string {
	w := &c.write
	happened := "the call was sent, and its outcome was never recorded"
	switch {
	case w.outcome != nil:
		feedback := jsonx.Clip(cmp.Or(w.outcome.Feedback, "no answer"), 300)
		happened = fmt.Sprintf("the call was sent, and no clear answer came (%s)", feedback)
	case w.attempt == 0:
		happened = fmt.Sprintf("run %s sent this effect, and its outcome is not known", w.last.Entry.Run)
	}
	switch {
	case w.last.OtherTool:
		return happened + "; it was a call of " + w.last.Entry.Tool + ", which shares this key"
	case w.last.Moved:
		return happened + "; the tool now points elsewhere, so it was neither sent again nor checked"
	case c.Tool.Reconcile == nil:
		return happened + "; " + whyNotResent(c)
	case !c.checkable():
		return happened + "; an earlier attempt was undone, and the reconcile check could find that one, " +
			"since it does not ask by the idempotency key"
	}
	return happened + "; " + whyNotReconciled(c)
}

func whyNotResent(c *Call) string {
	switch e := &c.write.last.Entry; {
	case c.watches():
		return "it can be undone only once that is known"
	case !c.Tool.Idempotent:
		return "the tool is not idempotent and has no reconcile check"
	case !e.Idempotent:
		return "the tool was not idempotent at the time"
	case !c.made(e.Arguments):
		return "it had other arguments, so this call cannot stand in for it"
	case c.write.last.Forgotten:
		return "the backend may have forgotten its key (see idempotent_for), so it was not sent again"
	default:
		return fmt.Sprintf("it may not be sent again after %d sends", e.Sends)
	}
}

func whyNotReconciled(c *Call) string {
	switch _, counts := settlesAt(c); {
	case c.write.last.Outcome != journal.EffectNotDone:
		return "the reconcile check gave no answer"
	case counts:
		return "the reconcile check found nothing yet, and is asked again on a resume after the settle time"
	}
	return "the reconcile check found nothing, which counts only for a tool with a settle time"
}
