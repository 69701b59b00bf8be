package serve

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// This file weighs what has happened to a plain tool's call since its caller last heard of it.

// keptForCaller is how long the outcome of a call that was settled elsewhere waits for the call to be repeated.
const keptForCaller = 24 * time.Hour

// settledElsewhere reports whether a call's latest wait was ended by someone other than its client's user.
func settledElsewhere(run *view.Run) bool {
	decisions := run.Exact.Decisions
	return run.Exact.Agent.Direct && (run.Exact.AwaitedOutcome ||
		len(decisions) > 0 && !strings.HasSuffix(decisions[len(decisions)-1].By, "(mcp)"))
}

func denied(run *view.Run) bool {
	return run.Exact.Result != nil && run.Exact.Result.Reason == journal.ReasonDenied
}

// stillNews reports whether a call that was settled elsewhere is yet to be told its outcome, or has only just been.
// A process that does not know takes it that nobody has been told, which at worst refuses a new request.
func (c *toolCall) stillNews(run *view.Run) bool {
	told, known := c.told.get(run.Ref())
	return settledElsewhere(run) && engine.Now().Sub(run.Updated) <= keptForCaller &&
		(!known || time.Since(told) <= joinWindow)
}

func (c *toolCall) noteTold() {
	if _, known := c.told.get(c.ref()); !known && settledElsewhere(c.run) {
		c.told.put(c.ref(), time.Now())
	}
}

// movedOn reports whether a call that is done reverses another tool's, and so is not to be joined. Under a key that
// outlasts its run, the ledger answers its repeat. Otherwise a repeat is new only if there is more to reverse.
func (c *toolCall) movedOn(ctx context.Context, run *view.Run) (bool, error) {
	reversed := func(_ *journal.Agent, t *journal.Tool) bool { return t.Undo != nil && t.Undo.Name == run.Agent }
	if run.Status != journal.Done || !slices.ContainsFunc(c.programs(), func(p *engine.Program) bool { return reaches(p, reversed) }) {
		return false, nil
	} else if run.Exact.Agent.Tools[0].KeyScope != "" {
		return true, nil
	}
	return c.engine.HasMoreToUndo(ctx, run.Ref())
}

// noteUndone marks the run's effects that have since been reversed or reopened, which only the ledger knows.
func (c *toolCall) noteUndone(ctx context.Context, run *view.Run) error {
	for i, e := range run.Effects {
		if e.State != journal.EffectDone {
			continue
		}
		entry, err := c.engine.Store.Entry(ctx, run.Tenant, e.Key)
		if err != nil {
			return err
		} else if entry.State == journal.EffectUndone || entry.Attempt > e.Attempt {
			run.Effects[i].State = journal.EffectUndone
		}
	}
	return nil
}

// mostLater is how many of a caller's latest effects are searched for one that overtook an earlier call.
const mostLater = 200

// overtaken reports whether anyone, and whether this very caller, has since had an effect that may have changed what
// a call set: by the same tool or, for a repeatable one, by any that was given one of its values.
func (c *toolCall) overtaken(ctx context.Context, run *view.Run) (byAnyone, byCaller bool, err error) {
	root := run.Exact.Agent
	if !root.Direct || run.Status != journal.Done || !c.writes() || root.Tools[0].Key != nil {
		return false, false, nil
	}
	later, err := c.engine.Store.Attempts(ctx, journal.AttemptQuery{
		Tenant: run.Tenant, Subject: c.who.Caller.Subject, State: journal.EffectDone, Limit: mostLater,
		Since: max(run.Updated, run.Created+1),
	})
	set := jsonx.Members(run.Exact.Input)
	wasSet := func(m jsonx.Member) bool {
		return slices.ContainsFunc(set, func(own jsonx.Member) bool { return own.Value == m.Value && len(m.Value) > 2 })
	}
	for _, e := range later {
		bears := e.Tool == root.Name || root.Tools[0].Repeatable && slices.ContainsFunc(jsonx.Members(e.Arguments), wasSet)
		if !bears || e.Run == run.ID || e.Subject != c.who.Caller.Subject || e.Session != run.Session {
			continue
		}
		other, err := c.runs.Get(ctx, journal.Ref{Tenant: run.Tenant, ID: e.Run})
		if err != nil && !errors.Is(err, engine.ErrPruned) {
			return false, false, err
		} else if byAnyone = true; err == nil && other.Exact.Hints == c.hints() {
			return true, true, nil
		}
	}
	return byAnyone, false, err
}
