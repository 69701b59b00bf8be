package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/sys/sleep"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

func (d *driver) tool(c *loop.Call) *Tool {
	if c.Reverses != nil {
		return d.tool(c.Reverses).Undo.Code
	}
	if tool := d.program.Agents[c.Agent.Name].Tools[c.Tool.Name]; tool != nil {
		return tool
	}
	// Only a fork can have an accepted call to a tool that its definition lacks.
	gone := func(context.Context, *Call) Outcome {
		return Outcome{State: journal.EffectNotDone, Feedback: "the tool no longer exists"}
	}
	return &Tool{Run: gone, Reconcile: gone}
}

// invoker returns a function that calls a tool until a deadline, and logs its failure.
func (d *driver) invoker(
	c *loop.Call, run func(context.Context, *Call) Outcome, call *Call,
) func(context.Context, time.Time) Outcome {
	timeout, secrets := c.Tool.Timeout, d.s.Masked.Snapshot()
	return func(ctx context.Context, deadline time.Time) Outcome {
		limited, stop := context.WithDeadline(ctx, deadline)
		defer stop()
		outcome := bounded(limited, timeout, run, call)
		outcome.Text = jsonx.Unescape(jsonx.ValidText(outcome.Text))
		outcome.Feedback = jsonx.Unescape(jsonx.ValidText(outcome.Feedback))
		if call.Start.Spec.Root().Gateway == nil {
			outcome.Parts = ""
		} else if outcome.Parts = jsonx.ValidText(outcome.Parts); outcome.Parts != "" {
			outcome.Media = nil
		}
		if outcome.Err != nil && ctx.Err() == nil {
			d.e.Logger.WarnContext(ctx, "a tool failed",
				"run", call.Start.ID, "call", call.ID, "tool", call.Tool, "error", secrets.Text(outcome.Err.Error()))
		}
		return outcome
	}
}

// overLimit names the input limit that a result breaks, if any.
func overLimit(o *Outcome) string {
	size := len(o.Text)
	for _, media := range o.Media {
		size += len(media.Data)
	}
	text := strings.TrimSpace(o.Text)
	switch {
	case max(size, len(o.Parts)*3/4) > MaxResultBytes: // images come in base64
		return "over the limit of 32 MB"
	case (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && jsonx.TooDeep(text):
		return jsonx.ErrTooDeep.Error()
	}
	return ""
}

func (d *driver) read(c *loop.Call) job {
	call, used := d.call(c.Thread, c), &meter{agent: d.program.Agents[c.Agent.Name]}
	if used.agent.Model != nil {
		call.Model = used
	}
	invoke, timeout := d.invoker(c, d.tool(c).Run, call), c.Tool.Timeout
	screen := d.screen(c)
	return func(ctx context.Context) (done completion) {
		defer func() { done = used.charge(done) }()
		o := invoke(ctx, time.Now().Add(timeout))
		if o.State != journal.EffectDone && ctx.Err() != nil {
			return completion{}
		}
		if broken := overLimit(&o); broken != "" {
			o = Outcome{Feedback: "the tool's result is " + broken + "; ask for less"}
		}
		switch {
		case o.Question != nil:
			return recorded(&journal.Ask{Call: c.ID, For: journal.AskQuestion, Question: o.Question})
		case o.State == journal.EffectDone:
			return completion{record: screen(o)}
		}
		return completion{record: func(s *loop.State) journal.Body {
			result := s.Failure(c, "", cmp.Or(o.Feedback, "the tool failed"))
			result.Parts = o.Parts
			return result
		}}
	}
}

func (d *driver) refresh(c *loop.Call) job {
	call, run := d.call(c.Thread, c), d.tool(c).Refresh
	if call.Stored = c.StoredResult(); run == nil { // a drill's stand-in has none
		run = func(context.Context, *Call) Outcome { return Outcome{State: journal.EffectDone, Text: call.Stored} }
	}
	invoke, timeout := d.invoker(c, run, call), c.Tool.Timeout
	return func(ctx context.Context) completion {
		o := invoke(ctx, time.Now().Add(timeout))
		known := o.State == journal.EffectDone && overLimit(&o) == ""
		if !known && ctx.Err() != nil {
			return completion{}
		} else if !known {
			o.Text = cmp.Or(o.Feedback, "the tool failed")
		}
		return completion{record: func(s *loop.State) journal.Body { return s.Refreshed(c, o.Text, known) }}
	}
}

// write carries out one of a writing call's actions, each of which ends in an exchange with the ledger.
func (d *driver) write(a loop.Action) job {
	c, tool := a.Call, d.tool(a.Call)
	change := d.s.Change(a, tool.Destination, d.e.now())
	if change.Link = d.link(c, tool.Undo); change.Link != nil {
		change.ReverseAt = tool.Undo.Code.Destination
	}
	seen, call, timeout := change.Seen, d.call(c.Thread, c), c.Tool.Timeout
	call.WireKey = ledger.WireKey(c.Key, seen.Attempt+1)
	if seen.State.Unsettled() {
		call.WireKey, call.Arguments = ledger.WireKey(c.Key, seen.Attempt), seen.Arguments
	}
	run := tool.Run
	if a.Kind == loop.Reconcile {
		run = tool.Reconcile
	}
	invoke := d.invoker(c, run, call)
	return func(ctx context.Context) completion {
		if !d.e.sleepUntil(ctx, a.NotBefore) {
			return completion{}
		}
		switch a.Kind {
		case loop.AwaitKey:
			if !d.e.awaitKey(ctx, call.Start.Tenant, &change) {
				return completion{}
			}
		case loop.Reconcile:
			o := invoke(ctx, time.Now().Add(timeout))
			if report(&change, o); ctx.Err() != nil {
				return completion{}
			}
			// A backend that has accepted a request may not list it yet, however long ago that was.
			if seen.State == journal.EffectAccepted {
				change.Record.Final = o.Definitive
			}
		case loop.Send:
			// A process that froze after its intent must not act on it once others may have settled the key.
			began := time.Now()
			if left := seen.Deadline.Sub(d.e.now()); left <= 0 {
				report(&change, Outcome{State: journal.EffectNotDone, Feedback: "its deadline passed before it could be sent"})
			} else {
				report(&change, invoke(ctx, began.Add(left)))
			}
		}
		return completion{change: &change}
	}
}

func report(change *ledger.Change, o Outcome) {
	if broken := overLimit(&o); broken != "" {
		// The effect happened all the same, and that is what must not be lost.
		o.Text, o.Media = fmt.Sprintf("The call succeeded, but its result was dropped because it is %s.", broken), nil
		o.Parts = ""
	}
	r := &change.Record
	r.Outcome, r.Feedback, r.Question = o.State, o.Feedback, o.Question
	r.Media, r.Parts, r.State, change.Result = o.Media, o.Parts, o.Values, o.Text
}

// awaitKey waits until no other run is at work on a call's effect, and returns false if ctx ends first.
func (e *Engine) awaitKey(ctx context.Context, tenant string, read *ledger.Change) bool {
	for tries := 0; sleep.For(ctx, pollDelay(tries)); tries++ {
		if answer, err := read.Answer(ctx, e.Store, tenant, e.now); err != nil || !answer.Record.Busy() {
			return ctx.Err() == nil
		}
	}
	return false
}
