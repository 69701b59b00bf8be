package loop

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// Pending returns the calls that are waiting for a person.
func (s *State) Pending() (calls []*Call) {
	for _, c := range s.openCalls() {
		if c.Ask != nil {
			calls = append(calls, c)
		}
	}
	return calls
}

// Expires returns when a waiting call stops waiting; zero for an outcome or a switch, for which it waits for ever.
func (c *Call) Expires() journal.Time {
	if c.Ask == nil || !c.Ask.For.Decidable() {
		return 0
	}
	return c.AskedAt.Add(c.Thread.limits.Pause)
}

func (s *State) expired(c *Call, now journal.Time) bool {
	return c.Expires() != 0 && now >= c.Expires()
}

// wakeAt returns when a paused run can go on with no decision; zero if it cannot.
func (s *State) wakeAt() (at journal.Time) {
	for _, c := range s.Pending() {
		due := c.Expires()
		if settles, counts := settlesAt(c); c.Ask.For.ForOutcome() && counts && settles > c.AskedAt {
			due = settles
		}
		if c.Ask.For == journal.AskConfirmation {
			due = s.nextLook(c)
		}
		if due != 0 && (at == 0 || due < at) {
			at = due
		}
	}
	return at
}

// CanGoOn reports whether driving the run now could change it.
func (s *State) CanGoOn(now journal.Time) bool {
	if s.Start.Origin == journal.OriginImport {
		return false
	}
	if s.Status != journal.Paused {
		return !s.Status.Ended() || s.retriable()
	}
	for _, c := range s.Pending() {
		if !c.Ask.For.Decidable() || s.expired(c, now) {
			return true
		}
	}
	return false
}

// Enabled returns the records that queue a paused run, one for each call that waits for a tool which is on again.
func (s *State) Enabled(switches *journal.Switches) (records []journal.Record) {
	if s.Status != journal.Paused || s.Start.Origin == journal.OriginImport {
		return nil
	}
	for _, c := range s.Pending() {
		if c.Ask.For == journal.AskDisabled && switches.Stopping(s.Start.Tenant, c.Tool.Name) == nil {
			records = append(records, journal.Record{Thread: c.Thread.ID, Body: &journal.Effect{Call: c.ID, Op: journal.OpNotice}})
		}
	}
	return records
}

// CanCancel reports whether the run has yet to end for good.
func (s *State) CanCancel() bool { return !s.Status.Ended() || s.retriable() }

// Decide checks an approval, a denial or an answer, and returns its record. A decision that comes too late
// is recorded as the wait's expiry.
func (s *State) Decide(d journal.Decision, operator bool, now journal.Time) (journal.Record, error) {
	wait := d.Call
	d.Call = journal.CallOfWait(wait)
	c, err := s.callToDecide(d.Call)
	if err != nil {
		return journal.Record{}, err
	}
	fits := c.Ask != nil && c.Ask.ID() == wait && c.Ask.For.Takes(d.Ruling)
	switch {
	case !fits:
		return journal.Record{}, s.tooLate(c, wait, d.Ruling)
	case c.Ask.Operator && !operator:
		return journal.Record{}, fmt.Errorf("%w: %s (%s)", journal.ErrOperator, wait, c.Tool.Name)
	case s.expired(c, now):
		d = journal.Decision{Call: c.ID, Ruling: journal.Expired}
	case d.Arguments != nil:
		if d.Arguments, err = s.edit(c, &d); err != nil {
			return journal.Record{}, err
		}
	case d.Ruling == journal.Answered && c.Ask.Question != nil && c.Ask.Question.Schema != nil:
		if err := s.checkAnswer(c.Ask.Question, &d); err != nil {
			return journal.Record{}, err
		}
	}
	return journal.Record{At: now, Thread: c.Thread.ID, Body: &d}, nil
}

// tooLate says what became of a wait that is not open for a ruling.
func (s *State) tooLate(c *Call, wait string, ruling journal.Ruling) error {
	for _, made := range slices.Backward(c.Decided) {
		switch {
		case made.Wait != wait:
		case c.Ask == nil || c.Ask.For == journal.AskInDoubt:
			return fmt.Errorf("%w: %s was %s", journal.ErrDecided, wait, made.Ruling)
		case c.Ask.ID() != wait:
			return fmt.Errorf("%w: %s was %s, and now waits as %s", journal.ErrDecided, wait, made.Ruling, c.Ask.ID())
		case made.Ruling == ruling: // its call has a question now
			return fmt.Errorf("%w: %s was %s", journal.ErrDecided, wait, made.Ruling)
		}
	}
	if c.write.last != nil && c.write.last.Entry.DetachedFrom(s.Start.ID) {
		return fmt.Errorf("%w: %s goes on as run %s; decide it there", journal.ErrNotWaiting, c.ID, c.DetachedTo())
	}
	return s.notWaiting(wait)
}

// checkAnswer holds an answer to its question's schema. Where that has one field, the bare value will do.
func (s *State) checkAnswer(q *journal.Question, d *journal.Decision) error {
	answer, err := jsonx.Normal(d.Text)
	if err != nil {
		answer = jsonx.Quote(d.Text)
	}
	readings := []string{answer}
	if fields := jsonx.Members(jsonx.Members(string(q.Schema)).Get("properties")); len(fields) == 1 {
		for _, value := range []string{answer, jsonx.Quote(d.Text)} {
			readings = append(readings, jsonx.Object{{Name: fields[0].Name, Value: value}}.String())
		}
	}
	for _, reading := range readings {
		if s.plan.problems(q.Schema, reading) == nil {
			d.Text = reading
			return nil
		}
	}
	return fmt.Errorf("the answer must be JSON that fits %s: %s",
		q.Schema, strings.Join(s.plan.problems(q.Schema, answer), "; "))
}

// Resolve checks an operator's word on an effect of unknown outcome, and returns the call and the change.
func (s *State) Resolve(
	word journal.Effect, result string, operator bool, now journal.Time,
) (*Call, ledger.Change, error) {
	wait := word.Call
	word.Call = journal.CallOfWait(wait)
	c, err := s.callToDecide(word.Call)
	switch {
	case err != nil:
	case !operator:
		err = fmt.Errorf("%w: %s", journal.ErrOperator, c.ID)
	case c.write.last != nil && c.write.last.Entry.DetachedFrom(s.Start.ID):
		err = fmt.Errorf("%w: %s goes on as run %s; decide it there",
			journal.ErrNotWaiting, c.ID, c.write.last.Entry.Detached)
	case c.write.involved && !c.write.last.Entry.State.Unsettled(), c.resolved && c.Ask == nil:
		err = fmt.Errorf("%w: the outcome of %s is known", journal.ErrDecided, c.ID)
	case !c.write.involved:
		err = s.notWaiting(c.ID)
	case wait != c.OutcomeWait(journal.AskInDoubt, "").ID():
		err = fmt.Errorf("%w: %s now waits on the attempt %s; look for that key in the backend, and resolve %s",
			journal.ErrNotWaiting, c.ID, c.WireKey(), c.OutcomeWait(journal.AskInDoubt, "").ID())
	case word.Outcome == journal.EffectNotDone && now < c.LandsBy():
		err = fmt.Errorf("the request of %s may still land until %s, in %s. Look in the backend again after that, and then "+
			"resolve it",
			c.ID, (c.LandsBy() + 999).UTC().Format(time.RFC3339), (c.LandsBy().Sub(now) + time.Second).Truncate(time.Second))
	}
	if err != nil {
		return nil, ledger.Change{}, err
	}
	change := s.Change(c.action(ReadKey), c.write.last.Entry.Destination, now)
	word.Op = journal.OpResolve
	change.Record, change.Result = word, result
	return c, change, nil
}

// LandsBy returns the last moment at which a call's request may reach its backend, as far as its tool says.
func (c *Call) LandsBy() journal.Time {
	if c.write.last.Entry.State == journal.EffectAccepted {
		return 0 // it has landed
	}
	if at, counts := settlesAt(c); counts {
		return at
	}
	return c.write.last.Entry.Deadline
}

func (s *State) callToDecide(id string) (*Call, error) {
	if s.Start.Origin == journal.OriginImport {
		return nil, errors.New("an imported run is only data, and cannot be decided")
	}
	if c := s.Call(id); c != nil {
		return c, nil
	}
	return nil, s.notWaiting(id)
}

func (s *State) notWaiting(id string) error {
	var waiting []string
	for _, c := range s.Pending() {
		verb := map[journal.AskKind]string{
			journal.AskApproval: "approve or deny", journal.AskQuestion: "answer",
			journal.AskInDoubt: "resolve", journal.AskConfirmation: "resolve",
			journal.AskDisabled: "enable the tool of",
		}[c.Ask.For]
		waiting = append(waiting, fmt.Sprintf("%s %s (%s)", verb, c.Ask.ID(), c.Tool.Name))
	}
	if waiting == nil {
		return fmt.Errorf("%w: %.40q; the run is %s and waits for nothing", journal.ErrNotWaiting, id, s.Status)
	}
	return fmt.Errorf("%w: %.40q; you can %s", journal.ErrNotWaiting, id, strings.Join(waiting, ", or "))
}

// Attempt returns the number of the latest attempt that a writing call knows of; zero if none.
func (c *Call) Attempt() int {
	if c.write.last == nil {
		return 0
	}
	return c.write.last.Entry.Attempt
}

// WireKey returns the idempotency key of that attempt.
func (c *Call) WireKey() string { return ledger.WireKey(c.Key, c.Attempt()) }

// ConfirmBy returns when a call's accepted effect falls into doubt; zero if it has none.
func (c *Call) ConfirmBy() journal.Time {
	if c.write.last == nil || c.write.last.Entry.State != journal.EffectAccepted {
		return 0
	}
	return c.write.last.Entry.ConfirmBy
}

// DetachedTo returns the run of its own in which the call's effect went on; "" if there is none.
func (c *Call) DetachedTo() string {
	if c.Open != nil || c.write.last == nil {
		return ""
	}
	return c.write.last.Entry.Detached
}

// Approvers names those who approved a call and gave their names.
func (c *Call) Approvers() (names []string) {
	for _, a := range c.approvals {
		if a.By != "" {
			names = append(names, a.By)
		}
	}
	return names
}

func (c *Call) approvalOf(step int) *journal.Approval {
	if i := slices.IndexFunc(c.approvals, func(a journal.Approval) bool { return a.Step == step }); i >= 0 {
		return &c.approvals[i]
	}
	return nil
}
