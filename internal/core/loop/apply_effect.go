package loop

import (
	"cmp"
	"slices"

	"github.com/estribo-go/estribo/internal/core/journal"
)

func (s *State) applyEffect(c *Call, b *journal.Effect) error {
	inPlace := c.Result == nil && (b.Op == journal.OpOutcome) == (s.sending == c)
	if !c.Tool.Writes() || !inPlace && !b.Op.FromOutside() {
		return errOutOfPlace
	}
	w, e := &c.write, &b.Entry
	wasOpen := w.last != nil && w.last.Entry.State.Unsettled()
	switch b.Op {
	case journal.OpRead:
		c.Key, w.destination = cmp.Or(b.Key, c.Key), b.Destination
		if w.began == 0 && b.Twin != nil {
			w.began = max(s.Now, b.Twin.Sent) // its clock may be ahead
		}
	case journal.OpIntent:
		s.sending, w.involved, w.checks = c, true, 0
		if e.Sends == 1 {
			w.attempt, w.sender = e.Attempt, e.Run
		} else {
			w.resends++
		}
	case journal.OpOutcome:
		s.sending, w.outcome = nil, b
		s.Values = withValues(s.Values, b.State)
	case journal.OpReconcile:
		w.involved = w.involved || wasOpen
		w.checks++
	case journal.OpDetach:
		w.involved, w.sender = true, e.Detached
	case journal.OpResolve:
		s.sending, c.Ask, c.resolved = nil, nil, true
		s.wake()
	case journal.OpNotice:
		if w.destination = cmp.Or(b.Destination, w.destination); c.Ask != nil && !c.Ask.For.Decidable() {
			c.Ask = nil
			s.wake()
		}
	}
	if w.waited && !s.format1 && e.Attempt != w.last.Entry.Attempt && e.State.Unsettled() {
		w.waited, w.earlier = false, w.earlier+1
	}
	w.last, w.fresh, w.at, c.judgedAt = b, true, s.Now, 0
	s.noteSensitiveInText(c.Tool.Sensitive, e.Result)
	s.noteSensitive(c.Tool.Sensitive, b.Feedback)
	s.noteSensitive(c.Tool.Sensitive, e.Arguments)
	if c.Tool.Undo != nil {
		s.noteSensitive(c.Tool.Undo.Sensitive, b.UndoWith)
	}
	s.noteEntry(c)
	for _, other := range s.Effects {
		if other.State == journal.EffectDone && (other.Call.Tool.Name == b.Unmet || slices.Contains(b.Undid, other.Call.WireKey())) {
			s.noteUndone(other.Call)
		}
	}
	return nil
}

// noteEntry brings the run's list of effects up to date with a call's latest exchange.
func (s *State) noteEntry(c *Call) {
	w, e, known := &c.write, &c.write.last.Entry, s.effect(c.Key)
	switch {
	case w.last.Stranger && c.foreign() && e.State != journal.EffectDone:
		if known != nil && known.Call == c && known.State.Unsettled() {
			known.State = journal.EffectNotDone // or no other attempt could have begun
		}
	case e.DetachedFrom(s.Start.ID) && w.involved:
		s.noteEffect(c, journal.EffectPending, "")
	case e.State.Unsettled() && w.involved:
		s.noteUnsettled(c)
	case e.State == journal.EffectDone && c.foreign():
		s.Effects = slices.DeleteFunc(s.Effects, func(e *Effect) bool { return e.Call == c })
	case e.State == journal.EffectDone && (w.involved || c.made(e.Arguments)):
		if known == nil || known.State != journal.EffectDone || known.Call.write.last == nil ||
			known.Call.WireKey() != c.WireKey() {
			s.noteEffect(c, journal.EffectDone, e.Result).Repeat = w.attempt != e.Attempt
		}
	case e.State == journal.EffectUndone && (w.involved || w.last.Op.FromOutside() || c.watches()):
		s.noteUndone(c)
	case w.involved:
		s.noteEffect(c, journal.EffectNotDone, "")
	}
}

func (s *State) noteUnsettled(c *Call) {
	if c.write.last.Entry.State == journal.EffectAccepted {
		s.noteEffect(c, journal.EffectAccepted, "")
	} else {
		s.noteEffect(c, journal.EffectUnknown, "")
	}
}

// noteUndone also takes back what the effect did for the tools that require its own.
func (s *State) noteUndone(c *Call) {
	s.noteEffect(c, journal.EffectUndone, "")
	s.recountSuccess(c.Tool.Name)
}

func (s *State) recountSuccess(tool string) {
	if !slices.ContainsFunc(s.Effects, func(e *Effect) bool {
		return e.Call.Tool.Name == tool && !e.freed && (e.State == journal.EffectDone || e.State == journal.EffectSimulated)
	}) {
		delete(s.succeeded, tool)
	}
}

// noteSimulated frees the keys that the ledger would: those of what the call reverses, and of its own reverse.
func (s *State) noteSimulated(c *Call, result string) {
	for _, e := range s.Effects {
		if s.reverses(c, e.Call) {
			e.freed = true
			s.recountSuccess(e.Call.Tool.Name)
		} else if s.reverses(e.Call, c) {
			e.freed = true
		}
	}
	s.noteEffect(c, journal.EffectSimulated, result)
}

func (s *State) reverses(reverse, c *Call) bool {
	if c.Tool.Undo == nil || c.Tool.Undo.Name != reverse.Tool.Name {
		return false
	}
	key := cmp.Or(c.Judgement, new(journal.Judgement)).Reverse
	if c.write.last != nil {
		key = c.write.last.Entry.Reverse // a fork's past is real
	}
	id := s.identity(reverse, reverse.Arguments)
	return slices.Contains(id.KeysFrom(id.Scope, s.Start), key)
}

// Result returns that of an effect that is done.
func (e *Effect) Result() string { return e.result }

func (s *State) effect(key string) *Effect {
	if i := slices.IndexFunc(s.Effects, func(e *Effect) bool { return e.Call.Key == key }); i >= 0 {
		return s.Effects[i]
	}
	return nil
}

func (s *State) noteEffect(c *Call, state journal.EffectState, result string) *Effect {
	e := s.effect(c.Key)
	if e == nil {
		e = new(Effect)
		s.Effects = append(s.Effects, e)
	}
	*e = Effect{Call: c, State: state, result: result}
	return e
}

// foreign reports whether the attempt that holds a call's key is none of the call's: another tool's, or one that went
// elsewhere. It stops the call, but does not stand in for it.
func (c *Call) foreign() bool {
	w := &c.write
	return (w.last.Moved || w.last.OtherTool || w.last.Stranger) && w.attempt != w.last.Entry.Attempt
}
