package serve

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/runs/view"
)

// This file decides whether a call with no key is a resend. The runs of identical calls form a series, numbered from
// 1 with no gaps, since pruning leaves a tombstone.

const (
	// joinWindow is how long after a run has ended the same call still counts as a resend.
	joinWindow = 10 * time.Minute
	// lookBack is how many runs of a series are weighed where several people may be behind it.
	lookBack = 16
)

var errMayBeResend = &refusal{http.StatusConflict, "conflict",
	"Nothing was done for this call. The same call came over another connection, and is unfinished or has just taken " +
		"effect, so this may be that one sent again. If it is, it needs no second call; to ask after it, add the " +
		handleArgument + " that its result gave. If this is a new request, the client can say so in _meta, with a " +
		"new estribo/idempotency-key or the user's estribo/subject; or send it ten minutes after the other has ended."}

// anonymous reports whether nothing but its connection tells this caller from another who has the same token.
func (c *toolCall) anonymous() bool {
	hints := c.hints() + c.namedSession()
	return c.who.Caller.Subject+c.key()+hints == ""
}

// connection is what an anonymous call leaves on its run. A request of the newer protocol has none over HTTP: a
// proxy or a backend sends many people's through one socket.
func (c *toolCall) connection() string {
	if !c.anonymous() || c.who.Connection == "" {
		return ""
	}
	return ledger.Hash(c.who.Connection)
}

// owns reports whether the call may be given the questions and the result of an identical call's run. A gateway's
// clients know nothing of handles, so there any may ask after a call that has had to wait, or that has a key.
func (c *toolCall) owns(run *view.Run) bool {
	if !c.anonymous() || run.Exact.Connection != "" && run.Exact.Connection == c.connection() {
		return true
	}
	waits := run.Status == journal.Paused && !c.onlyAsks(run)
	return settledElsewhere(run) && denied(run) ||
		run.Gateway && (waits || settledElsewhere(run) || run.Exact.Agent.Tools[0].Key != nil)
}

// wayBack says which call goes on with the present run.
func (c *toolCall) wayBack() string {
	if !c.anonymous() || c.run.Gateway && c.writes() {
		return "a call with the same arguments"
	}
	handle := c.sealer.seal(c.askedAbout(), c.caller("handle"))
	return fmt.Sprintf("a call with the same arguments and one more, %q: %q,", handleArgument, handle)
}

func (c *toolCall) writes() bool {
	return reaches(c.program, func(_ *journal.Agent, t *journal.Tool) bool { return t.Writes() })
}

// series names the runs of identical calls or, where a gateway's tool has a key for the run, of the calls that share
// it. Where nothing can be written, those of strangers need not meet.
func (c *toolCall) series(session, meaning string) string {
	parts := c.caller("call", c.conversation(), session, meaning)
	if root := c.program.Plan.Spec.Root(); root.Gateway != nil && root.Tools[0].Key != nil && root.Tools[0].KeyScope == "" {
		tool := root.Tools[0]
		key := ledger.Identity{Name: cmp.Or(tool.KeyName, tool.Name), Arguments: meaning, Fields: tool.Key}.Plain().Key()
		parts = []string{c.who.Tenant, c.who.Caller.Subject, c.hints(), session, key}
	}
	if c.anonymous() && !c.writes() {
		parts = append(parts, cmp.Or(c.who.Connection, engine.NewID()))
	}
	return derivedID("mcp", parts...)
}

// placeInSeries returns the run that a call should join, if any, and the id of that one or of the one to begin.
func (c *toolCall) placeInSeries(ctx context.Context, session, meaning string) (*view.Run, string, error) {
	runs, next, err := c.unsettledIn(ctx, c.series(session, meaning))
	if err != nil {
		return nil, "", err
	}
	var refused error
	for _, run := range runs {
		overtaken, byCaller, err := c.overtaken(ctx, run)
		repeatable := run.Exact.Agent.Direct && run.Exact.Agent.Tools[0].Repeatable
		switch same := !run.Gateway || run.Agent == c.program.Name() && c.meaning(run.Exact.Input) == meaning; {
		case err != nil:
			return nil, "", err
		case byCaller && repeatable:
			return nil, next, refused // the caller has moved on, from this run and from those before it
		case !same && denied(run):
		case !same && run.Status == journal.Paused && !holds(run, true) && len(callersAsks(run)) == len(run.Pending):
			if _, err := c.engine.Cancel(ctx, run.Ref()); err != nil { // its user has asked for something else instead
				return nil, "", err
			}
			return c.placeInSeries(ctx, session, meaning)
		case !same:
			return nil, "", &refusal{http.StatusConflict, "conflict", fmt.Sprintf("Nothing was done. A call for the same %s, "+
				"with other arguments, is unfinished or has just taken effect.", strings.Join(run.Exact.Agent.Tools[0].Key, " and "))}
		case c.owns(run):
			c.stale = byCaller || overtaken && repeatable
			return run, run.ID, nil
		case !c.onlyAsks(run):
			c.wake(run)
			refused = errMayBeResend
		}
	}
	return nil, next, refused
}

// unsettledIn returns the runs of a series that a new one could double, newest first, and the id of that new one.
func (c *toolCall) unsettledIn(ctx context.Context, series string) (runs []*view.Run, next string, err error) {
	ref := func(n int) journal.Ref { return journal.Ref{Tenant: c.who.Tenant, ID: series + "-" + strconv.Itoa(n)} }
	last, err := lastOf(func(n int) (bool, error) {
		_, err := c.engine.Store.Summary(ctx, ref(n))
		if errors.Is(err, journal.ErrNotFound) {
			return false, nil
		}
		return true, err
	})
	first := last
	if c.anonymous() && c.writes() {
		first = last - lookBack + 1
	}
	for n := last; n >= max(first, 1) && err == nil; n-- {
		var run *view.Run
		if run, err = c.unsettled(ctx, ref(n)); run != nil {
			runs = append(runs, run)
		}
	}
	return runs, ref(last + 1).ID, err
}

// unsettled returns a run of the series if a new one could do its effects a second time, and otherwise nil.
func (c *toolCall) unsettled(ctx context.Context, ref journal.Ref) (*view.Run, error) {
	summary, err := c.engine.Store.Summary(ctx, ref)
	age := engine.Now().Sub(summary.Updated)
	if err != nil || summary.Pruned || summary.Status == journal.Done && age > keptForCaller && summary.OpenKeys == nil {
		return nil, err
	}
	run, err := c.runs.Get(ctx, ref)
	if err == nil && run.Exact.Agent.Direct {
		if moved, err := c.movedOn(ctx, run); moved || err != nil {
			return nil, err
		}
		err = c.noteUndone(ctx, run)
	}
	recent := age <= joinWindow
	if err == nil && c.writes() && c.stillNews(run) {
		if recent = true; denied(run) {
			return run, nil
		}
	}
	// A run that failed and can be resumed is either this call's, or must never go on beside this call's.
	if err == nil && run.Status.Ended() && !run.Over && !holds(run, recent) {
		if recent && c.owns(run) && bytes.Equal(run.Exact.Source, c.program.Source) {
			return run, nil
		} else if c.writes() {
			before := len(run.Effects)
			if run, err = view.Of(c.engine.Cancel(ctx, ref)); err == nil && len(run.Effects) > before {
				recent = true // it was resumed in between
			}
		}
	}
	switch {
	case errors.Is(err, engine.ErrPruned):
		return nil, nil
	case err != nil || run.Status.Ended() && !holds(run, recent):
		return nil, err
	}
	return run, nil
}

// holds counts an effect of unknown outcome for as long as it is unknown: a new run would have a new key for it.
func holds(run *view.Run, recent bool) bool {
	return slices.ContainsFunc(run.Effects, func(e view.Effect) bool {
		return e.State.Unsettled() || recent && (e.State == journal.EffectDone || e.State == journal.EffectPending)
	})
}

// onlyAsks reports whether a stranger's run has done nothing and waits for its own user's word, which a run of this
// call would ask of this call's user.
func (c *toolCall) onlyAsks(run *view.Run) bool {
	asks := callersAsks(run)
	return run.Status == journal.Paused && !holds(run, true) && len(asks) == len(run.Pending) &&
		(c.canElicit() || !slices.ContainsFunc(asks, func(w view.Wait) bool { return w.Writes }))
}

// aloneInSeries refuses an anonymous caller's first word on its run if an identical call has gone ahead: the two may
// be one double click. Until release, no other of the series can be approved, in any process.
func (c *toolCall) aloneInSeries(ctx context.Context) (release func(), err error) {
	if !c.anonymous() || len(c.run.Exact.Decisions) > 0 || !c.writes() {
		return func() {}, nil
	}
	series := c.run.ID[:strings.LastIndex(c.run.ID, "-")]
	lease, err := c.engine.Acquire(ctx, journal.Ref{Tenant: c.who.Tenant, ID: series})
	if err != nil {
		return nil, err
	}
	runs, _, err := c.unsettledIn(ctx, series)
	if err == nil && slices.ContainsFunc(runs, func(other *view.Run) bool {
		decided := other.Status != journal.Paused && other.Exact.Decisions != nil
		return other.ID != c.run.ID && (decided || holds(other, true))
	}) {
		_, err = c.engine.Cancel(ctx, c.ref())
		c.run, err = nil, cmp.Or(err, error(errMayBeResend))
	}
	if err != nil {
		lease.Release()
	}
	return lease.Release, err
}

// lastOf finds the highest number that exists, in logarithmic time, given that all below it do.
func lastOf(exists func(int) (bool, error)) (int, error) {
	known, beyond := 0, 0 // beyond is zero until a missing one has been seen
	for beyond != known+1 {
		probe := cmp.Or(2*known, 1)
		if beyond != 0 {
			probe = (known + beyond) / 2
		}
		found, err := exists(probe)
		if err != nil {
			return 0, err
		}
		if found {
			known = probe
		} else {
			beyond = probe
		}
	}
	return known, nil
}
