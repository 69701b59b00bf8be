package loop

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/internal/journal"
	"github.com/estribo-go/estribo/llm"
)

var errOutOfPlace = errors.New("it does not follow from the records before it")

// maxDepth is more subagents, one within another, than a real team has. It bounds the work that a forged
// journal can cause.
const maxDepth = 256

// Apply folds in the next record. An error means a damaged journal, and leaves the state unusable.
func (s *State) Apply(r journal.Record) error {
	if _, resumed := r.Body.(*journal.Resume); s.Status == journal.Running && !resumed && !decidedOutside(r.Body) {
		s.Elapsed += max(0, r.At.Sub(s.Now))
	}
	s.Now = r.At
	if err := s.apply(r); err != nil {
		return fmt.Errorf("the journal is damaged: record %d (%s): %w", s.Records, r.Body.Kind(), err)
	}
	s.Records++
	return nil
}

// decidedOutside reports whether a record is written by someone other than the run's driver.
func decidedOutside(body journal.Body) bool {
	switch b := body.(type) {
	case *journal.Decision, *journal.Fork:
		return true
	case *journal.Effect:
		return b.Op == journal.OpResolve
	}
	return false
}

func (s *State) apply(r journal.Record) error {
	if start, ok := r.Body.(*journal.Start); ok && r.Thread == 0 {
		return s.applyStart(start)
	}
	if r.Thread < 0 || r.Thread >= len(s.Threads) {
		return errOutOfPlace
	}
	switch b := r.Body.(type) {
	case *journal.Start:
		return errOutOfPlace
	case *journal.Fork:
		return s.applyFork(b)
	case *journal.Resume:
		return s.applyResume(b)
	case *journal.Effect:
		return s.withCall(b.Call, func(c *Call) error { return s.applyEffect(c, b) })
	}
	if t := s.Threads[r.Thread]; t.phase != phaseEnded {
		return s.applyToThread(t, r.Body)
	}
	return errOutOfPlace
}

func (s *State) applyToThread(t *Thread, body journal.Body) error {
	switch b := body.(type) {
	case *journal.Suspend:
		s.Status = journal.Queued
	case *journal.Pause:
		s.Status = journal.Paused
	case *journal.Cancel:
		s.canceling = true
	case *journal.Tick:
	case *journal.Step:
		return s.applyStep(t, b)
	case *journal.Reply:
		return s.applyReply(t, b)
	case *journal.ModelError:
		return s.applyModelError(t, b)
	case *journal.Guard:
		return s.applyGuard(t, b)
	case *journal.Check:
		return s.applyCheck(t, b)
	case *journal.Mistake:
		return s.applyMistake(t, b)
	case *journal.Spawn:
		return s.withOpenCall(b.Call, s.applySpawn)
	case *journal.Result:
		return s.withOpenCall(b.Call, func(c *Call) error { s.applyResult(c, b); return nil })
	case *journal.Ask:
		return s.withOpenCall(b.Call, func(c *Call) error { return s.applyAsk(c, b) })
	case *journal.Decision:
		return s.withOpenCall(b.Call, func(c *Call) error { return s.applyDecision(c, b) })
	case *journal.Compact:
		return s.applyCompact(t, b)
	case *journal.Handoff:
		return s.applyHandoff(t, b)
	case *journal.End:
		s.applyEnd(t, b)
	}
	return nil
}

// Call returns the call with the given id, or nil.
func (s *State) Call(id string) *Call {
	n, err := strconv.Atoi(strings.TrimPrefix(id, "c"))
	if i := n - s.memory.Calls - 1; err == nil && i >= 0 && i < len(s.Calls) && s.Calls[i].ID == id {
		return s.Calls[i]
	}
	return nil
}

func (s *State) withCall(id string, apply func(*Call) error) error {
	if c := s.Call(id); c != nil && c.Arguments != "" {
		return apply(c)
	}
	return errOutOfPlace
}

func (s *State) withOpenCall(id string, apply func(*Call) error) error {
	if c := s.Call(id); c != nil && c.Result != nil {
		return errOutOfPlace
	}
	return s.withCall(id, apply)
}

func (s *State) applyStep(t *Thread, b *journal.Step) error {
	if t.phase != phaseReady || !s.begun {
		return errOutOfPlace
	}
	if b.Notice != "" {
		s.say(t, llm.Message{Role: llm.RoleUser, Text: b.Notice})
	}
	t.charge(func(spent *Spent) { spent.Steps++ })
	t.phase, t.choice, t.Step = phaseAsking, b.Choice, s.Root().Spent.Steps
	t.turns++
	return nil
}

func (s *State) applyReply(t *Thread, b *journal.Reply) error {
	if t.phase != phaseAsking {
		return errOutOfPlace
	}
	t.charge(func(spent *Spent) {
		spent.Replies++
		spent.Usage = spent.Usage.Add(b.Usage)
		spent.CostUSD += b.CostUSD
	})
	t.phase, t.reply, t.open, t.settled, t.outputGuard, t.overflows = phaseReplied, b, nil, 0, nil, 0
	s.learnReply(t, &b.Message)
	// Nothing of any other reply runs, or stays in the conversation.
	if b.Stop != llm.StopDone && b.Stop != llm.StopPaused {
		return nil
	}
	if m := &b.Message; strings.TrimSpace(m.Text) != "" || m.Calls != nil || m.Native != nil {
		s.say(t, *m)
	}
	t.measure(b.Usage)
	for _, request := range b.Message.Calls {
		s.openCall(t, request)
	}
	if b.Stop == llm.StopPaused && t.open == nil {
		t.phase = phaseReady
	}
	return nil
}

func (s *State) openCall(t *Thread, request llm.Call) {
	c := &Call{
		ID: "c" + strconv.Itoa(s.memory.Calls+len(s.Calls)+1), Thread: t, Step: t.Step, Request: request, Agent: t.Agent,
	}
	if tool := t.Agent.Tool(request.Name); tool != nil && Permits(&s.Start.Caller, tool) {
		c.Tool = tool
	}
	s.Calls, t.open = append(s.Calls, c), append(t.open, c)
}

func (s *State) applyModelError(t *Thread, b *journal.ModelError) error {
	if t.phase != phaseAsking {
		return errOutOfPlace
	}
	// The step is given back: nothing was paid for, and a resume asks again.
	t.charge(func(spent *Spent) { spent.Steps-- })
	t.phase = phaseReady
	t.turns--
	if b.Class == llm.ErrorOverflow {
		t.overflowed(b.Message)
	} else {
		t.failure = &journal.Failure{Code: CodeModel, Message: b.Message}
	}
	return nil
}

func (s *State) applyGuard(t *Thread, b *journal.Guard) error {
	if b.Failure != "" {
		t.failure = &journal.Failure{Code: CodeGuardrail, Message: b.Failure}
	}
	switch b.On {
	case journal.GuardInput:
		t.inputPassed = b.Failure == ""
	case journal.GuardOutput:
		t.outputGuard = b
	default:
		c := s.Call(b.Call)
		if c == nil {
			return errOutOfPlace
		}
		c.guard = b
	}
	return nil
}

func (s *State) applyCheck(t *Thread, b *journal.Check) error {
	if t.phase != phaseReplied || len(b.Calls) != len(t.open) {
		return errOutOfPlace
	}
	t.phase = phaseCalling
	t.charge(func(spent *Spent) { spent.ToolCalls += chargedCalls(t.open) })
	t.firstMet = t.firstMet || t.Agent.FirstChoice == llm.Auto
	for i, c := range t.open {
		verdict := b.Calls[i]
		if refusal := verdict.Refusal; refusal != nil {
			s.applyResult(c, &journal.Result{Call: c.ID, Text: refusal.Text, IsError: true, Rule: refusal.Rule})
			continue
		}
		if c.Tool == nil {
			return errOutOfPlace
		}
		c.Key, c.Arguments = verdict.Key, string(verdict.Arguments)
		if c.Arguments == "" {
			var err error
			if c.Arguments, err = parseArguments(c.Request.Arguments); err != nil {
				return err
			}
		}
		s.learn(c.Tool.Sensitive, c.Arguments)
		t.firstMet = true
		if c.Tool.MaxCalls > 0 {
			s.budgeted[c.Tool.Name]++
		}
	}
	return nil
}

func (s *State) applyMistake(t *Thread, b *journal.Mistake) error {
	if !t.allSettled() {
		return errOutOfPlace
	}
	s.say(t, llm.Message{Role: llm.RoleUser, Text: b.Text})
	t.count(repeat{failed: true, text: b.Text}, b.Rule)
	t.phase, t.final, t.outputGuard = phaseReady, nil, nil
	return nil
}

func (s *State) applySpawn(c *Call) error {
	agent := s.Start.Spec.Agent(c.Tool.Agent)
	if agent == nil || c.Child != nil || c.Thread.Depth() >= maxDepth {
		return errOutOfPlace
	}
	c.Child = s.newThread(agent, c)
	prompt := c.Arguments
	if agent.Input == nil {
		prompt = gjson.Get(prompt, "prompt").Str
	}
	s.learn(agent.Sensitive, c.Arguments)
	s.openConversation(c.Child, nil, llm.Message{Role: llm.RoleUser, Text: prompt})
	return nil
}

func (s *State) applyResult(c *Call, b *journal.Result) {
	t := c.Thread
	c.Result, c.Ask = b, nil
	s.setValues(b.State)
	t.countResult(c)
	if c.Tool != nil && b.IsError {
		s.learn(c.Tool.Sensitive, b.Text)
	} else if c.Tool != nil {
		s.learnText(c.Tool.Sensitive, b.Text)
	}
	if b.Rule == RuleSimulated {
		s.noteEffect(c, EffectSimulated, b.Text)
	}
	if !b.IsError {
		s.succeeded[c.Tool.Name] = true
		s.evidence.calls = append(s.evidence.calls, c)
		if c.Tool.Kind == journal.KindHandoff {
			t.handoff = c.Tool.Agent
		}
	}
	if t.allSettled() {
		s.sayResults(t)
		if i := slices.IndexFunc(t.open, func(c *Call) bool { return !c.Result.IsError && c.Tool.Final }); i >= 0 {
			t.final = t.open[i]
		}
		t.phase = phaseReady
	}
}

func (t *Thread) allSettled() bool {
	for t.settled < len(t.open) && t.open[t.settled].Result != nil {
		t.settled++
	}
	return t.settled == len(t.open)
}

func (s *State) setValues(changed journal.State) {
	if len(changed) > 0 {
		values := journal.State{}
		maps.Copy(values, s.Values)
		maps.Copy(values, changed)
		s.Values = values
	}
}

func (s *State) applyAsk(c *Call, b *journal.Ask) error {
	if b.For == journal.AskInDoubt && c.write.last == nil {
		return errOutOfPlace
	}
	c.Ask, c.AskedAt, c.Decision = b, s.Now, nil
	c.Asks++
	if b.For == journal.AskQuestion {
		c.Question = b.Question
	}
	if b.For == journal.AskInDoubt {
		c.write.involved = true
		s.noteEffect(c, EffectUnknown, "")
	}
	return nil
}

func (s *State) applyDecision(c *Call, b *journal.Decision) error {
	if c.Ask == nil || c.Ask.For == journal.AskInDoubt {
		return errOutOfPlace
	}
	c.Ask, c.Decision = nil, b
	c.approved = c.approved || b.Ruling == journal.Approved
	if b.Ruling == journal.Answered {
		// The tool asked before it did anything, so the call goes out again as a new attempt.
		c.write = write{}
	}
	s.wake()
	return nil
}

func (s *State) wake() {
	if s.Status == journal.Paused {
		s.Status = journal.Queued
	}
}

func (s *State) applyHandoff(t *Thread, b *journal.Handoff) error {
	agent := s.Start.Spec.Agent(b.Agent)
	if agent == nil || t.phase != phaseReady {
		return errOutOfPlace
	}
	t.handedOn = t.sensitive()
	t.Agent, t.handoff, t.firstMet, t.inputPassed, t.turns, t.fits = agent, "", false, false, 0, 0
	t.Messages = append(t.Messages, llm.Message{Role: llm.RoleSystem, Text: agent.Instructions})
	s.newPrefix(t)
	return nil
}

func (s *State) applyEnd(t *Thread, b *journal.End) {
	for _, inner := range s.Threads {
		if inner.phase == phaseEnded || !inner.within(t) {
			continue
		}
		if inner.phase == phaseReplied || inner.phase == phaseCalling {
			for _, c := range inner.open {
				if c.Result == nil {
					c.Ask = nil
					c.Result = &journal.Result{Call: c.ID, Text: b.Closing, Rule: RuleClosed, IsError: b.Failure != nil}
				}
			}
			s.sayResults(inner)
		}
		inner.phase, inner.End = phaseEnded, b
	}
	s.learn(t.sensitive(), string(b.Output))
	switch {
	case t.Parent != nil:
	case b.Failure == nil:
		s.Status = journal.Done
	case b.Failure.Code == CodeCanceled:
		s.Status = journal.Canceled
	default:
		s.Status = journal.Failed
	}
}
