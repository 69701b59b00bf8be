package loop

import (
	"fmt"
	"slices"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
)

// This file holds what stops a run through no fault of its own: a model or a guardrail that is out of reach, and
// owners that die. The thread that meets such a fault halts where it stands, and the others go on as far as they
// can. The run then ends, in a way that the next owner undoes. Its driver may put it off in place of that end.

// Outage is a fault that a thread has met, and has not yet got past.
type Outage struct {
	journal.Failure
	// Patience is how long after Since it is worth waiting; zero for a fault that will not pass by itself.
	Patience time.Duration
	Since    journal.Time
	Tries    int
	// call is the one whose guardrail it is, since another of its step may have had a verdict.
	call string
}

// Until returns when the waiting ends.
func (o *Outage) Until() journal.Time { return o.Since.Add(o.Patience) }

// Outage returns the fault that the run would end for first; nil if it has none.
func (s *State) Outage() (first *Outage) {
	for _, t := range s.Threads {
		o := t.outage
		if o != nil && t.phase != phaseEnded && (first == nil || o.Until() < first.Until()) {
			first = o
		}
	}
	return first
}

// EndsInOutage returns the outage for which a record would end the run; nil for any other record.
func (s *State) EndsInOutage(r journal.Record) *Outage {
	if end, ok := r.Body.(*journal.End); ok && r.Thread == 0 && end.Failure != nil {
		if o := s.Outage(); o != nil && o.Code == end.Failure.Code {
			return o
		}
	}
	return nil
}

// Crashes counts the owners in a row that have died before the run got any answer, the last one included.
func (s *State) Crashes() int {
	if s.Status == journal.Running {
		return s.crashes + 1
	}
	return s.crashes
}

// Proven reports whether the run has got an answer since it last lost an owner.
func (s *State) Proven() bool { return s.crashes == 0 }

// Asking reports whether the thread has a step that awaits its reply.
func (t *Thread) Asking() bool { return t.phase == phaseAsking }

// halt stops a thread until the next owner. The time that it waited in vain does not count against limits.time.
func (s *State) halt(t *Thread, code, message string, passing bool) {
	o := &Outage{Failure: journal.Failure{Code: code, Message: message}, Since: s.Now, Tries: 1}
	if t.outage != nil {
		o.Since, o.Tries = t.outage.Since, t.outage.Tries+1
	}
	if passing {
		o.Patience = t.limits.Outage
	}
	t.outage, t.halted = o, true
	s.waived, s.waivedUntil = s.waived+s.Elapsed-max(t.waitsSince, s.waivedUntil), s.Elapsed
}

// noteAnswer keeps count of what a record says of the run's health.
func (s *State) noteAnswer(t *Thread, body journal.Body) {
	switch b := body.(type) {
	case *journal.Step:
		t.waitsSince = s.Elapsed
	case *journal.Reply:
		s.crashes, t.outage, t.waitsSince = 0, nil, s.Elapsed
	case *journal.Guard:
		if s.crashes = 0; !b.Unavailable && t.outage != nil && t.outage.call == b.Call && !t.halted {
			t.outage = nil
		}
	case *journal.ModelError:
		if s.crashes = 0; !b.Halts {
			t.outage = nil
		}
	case *journal.Result, *journal.Ask, *journal.Open, *journal.Found:
		s.crashes = 0
	}
}

// takeUp readies the threads for a new owner.
func (s *State) takeUp(b *journal.Resume) {
	s.crashes, s.retryAt = s.Crashes(), 0
	for _, undo := range s.unclose {
		undo()
	}
	for _, t := range s.Threads {
		if t.halted = false; s.Status.Ended() {
			t.outage = nil // whoever resumes a failed run grants it the whole wait again
		}
	}
	if s.unclose = nil; b.SetAside {
		s.Root().outage = nil
		s.halt(s.Root(), journal.CodeCrashed, fmt.Sprintf(
			"the run was set aside: %d servers in a row died while they drove it, before it got any further; "+
				"look in their logs for the cause, and then resume it", s.crashes), false)
	}
}

// keepOpen notes how to undo the closing of every thread and call, which is about to happen.
func (s *State) keepOpen() {
	for _, t := range s.Threads {
		was := *t
		was.Messages, was.window = slices.Clip(t.Messages), slices.Clip(t.window)
		s.unclose = append(s.unclose, func() { *t = was })
	}
	for _, c := range s.openCalls() {
		ask := c.Ask
		s.unclose = append(s.unclose, func() { c.Ask, c.Result = ask, nil })
	}
}
