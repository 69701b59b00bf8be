package estribo

import (
	"cmp"
	"time"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/llm"
)

// Event is one thing that happened in a run, with sensitive values masked. Its kind says which fields are
// set. Later releases may add kinds.
type Event struct {
	judged
	// follows is, on an EventText, the place that the stored events had reached.
	follows view.Place

	Kind   EventKind `json:"kind"`
	Run    string    `json:"run"`
	Tenant string    `json:"tenant"`
	// Seq and Part order a run's events, and are the same each time that they are read. Both are zero on an
	// EventText, which is never stored.
	Seq   int       `json:"seq,omitempty"`
	Part  int       `json:"part,omitempty"`
	At    time.Time `json:"at,omitzero"`
	Agent string    `json:"agent"`
	// Thread is 0 for the root agent, and a number of its own for each subagent call.
	Thread int `json:"thread,omitempty"`
	// Depth counts the subagent calls above the thread.
	Depth int `json:"depth,omitempty"`
	Step  int `json:"step,omitempty"`
	// Call is, on an EventPending or EventDecided, the [Pending.Call], such as c2.2.
	Call string `json:"call,omitempty"`
	Tool string `json:"tool,omitempty"`
	Text string `json:"text,omitempty"`
	// Detail is one word that qualifies the kind.
	Detail  string    `json:"detail,omitempty"`
	IsError bool      `json:"is_error,omitempty"`
	Usage   llm.Usage `json:"usage,omitzero"`
	// By is who decided.
	By string `json:"by,omitempty"`
	// Rule names the rule, quota, lookup or binding by which a policy refused a call. No event has what that saw.
	Rule string `json:"rule,omitempty"`
	// Summary is that of an approval which is asked for, or which was given with edits. Edited is then the arguments.
	Summary string `json:"summary,omitempty"`
	Edited  string `json:"edited,omitempty"`
}

type judged = view.Judged

// EventKind says what an [Event] reports.
type EventKind string

// The kinds of event.
const (
	EventStatus    EventKind = "status"    // Detail is the run's new Status; Text says why it failed or is put off
	EventStep      EventKind = "step"      // a model call begins
	EventText      EventKind = "text"      // Text is a piece of a reply that is still arriving
	EventReply     EventKind = "reply"     // Text and Usage; Detail is the llm.Stop
	EventCall      EventKind = "call"      // a call is valid, though a policy may yet refuse it; Text is its arguments
	EventRefused   EventKind = "refused"   // a call or reply failed the check in Detail; Text is what the model is told
	EventAllowed   EventKind = "allowed"   // a call passed its tool's policy, as it must again after an approval
	EventResult    EventKind = "result"    // Text is the start of a call's result; Detail is a rule such as "repeat"
	EventEffect    EventKind = "effect"    // Detail is "sent", or the OutcomeState
	EventPending   EventKind = "pending"   // Detail is the PendingKind; Text is the question or the reason
	EventDecided   EventKind = "decided"   // Detail is "approved", "denied", "answered" or "expired"
	EventCompacted EventKind = "compacted" // old turns were put aside to fit the context
	EventHandoff   EventKind = "handoff"   // Agent has taken over
)

// maxEventText keeps a large result out of every stream that follows the run.
const maxEventText = 4096

func publishTo(e *engine.Engine, onEvent func(Event)) {
	e.OnText = func(delta engine.Delta) { onEvent(textEvent(delta)) }
	e.Applied = view.Applied(func(record view.Record) func() {
		shown := record
		if !e.ForOperator {
			shown = record.ForCaller()
		}
		events := eventsOf(shown)
		if e.Judgements && len(events) > 0 {
			events[0].judged = view.Carry(record.Judgement())
		}
		return func() {
			for _, event := range events {
				onEvent(event)
			}
		}
	})
}

func textEvent(d engine.Delta) Event {
	return Event{
		Kind: EventText, Run: d.Run.ID, Tenant: d.Run.Tenant, Agent: d.Agent, Thread: d.Thread, Depth: d.Depth,
		Step: d.Step, Text: d.Text, follows: view.Place{Seq: d.After},
	}
}

// eventsOf describes a record.
func eventsOf(record view.Record) []Event {
	t := record.Thread(record.ThreadID)
	events := describe(record, t)
	for i := range events {
		e := &events[i]
		e.Run, e.Tenant, e.Seq, e.Part, e.At = record.Ref.ID, record.Ref.Tenant, record.Seq, i, record.At.UTC()
		e.Agent, e.Thread, e.Depth, e.Step = t.Agent, t.ID, t.Depth, t.Step
		if e.Call != "" {
			c := record.Call(journal.CallOfWait(e.Call))
			e.Tool, e.Step = c.Name, c.Step
		}
		if e.Kind == EventResult {
			e.Text = jsonx.Clip(e.Text, maxEventText)
		}
	}
	if t.ID == 0 && record.Status == journal.Done && record.Withholds() && !t.Structured {
		if end, ok := record.Body().(*journal.End); ok {
			text := jsonx.Unquote(string(end.Output))
			answer := engine.Delta{Run: record.Ref, After: record.Seq - 1, Agent: t.Agent, Step: t.Step, Text: text}
			return append([]Event{textEvent(answer)}, events...)
		}
	}
	return events
}

func describe(record view.Record, t view.Thread) []Event {
	switch b := record.Body().(type) {
	case *journal.Start, *journal.Fork, *journal.Resume, *journal.Pause:
		return []Event{{Kind: EventStatus, Detail: string(record.Status)}}
	case *journal.Suspend:
		return []Event{{Kind: EventStatus, Detail: string(record.Status), Text: b.Outage}}
	case *journal.End:
		if t.ID == 0 && b.Failure != nil {
			return []Event{{Kind: EventStatus, Detail: string(record.Status), IsError: true, Text: b.Failure.Code + ": " + b.Failure.Message}}
		} else if t.ID == 0 {
			return []Event{{Kind: EventStatus, Detail: string(record.Status)}}
		}
	case *journal.Step:
		return []Event{{Kind: EventStep}}
	case *journal.Reply:
		return []Event{{Kind: EventReply, Text: b.Message.Text, Detail: string(b.Stop), Usage: b.Usage}}
	case *journal.Check:
		events := make([]Event, len(b.Calls))
		for i, call := range t.Calls {
			events[i] = Event{Kind: EventCall, Call: call, Text: record.Call(call).Arguments}
			if refusal := b.Calls[i].Refusal; refusal != nil {
				events[i] = Event{Kind: EventRefused, Call: call, Detail: refusal.Reason, Text: refusal.Text, IsError: true}
			}
		}
		return events
	case *journal.Open:
		return []Event{{Kind: EventCall, Call: t.Calls[0], Text: b.Arguments, Detail: string(b.Role)}}
	case *journal.Mistake:
		return []Event{{Kind: EventRefused, Detail: b.Reason, Text: b.Text, IsError: true}}
	case *journal.Judgement:
		if b.Refusal == nil { // a refusal is told with the call's result
			return []Event{{Kind: EventAllowed, Call: b.Call}}
		}
	case *journal.Result:
		if b.Rule != "" {
			return []Event{{Kind: EventRefused, Call: b.Call, Detail: b.Reason, Rule: b.Rule, Text: b.Text, IsError: true}}
		}
		return []Event{{Kind: EventResult, Call: b.Call, Text: b.Text, Detail: b.Reason, IsError: b.IsError}}
	case *journal.Effect:
		return describeEffect(b)
	case *journal.Ask:
		event := Event{Kind: EventPending, Call: record.Wait(), Detail: string(b.For), Text: b.Reason, Summary: b.Summary}
		if b.Question != nil {
			event.Text = b.Question.Text
		}
		return []Event{event}
	case *journal.Decision:
		return []Event{{
			Kind: EventDecided, Call: record.Wait(), Detail: string(b.Ruling), Text: b.Text, By: b.By,
			Summary: b.Summary, Edited: string(b.Arguments),
		}}
	case *journal.Compact:
		return []Event{{Kind: EventCompacted}}
	case *journal.Handoff:
		return []Event{{Kind: EventHandoff}}
	}
	return nil
}

func describeEffect(b *journal.Effect) []Event {
	event := Event{Kind: EventEffect, Call: b.Call, Detail: string(cmp.Or(b.Entry.State, journal.EffectNotDone)), Text: b.Feedback, By: b.By}
	switch {
	case b.Op == journal.OpRead:
		return nil
	case b.Enables():
		event = Event{Kind: EventStatus, Detail: string(StatusQueued)}
	case b.Op == journal.OpIntent:
		event.Detail = "sent"
	case b.Op == journal.OpDetach:
		event.Detail, event.Text = string(OutcomePending), "it goes on as run "+b.Entry.Detached
	case b.Entry.State.InDoubt():
		event.Detail = string(OutcomeUnknown)
	}
	return []Event{event}
}
