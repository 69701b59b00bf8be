package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/core/loop"
)

// errandsOf returns a run's errands of one name, which are RUN.NAME, RUN.NAME.2 and so on, and the next free id.
func (e *Engine) errandsOf(
	ctx context.Context, parent journal.Ref, name string,
) (all []journal.Summary, next string, _ error) {
	for n := 1; ; n++ {
		if next = parent.ID + "." + name; n > 1 {
			next = fmt.Sprint(next, ".", n)
		}
		summary, err := e.Store.Summary(ctx, journal.Ref{Tenant: parent.Tenant, ID: next})
		switch {
		case errors.Is(err, journal.ErrNotFound):
			return all, next, nil
		case err != nil:
			return nil, "", err
		case summary.Parent == parent.ID:
			all = append(all, summary)
		}
	}
}

func (e *Engine) freeID(ctx context.Context, parent *journal.Start, name string) (string, error) {
	_, id, err := e.errandsOf(ctx, RefOf(parent), name)
	return id, err
}

// releaseKey adds, to the batch that ends a detached run, the giving up of its key.
func (d *driver) releaseKey(ctx context.Context) error {
	if !d.s.Status.Ended() || d.s.Start.Errand == nil {
		return nil
	}
	key, why := d.s.Reserved()
	if key == "" {
		return nil
	}
	entry, err := d.e.Store.Entry(context.WithoutCancel(ctx), d.s.Start.Tenant, key)
	d.commit.Entry = ledger.Release(entry, d.s.Start.ID, why)
	return err
}

// link returns the function that names the reverse of a call's attempts; nil if its tool has none.
func (d *driver) link(c *loop.Call, reverse *Reverse) func(*journal.Entry) (key, arguments string) {
	if reverse == nil || c.Tool.Undo == nil {
		return nil
	}
	judge, tool, plan := d.e.judgeOf(d.s, c), c.Tool.Undo, d.program.Plan
	return func(e *journal.Entry) (key, arguments string) {
		h := judge.hearing("", nil, e.Arguments)
		if e.State == journal.EffectDone {
			h.scene.Result = loop.AsValue(e.Result)
		}
		arguments, err := evaluate(h, reverse.Arguments)
		var unbound string
		if err == nil && !strings.HasPrefix(arguments, "{") {
			err = errors.New("they must be an object")
		} else if err == nil {
			if arguments, unbound, err = judge.Start.Pinned(tool, arguments, judge.Bound); unbound != "" {
				err = fmt.Errorf("%s is not bound", unbound)
			}
		}
		if err != nil && e.State == journal.EffectDone {
			judge.warn("an effect cannot be undone, since the arguments of its reverse have no value", "undo", err)
		}
		arguments = plan.WithDefaults(tool, arguments)
		keys := ledger.IdentityOf(judge.Start, tool, "", arguments).KeysFrom(e.Scope, judge.Start)
		if err != nil || keys == nil {
			return "", ""
		}
		return keys[0], arguments
	}
}

// simulatedReverse returns the function that names the reverse of a dry run's call, since no ledger will.
func (d *driver) simulatedReverse(c *loop.Call) func() string {
	if !d.s.Start.DryRun || d.tool(c).Undo == nil || c.Tool.Undo == nil {
		return func() string { return "" }
	}
	link, entry := d.link(c, d.tool(c).Undo), journal.Entry{Scope: c.Tool.KeyScope, Arguments: c.Arguments}
	if c.Tool.DryRunResult != nil {
		entry.State, entry.Result = journal.EffectDone, string(c.Tool.DryRunResult)
	}
	return func() string {
		key, _ := link(&entry)
		return key
	}
}

// planUndo adds a run's undo to the batch, if a decision ends the run in a way that calls for one.
func (d *driver) planUndo(ctx context.Context, r journal.Record) error {
	if !d.s.UndoesAt(r) {
		return nil
	}
	id, err := d.e.freeID(context.WithoutCancel(ctx), d.s.Start, "undo")
	if err != nil {
		return err
	}
	records := []journal.Record{{At: d.e.now(), Body: d.s.UndoStart(id, "", d.s.Undoable())}}
	undo, err := d.e.fold(records)
	if err == nil {
		r.Body.(*journal.End).Undo = id
		d.create(undo, records)
	}
	return err
}

// afterwards does what follows from a drive, once the run's lease is released. It drives the undo that the run's end
// created, and tells an undo's parent what has become of its effects. A crash loses neither: both are tried again
// whenever the run is resumed, and a server finds a queued undo by itself.
func (e *Engine) afterwards(ctx context.Context, s *loop.State, err error) (*loop.State, error) {
	if err == nil && s != nil && s.Status == journal.Paused {
		return e.unlessEnabled(ctx, s)
	}
	if err != nil || s == nil || !s.Status.Ended() {
		return s, err
	}
	start := s.Start
	if errand := start.Errand; errand != nil && errand.Undo != nil {
		var keys []string
		for _, item := range errand.Undo {
			keys = append(keys, item.Key)
		}
		attempts, err := e.Store.Attempts(ctx, journal.AttemptQuery{Tenant: start.Tenant, Keys: keys})
		if err == nil {
			err = e.notify(ctx, journal.Ref{Tenant: start.Tenant, ID: errand.Parent}, attempts)
		}
		return s, err
	}
	if id := s.Root().End.Undo; id != "" && start.Origin == e.Origin {
		_, err := e.Resume(ctx, journal.Ref{Tenant: start.Tenant, ID: id})
		if err != nil && !errors.Is(err, ErrPruned) {
			e.Logger.WarnContext(ctx, "a run's undo has not finished, and can be resumed", "run", id, "error", err)
		}
		return s, e.catchUp(context.WithoutCancel(ctx), s)
	}
	return s, nil
}

// Undo stores a queued run that reverses the effects of one that has ended, or that of one call. If such a run is
// unfinished, it returns that one as it stands.
func (e *Engine) Undo(ctx context.Context, ref journal.Ref, call, by string) (*loop.State, error) {
	return e.UndoFor(ctx, e.Origin, ref, call, by)
}

// Undos returns a run's undos, oldest first.
func (e *Engine) Undos(ctx context.Context, ref journal.Ref) ([]journal.Summary, error) {
	undos, _, err := e.errandsOf(ctx, ref, "undo")
	return undos, err
}

// UndoFor is Undo, for a process of some origin to drive.
func (e *Engine) UndoFor(ctx context.Context, origin string, ref journal.Ref, call, by string) (*loop.State, error) {
	for {
		s, err := e.State(ctx, ref)
		if err != nil {
			return nil, err
		}
		earlier, id, err := e.errandsOf(ctx, ref, "undo")
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(earlier, func(run journal.Summary) bool { return !run.Status.Ended() }); i >= 0 {
			return e.joinUndo(ctx, earlier[i].Ref(), call)
		}
		calls, err := e.toUndo(ctx, s, call)
		if err != nil {
			return nil, err
		}
		w := &writer{e: e, s: loop.New(nil)}
		start := s.UndoStart(id, by, calls)
		start.Origin = origin
		if err = w.add(0, start); err == nil {
			err = w.flush(ctx)
		}
		if err == nil {
			return w.s, nil
		} else if !errors.Is(err, journal.ErrFenced) {
			return nil, err
		}
	}
}

func (e *Engine) joinUndo(ctx context.Context, ref journal.Ref, call string) (*loop.State, error) {
	s, err := e.State(ctx, ref)
	if err != nil {
		return nil, err
	}
	if all := s.Start.Errand.Undo; call != "" && (len(all) > 1 || all[0].From != call) {
		return nil, Invalid("%w: the undo %s is under way; let it finish, or cancel it", ErrConflict, ref.ID)
	}
	return s, nil
}

// toUndo returns the calls that an operator's undo takes on, by the ledger as it is now.
func (e *Engine) toUndo(ctx context.Context, s *loop.State, only string) ([]*loop.Call, error) {
	id := s.Start.ID
	switch errand := s.Start.Errand; {
	case s.Start.Origin == journal.OriginImport:
		return nil, errImported
	case errand != nil && errand.Undo != nil:
		return nil, Invalid("run %s is itself an undo; make the calls of %s again instead", id, errand.Parent)
	case s.CanCancel():
		return nil, Invalid("run %s has not ended for good; cancel it first", id)
	}
	var calls []*loop.Call
	for _, c := range s.Undoable() {
		entry, err := e.Store.Entry(ctx, s.Start.Tenant, c.Key)
		if err != nil {
			return nil, err
		}
		if (only == "" || c.ID == only) && entry.State.HoldsKey() && ledger.WireKey(c.Key, entry.Attempt) == c.WireKey() {
			calls = append(calls, c)
		}
	}
	switch c := s.Call(only); {
	case only != "" && c == nil:
		return nil, Invalid("run %s has no call %.40q", id, only)
	case only != "" && c.DetachedTo() != "":
		return nil, Invalid("%s went on as run %s; undo that one", only, c.DetachedTo())
	case only != "" && calls == nil:
		return nil, Invalid("there is nothing to undo: %s (%s) was not done, has been undone, or is not this run's own "+
			"effect",
			only, c.Request.Name)
	case calls == nil:
		if i := slices.IndexFunc(s.Calls, func(c *loop.Call) bool { return c.DetachedTo() != "" }); i >= 0 {
			return nil, Invalid("there is nothing to undo here: %s went on as run %s; undo that one",
				s.Calls[i].ID, s.Calls[i].DetachedTo())
		}
		return nil, Invalid("there is nothing to undo: no effect of run %s's own stands", id)
	case calls[0].Tool.Undo == nil:
		return nil, Invalid("%s (%s) has no reverse, so nothing was undone. Give its tool an undo, name an earlier call, or "+
			"reverse it in the backend and reopen it", calls[0].ID, calls[0].Tool.Name)
	}
	return calls, nil
}

// Reopen records an operator's word that a done effect did not happen, or was reversed elsewhere.
func (e *Engine) Reopen(ctx context.Context, ref journal.Ref, call, reason, by string) (*loop.State, error) {
	return e.amend(ctx, ref, func(s *loop.State) error {
		_, _, err := s.Reopen(call, reason, by, e.now())
		return err
	}, func(w *writer) error {
		c, change, err := w.s.Reopen(call, reason, by, e.now())
		if err != nil {
			return err
		}
		return w.exchange(ctx, c.Thread.ID, &change, func(_ *journal.Effect, changed bool) error {
			if !changed {
				return fmt.Errorf("%w: the effect of %s is already undone", journal.ErrDecided, call)
			}
			return nil
		})
	})
}
