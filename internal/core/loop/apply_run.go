package loop

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/llm"
)

// This file folds the records that open a run or change its owner.

func (s *State) applyStart(b *journal.Start) error {
	if s.Start != nil {
		return errOutOfPlace
	}
	if err := s.adopt(b); err != nil {
		return err
	}
	s.newThread(s.Start.Spec.Root(), nil)
	s.noteSensitive(b.Spec.Root().Sensitive, string(b.Input))
	if errand := b.Errand; errand != nil {
		s.Bound, s.Values = errand.Bound, errand.State
		for _, secret := range errand.Masked {
			s.Masked.Add(secret)
		}
		s.resetHistory(s.Root())
	}
	return nil
}

func (s *State) adopt(start *journal.Start) error {
	hollow := func(a *journal.Agent) bool { return a == nil || slices.Contains(a.Tools, nil) }
	if start == nil || start.Spec == nil || len(start.Spec.Agents) == 0 || slices.ContainsFunc(start.Spec.Agents, hollow) {
		return errOutOfPlace
	}
	switch {
	case s.plan != nil && s.plan.Spec == start.Spec:
	case s.plan != nil && reflect.DeepEqual(s.plan.Spec, start.Spec):
		same := *start
		same.Spec = s.plan.Spec
		start = &same
	default:
		s.plan = NewPlan(start.Spec)
	}
	s.Start, s.Status, s.Created, s.Trace = start, journal.Queued, s.Now, start.Trace
	return nil
}

func (s *State) newThread(agent *journal.Agent, parent *Call) *Thread {
	t := &Thread{ID: len(s.Threads), Agent: agent, Parent: parent, limits: agent.Limits, began: s.working()}
	t.waitsSince = s.Elapsed
	if up := t.Up(); up != nil {
		t.limits = inherit(t.limits, up.limits)
	}
	s.Threads = append(s.Threads, t)
	return t
}

// inherit fills in the limits that a subagent takes from its parent unless it sets them.
func inherit(own, parent journal.Limits) journal.Limits {
	own.SameError, own.ResultBytes = cmp.Or(own.SameError, parent.SameError), cmp.Or(own.ResultBytes, parent.ResultBytes)
	own.Pause, own.Outage = cmp.Or(own.Pause, parent.Pause), cmp.Or(own.Outage, parent.Outage)
	return own
}

func (s *State) applyResume(b *journal.Resume) error {
	if s.Status.Ended() && !s.retriable() || b.Log.ID != "" && b.Session == nil {
		return errOutOfPlace
	}
	if root := s.Root(); root.phase == phaseEnded {
		s.left = &leaving{len(root.Messages), s.Values}
		root.phase, root.End, root.failure, root.overflow, root.overflows, root.fits = phaseReady, nil, nil, "", 0, 0
	}
	s.takeUp(b)
	s.Status, s.context, s.sending = journal.Running, b.Context, nil
	s.format1 = b.Format < 2
	for _, c := range s.openCalls() {
		// Whatever the last owner knew of the ledger may be out of date, and a doubt is worth another look.
		c.judgedAt = 0
		c.write.fresh, c.write.resends, c.write.checks, c.write.began = false, 0, 0, 0
		if c.Ask != nil && !c.Ask.For.Decidable() {
			c.Ask = nil
		}
	}
	if s.Trace == s.Start.Trace && b.Trace.Parent != "" {
		s.Trace = b.Trace
	}
	if s.Bound = withValues(b.Bound, s.Bound); s.SharesSession() {
		s.meet(b.Met)
	}
	if !s.begun {
		s.begin(b)
	} else if b.Notice != "" {
		s.interject(b.Notice)
	}
	s.hear(b.News)
	return nil
}

// retriable reports whether the run failed in a way that can be undone.
func (s *State) retriable() bool {
	return s.Status == journal.Failed && journal.Resumable(s.Root().End.Failure.Code)
}

func (s *State) begin(b *journal.Resume) {
	s.begun, s.log, s.preambles = true, b.Log, b.Preambles
	if b.NoPreamble != "" {
		s.Root().failure = &journal.Failure{Code: journal.CodeContext, Message: b.NoPreamble}
	}
	if memory := b.Session; memory != nil {
		s.memory, s.Values = *memory, memory.State
		for _, secret := range memory.Masked {
			s.Masked.Add(secret)
		}
	}
	root := s.Root()
	if s.Start.Errand != nil {
		return
	}
	if root.Agent.Direct && len(root.Agent.Tools) > 0 {
		request := llm.Call{ID: "direct", Name: root.Agent.Tools[0].Name, Arguments: string(s.Start.Input)}
		message := llm.Message{Role: llm.RoleAssistant, Calls: []llm.Call{request}}
		s.noteSensitiveInReply(root, &message)
		s.openConversation(root, nil, message)
		s.openCall(root, request)
		root.phase = phaseReplied
		return
	}
	root.speakers = s.speakersToResume()
	earlier := s.memory.Messages
	if b.Notice != "" {
		earlier = append(slices.Clip(earlier), llm.Message{Role: llm.RoleUser, Text: b.Notice})
	}
	s.openConversation(root, earlier, llm.Message{Role: llm.RoleUser, Text: s.Prompt(), Media: s.Start.Media})
}

// Prompt returns the run's input as text.
func (s *State) Prompt() string {
	if s.Start.Input != nil {
		return string(s.Start.Input)
	}
	return s.Start.Prompt
}

// openCalls returns the calls that have no result yet.
func (s *State) openCalls() (calls []*Call) {
	for _, t := range s.Threads {
		for _, c := range t.open {
			if c.Result == nil {
				calls = append(calls, c)
			}
		}
	}
	return calls
}

// applyPause tells a pause on something new from one that follows a fruitless look at the same waits.
func (s *State) applyPause() {
	s.Status, s.pausedAnew = journal.Paused, false
	for _, c := range s.Pending() {
		wait := c.Ask.ID() + string(c.Ask.For)
		if c.Ask.For.Decidable() {
			wait += strconv.Itoa(c.Asks)
		}
		s.pausedAnew, c.pausedOn = s.pausedAnew || c.pausedOn != wait, wait
	}
}

// Newsworthy reports whether the record that was just applied ended the run, or paused it on a new wait.
func (s *State) Newsworthy(r journal.Record) bool {
	switch r.Body.(type) {
	case *journal.Pause:
		return s.pausedAnew
	case *journal.End:
		return r.Thread == 0
	}
	return false
}
