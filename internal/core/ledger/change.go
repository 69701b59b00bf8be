package ledger

import (
	"cmp"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// Grace is how long past its deadline a held key waits for its owner to record the outcome.
const Grace = 2 * time.Second

// DefaultLifetime is how long a backend is trusted to remember an idempotency key. Qonto's API keeps one for 30
// minutes, PayPal's Orders API for 6 hours, and Stripe for 24.
const DefaultLifetime = 30 * time.Minute

// DefaultConfirmWithin is how long an accepted effect waits for its confirmation before it is in doubt.
const DefaultConfirmWithin = 24 * time.Hour

// Remembered reports whether a backend would still know an attempt's wire key, were it sent again now. The end of
// the key's lifetime is left unused, for a request that lands late and for clocks that differ.
func Remembered(e *journal.Entry, timeout, lifetime time.Duration, now journal.Time) bool {
	return now.Add(timeout).Sub(e.FirstSent) < lifetime-min(time.Hour, lifetime/2)
}

// Change is one exchange with the ledger, before the ledger has answered.
type Change struct {
	// Record is what goes into the journal, once Apply has filled in the answer.
	Record journal.Effect
	// Seen is the entry on which the decision to act was based.
	Seen journal.Entry
	// Claim describes the call, for a change that begins an attempt.
	Claim journal.Entry
	// Timeout is how long an intent may be acted on.
	Timeout time.Duration
	// Lifetime is how long the backend remembers a key.
	Lifetime time.Duration
	// FormerName is the tool's name before it was renamed.
	FormerName string
	// Fields are the arguments that identify the effect; none means all.
	Fields []string
	// Private says that an attempt is its own caller's alone, as under rules or on a private server.
	Private bool
	// Judged is when the tool's policy let the call pass.
	Judged journal.Time
	// Secrets are pinned credentials, which an attempt of format 1 has among its arguments.
	Secrets []jsonx.Path
	// Spellings, on a read, are the keys that the effect may have: see [Identity.Spellings].
	Spellings []string
	// Began is when the call first read its key. It waits only for the twins that were under way by then.
	Began journal.Time
	// Result is the result of an effect reported as done or accepted.
	Result        string
	ConfirmWithin time.Duration
	// Requires holds the effects that must stand for a new attempt to begin.
	Requires []journal.Requirement
	// Disabled is the switch that stops new attempts of the tool, if there is one.
	Disabled *journal.Switch
	// Involved says that the call has sent the effect, or has taken on settling it.
	Involved bool
	Undoing
}

// Apply answers a change, given the entry as it is stored now and whether its holder, if it is held, still
// has a live owner. It returns the record, and the entry to store with it in one commit; nil if the entry
// stays as it is. If that commit loses the compare-and-swap, read the entry and apply the change again.
func (c *Change) Apply(current journal.Entry, holderLive bool, now journal.Time) (*journal.Effect, *journal.Entry) {
	record := c.Record
	abandoned := current.State == journal.EffectHeld && (!holderLive || now > current.Deadline.Add(Grace))
	next, changed := c.next(current, abandoned, now)
	if !changed {
		if record.Op == journal.OpIntent || record.Op == journal.OpDetach {
			record.Op = journal.OpRead
		}
		record.Abandoned = abandoned
		return c.describe(record, current, now), nil
	}
	next.Version = current.Version + 1
	return c.describe(record, next, now), &next
}

// describe adds an entry to a record, with how the attempt that holds the key differs from the call.
func (c *Change) describe(record journal.Effect, e journal.Entry, now journal.Time) *journal.Effect {
	record.Entry, record.Moved, record.OtherTool = e, c.moved(e), c.otherTool(e)
	record.Stranger = c.stranger(e)
	record.Forgotten = e.State.MayResend() && e.Idempotent && !Remembered(&e, c.Timeout, c.Lifetime, now)
	if record.Op == journal.OpRead {
		record.Destination = c.Claim.Destination
	}
	return &record
}

func (c *Change) next(e journal.Entry, abandoned bool, now journal.Time) (journal.Entry, bool) {
	unchanged := e.Version == c.Seen.Version
	sameAttempt := e.Attempt == c.Seen.Attempt && e.Attempt > 0
	op, outcome := c.Record.Op, c.Record.Outcome
	switch {
	case op == journal.OpConfirm || op == journal.OpReopen:
		return c.hear(e, now)

	case op == journal.OpRead || e.State == journal.EffectDone || e.State == journal.EffectPending:
		return e, false

	case op == journal.OpIntent:
		// The decision to send again may be old: its process can have been frozen since.
		resendable := e.State.MayResend() && !c.moved(e) && !c.otherTool(e) && !c.stranger(e) &&
			Remembered(&e, c.Timeout, c.Lifetime, now)
		if !unchanged || e.State.HoldsKey() && !resendable {
			return e, false
		}
		if !e.State.HoldsKey() {
			e = c.newAttempt(e, now)
		}
		e.State, e.Run, e.Call = journal.EffectHeld, c.Claim.Run, c.Claim.Call
		e.Sends++
		e.Deadline = max(e.Deadline, now.Add(c.Timeout))
		return e, true

	case op == journal.OpDetach && unchanged:
		return c.detach(e, now), true

	case op == journal.OpReconcile && !c.Seen.State.Unsettled():
		// The check before a first send: only an effect that it finds is worth an entry.
		if outcome != journal.EffectDone && outcome != journal.EffectAccepted || e.State.HoldsKey() {
			return e, false
		}
		return c.succeed(c.newAttempt(e, now), now), true

	case !sameAttempt || op == journal.OpDetach || e.State == journal.EffectUndone:
		return e, false

	case op == journal.OpResolve:
		// An operator who found nothing cannot speak for a send that came after the ones they knew of.
		sending := e.State == journal.EffectHeld && !abandoned
		if !e.State.Unsettled() || sending || outcome != journal.EffectDone && e.Sends != c.Seen.Sends {
			return e, false
		}
		return c.settle(e, "Done, as an operator has confirmed."), true

	case outcome == journal.EffectDone, outcome == journal.EffectAccepted && e.State.InDoubt():
		// A success is true whenever it is learnt, whoever has touched the key since.
		return c.succeed(e, now), true

	case !unchanged:
		// Someone has sent it again or settled it since, so this news is stale.
		return e, false

	case op == journal.OpReconcile:
		if outcome != journal.EffectNotDone || !c.Record.Final {
			return e, false
		}
		return c.settle(e, ""), true

	case outcome == journal.EffectNotDone && e.Sends == 1:
		e.State = journal.EffectNotDone
		return e, true
	}
	// The refusal of a second send says nothing of the first.
	e.State = journal.EffectUnknown
	return e, true
}

// succeed takes the backend's answer that it has done or accepted an attempt.
func (c *Change) succeed(e journal.Entry, now journal.Time) journal.Entry {
	e.State, e.Result, e.Receipt = c.Record.Outcome, c.Result, c.Record.Outcome == journal.EffectAccepted
	if e.Receipt {
		e.ConfirmBy = now.Add(c.ConfirmWithin)
	}
	return e
}

// settle takes someone's verdict on an attempt. If that brings no result, the receipt stands in, or else the given
// text.
func (c *Change) settle(e journal.Entry, otherwise string) journal.Entry {
	switch e.State = c.Record.Outcome; {
	case e.State != journal.EffectDone:
		e.Result, e.Receipt = "", false
	case c.Result != "" || e.Result == "":
		e.Result, e.Receipt = cmp.Or(c.Result, otherwise), false
	}
	return e
}

// detach gives a key to the run that the claim names: reserved if it is free, and otherwise as it stands.
func (c *Change) detach(e journal.Entry, now journal.Time) journal.Entry {
	switch {
	case !e.State.HoldsKey():
		e = c.newAttempt(e, now)
		e.State, e.Takes = journal.EffectPending, nil
	case e.State == journal.EffectHeld:
		e.State = journal.EffectUnknown
	}
	e.Detached, e.Run, e.Call = c.Claim.Detached, c.Claim.Detached, "c1"
	return e
}

// Release returns a key's next version once the detached run that had it has ended; nil if it stays as it is.
func Release(e journal.Entry, run, why string) *journal.Entry {
	if e.Detached != run || !e.DetachedFrom("") {
		return nil
	}
	if e.Detached, e.Version = "", e.Version+1; e.State == journal.EffectPending {
		e.State, e.Result = journal.EffectNotDone, why
	}
	return &e
}

// moved errs on the safe side. A doubt is left alone unless the two are the same, while a tool that has only now
// begun to say where it points still gets its stored results.
func (c *Change) moved(e journal.Entry) bool {
	if e.State.Unsettled() {
		return !SameDestination(e.Destination, c.Claim.Destination)
	}
	return e.State.HoldsKey() && Elsewhere(e.Destination, c.Claim.Destination)
}

func (c *Change) otherTool(e journal.Entry) bool {
	return e.State.HoldsKey() && e.Tool != c.Claim.Tool && e.Tool != c.FormerName
}

// stranger keeps one customer from another's result. A repeat skips the rules, which would otherwise have refused them.
func (c *Change) stranger(e journal.Entry) bool {
	if !c.Private || !e.State.HoldsKey() {
		return false
	}
	for name, hash := range e.Bound {
		if c.Claim.Bound[name] != hash {
			return true
		}
	}
	return e.Subject != c.Claim.Subject
}

func (c *Change) newAttempt(previous journal.Entry, now journal.Time) journal.Entry {
	e := c.Claim
	e.Attempt, e.FirstSent = previous.Attempt+1, now
	e.AfterUndo = previous.AfterUndo || previous.State == journal.EffectUndone
	return e
}
