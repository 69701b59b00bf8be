package loop

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// An undo takes each effect in two calls: a watch, which learns whether it stands, and then its reverse.

// Undoable returns the run's own calls whose effects stand or may stand, newest first. It leaves out a repeat of
// another run's effect, a detached call, and a call that itself undid something.
func (s *State) Undoable() (calls []*Call) {
	for _, c := range slices.Backward(s.Calls) {
		w := &c.write
		if w.sender != s.Start.ID || w.last == nil || w.attempt != w.last.Entry.Attempt || w.last.Entry.Covers != nil {
			continue
		}
		// Of two attempts under one key, the run's list has the later.
		if e := s.effect(c.Key); e != nil && e.State.HoldsKey() && e.Call.WireKey() == c.WireKey() {
			calls = append(calls, c)
		}
	}
	return calls
}

// UndoesAt reports whether a decision ends the run in a way that calls for an undo.
func (s *State) UndoesAt(r journal.Record) bool {
	end, ok := r.Body.(*journal.End)
	if !ok || r.Thread != 0 || end.Failure == nil || !s.Start.Spec.Root().UndoOnFailure || s.Start.Errand != nil {
		return false
	}
	forGood := !journal.Resumable(end.Failure.Code) && s.SupersededBy() == ""
	return forGood && slices.ContainsFunc(s.Undoable(), func(c *Call) bool { return c.Tool.Undo != nil })
}

// UndoStart opens the run that reverses the given calls.
func (s *State) UndoStart(id, by string, calls []*Call) *journal.Start {
	errand := journal.Errand{By: by}
	for _, c := range calls {
		item := c.as(journal.OpenWatch)
		item.State = s.effect(c.Key).State
		errand.Undo = append(errand.Undo, item)
	}
	return s.errandStart(id, "undo of run "+s.Start.ID, errand)
}

func (c *Call) watches() bool { return c.Open != nil && c.Open.Role == journal.OpenWatch }

// watched returns the wire key of the attempt that a watch is on.
func (c *Call) watched() string { return ledger.WireKey(c.Key, c.Open.Attempt) }

// stands reports whether a watch last found its attempt standing, or unsettled.
func (c *Call) stands() bool {
	return c.write.last != nil && c.write.last.Entry.Attempt == c.Open.Attempt && c.write.last.Entry.State.HoldsKey()
}

// answerForUndo is the gate's stage for a watch, and for a reverse whose effect someone else has undone meanwhile.
func (s *State) answerForUndo(c *Call, m *Move) (stopped bool) {
	switch w := &c.write; {
	case c.watches() && !c.stands():
		m.decide(c.Thread, s.Success(c, "It does not stand.", nil))
	case c.watches() && w.last.Entry.State.Unsettled():
		s.settle(c, m)
	case c.watches() && w.last.Op != journal.OpRead:
		m.act(c.action(ReadKey)) // for the reverse's arguments
	case c.watches():
		m.decide(c.Thread, s.Success(c, "It stands.", nil))
	case c.Reverses != nil && !w.involved && slices.Contains(w.last.Undid, c.Reverses.watched()):
		m.decide(c.Thread, s.Success(c, "It has been undone already.", nil))
	default:
		return false
	}
	return true
}

// undoItem is one line of an undo's output.
type undoItem struct {
	Call string `json:"call"`
	Tool string `json:"tool"`
}

func (s *State) advanceUndo(t *Thread, m *Move) {
	all, calls, undone := s.Start.Errand.Undo, s.Calls, []undoItem{}
	for i, item := range all {
		if len(calls) == 0 {
			m.decide(t, &item)
			return
		}
		watch := calls[0]
		if calls = calls[1:]; !watch.stands() {
			continue
		}
		var err error
		switch {
		case len(calls) == 0:
			err = s.openReverse(watch, m)
		case !calls[0].succeeded():
			err = fmt.Errorf("%s failed: %s", calls[0].Tool.Name, jsonx.Clip(calls[0].Result.Text, 600))
		case calls[0].write.last == nil || !slices.Contains(calls[0].write.last.Undid, watch.watched()):
			err = fmt.Errorf("%s was done before this effect was known to be done, and is not sent twice; "+
				"look in the backend, and reopen the call if it was reversed", calls[0].Tool.Name)
		default:
			calls, undone = calls[1:], append(undone, undoItem{item.From, item.Tool})
			continue
		}
		if err != nil {
			m.fail(t, journal.CodeUndo, "%s (%s) was not undone: %v\nThese still stand:%s",
				item.From, item.Tool, err, s.listOf(all[i:]))
		}
		return
	}
	output, _ := journal.Marshal(map[string][]undoItem{"undone": undone}) // text always encodes
	m.decide(t, &journal.End{Output: json.RawMessage(output)})
}

// listOf leaves out pinned arguments, which are not for the caller who may read the failure.
func (s *State) listOf(effects []journal.Open) string {
	var list strings.Builder
	for _, e := range effects {
		fmt.Fprintf(&list, "\n- %s %s", e.From, e.Tool)
		if agent := s.Start.Spec.Agent(e.Agent); agent != nil && agent.Tool(e.Tool) != nil {
			// Masking comes first, since it would not know the half of a value.
			list.WriteString(" " + jsonx.Clip(s.Masked.Text(unpinned(agent.Tool(e.Tool), e.Arguments)), 200))
		}
	}
	return list.String()
}

// openReverse decides on the call that undoes what a watch has found standing, or says why there can be none.
func (s *State) openReverse(watch *Call, m *Move) error {
	tool, read := watch.Tool.Undo, watch.write.last
	switch {
	case tool == nil:
		return errors.New("it has no reverse")
	case read.Moved:
		return errors.New("its tool now points to another destination")
	case !s.Start.Caller.Permits(tool):
		return fmt.Errorf("%s needs the scopes %q, which the run's caller lacks", tool.Name, tool.Scopes)
	case read.UndoWith == "":
		return fmt.Errorf("its result does not give the arguments of %s; the log says why", tool.Name)
	}
	if problems := s.plan.problems(tool.Input, read.UndoWith); problems != nil {
		return fmt.Errorf("the arguments for %s do not fit it: %s", tool.Name, strings.Join(problems, "; "))
	}
	open := watch.as(journal.OpenReverse)
	open.From, open.Attempt, open.Arguments = watch.Open.From, 0, read.UndoWith
	open.Key = ledger.IdentityOf(s.Start, tool, "", read.UndoWith).Plain().Key()
	m.decide(watch.Thread, &open)
	return nil
}

// Standing returns the effects that an undo has not reversed, or has not come to.
func (s *State) Standing() (left []journal.Open) {
	if s.Start.Errand == nil {
		return nil
	}
	for _, item := range s.Start.Errand.Undo {
		gone := func(c *Call) bool {
			if c.Open.From != item.From || c.write.last == nil {
				return false
			}
			return c.watches() && !c.stands() || c.Reverses != nil && slices.Contains(c.write.last.Undid, c.Reverses.watched())
		}
		if !slices.ContainsFunc(s.Calls, gone) {
			left = append(left, item)
		}
	}
	return left
}

// StateOf returns what an undo knows of one of its effects.
func (s *State) StateOf(item journal.Open) journal.EffectState {
	if e := s.effect(item.Key); e != nil {
		return e.State
	}
	return item.State
}

// Reopen checks an operator's word that a done effect does not stand, and returns the call and the change.
func (s *State) Reopen(id, reason, by string, now journal.Time) (*Call, ledger.Change, error) {
	c, err := s.callToDecide(id)
	if err != nil {
		return nil, ledger.Change{}, fmt.Errorf("the run has no call %.40q to reopen", id)
	}
	switch w := &c.write; {
	case c.Result == nil:
		err = fmt.Errorf("%s is still under way; only a done effect can be reopened", c.ID)
	case w.last != nil && w.last.Entry.DetachedFrom(s.Start.ID):
		err = fmt.Errorf("%s went on as run %s; reopen it there", c.ID, c.DetachedTo())
	case w.last != nil && w.last.Entry.State == journal.EffectUndone && s.effect(c.Key) != nil:
		err = fmt.Errorf("%w: the effect of %s is already undone", journal.ErrDecided, c.ID)
	case w.last != nil && w.last.Entry.State.Unsettled():
		err = fmt.Errorf("the outcome of %s is not known, so resolve it; only a done effect can be reopened", c.ID)
	case w.last == nil || w.last.Entry.State != journal.EffectDone || c.foreign() || !c.made(w.last.Entry.Arguments):
		err = fmt.Errorf("%s (%s) has no done effect, so there is nothing to reopen", c.ID, c.Request.Name)
	}
	if err != nil {
		return nil, ledger.Change{}, err
	}
	change := s.Change(c.action(RunTool), c.write.last.Entry.Destination, now)
	change.Record = journal.Effect{Call: c.ID, Op: journal.OpReopen,
		Outcome: journal.EffectUndone, Feedback: reason, By: by}
	return c, change, nil
}

// Required returns the keys of the run's done effects that a tool of its team requires.
func (s *State) Required() (keys []string) {
	for _, e := range s.Effects {
		requires := func(t *journal.Tool) bool { return slices.Contains(t.Requires, e.Call.Tool.Name) }
		holds := func(a *journal.Agent) bool { return slices.ContainsFunc(a.Tools, requires) }
		if e.State == journal.EffectDone && slices.ContainsFunc(s.Start.Spec.Agents, holds) {
			keys = append(keys, e.Call.Key)
		}
	}
	return keys
}

// Behind returns, for each call that knows less of its attempt than one of the given entries says, the record that
// tells it.
func (s *State) Behind(attempts []journal.Entry) (notices []journal.Record) {
	byWireKey := map[string]*journal.Entry{}
	for i, e := range attempts {
		byWireKey[ledger.WireKey(e.Key, e.Attempt)] = &attempts[i]
	}
	for _, known := range s.Effects {
		c := known.Call
		// A call that is at work reads the ledger itself.
		if c.write.last == nil || c.Result == nil && s.sending == c || s.Start.Origin == journal.OriginImport {
			continue
		}
		e := byWireKey[ledger.WireKey(c.Key, c.write.last.Entry.Attempt)]
		if e == nil || e.Attempt != c.write.last.Entry.Attempt {
			continue
		}
		if known.State.Unsettled() && !e.State.Unsettled() ||
			known.State == journal.EffectDone && e.State == journal.EffectUndone {
			notice := &journal.Effect{Call: c.ID, Op: journal.OpNotice, Entry: e.KnownTo(s.Start.Caller.Subject)}
			notices = append(notices, journal.Record{Thread: c.Thread.ID, Body: notice})
		}
	}
	return notices
}
