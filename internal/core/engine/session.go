package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/sys/sleep"
)

// orphanPatience is how long a run waits for an ownerless run ahead of it in its session to be taken up.
const orphanPatience = 5 * time.Second

var errForeignSession = errors.New("the session is another caller's")

// Turn returns the run whose turn it is in a run's session, which may be that run: the one that holds the session, or
// else the first that was queued. Runs of another origin are not waited for, since nobody here would drive them.
func Turn(ctx context.Context, store journal.Backend, run journal.Summary) (journal.Summary, error) {
	if !run.TakesTurns() {
		return run, nil
	}
	session, err := store.Session(ctx, run.Tenant, run.Session)
	if err != nil {
		return run, err
	}
	if run.Status.Ended() {
		run.Created = math.MaxInt64 // whoever is next
	}
	return turnIn(ctx, store, &session, run)
}

func turnIn(
	ctx context.Context, store journal.Backend, session *journal.Session, run journal.Summary,
) (journal.Summary, error) {
	if session.Active == run.ID {
		return run, nil
	}
	if session.Active != "" {
		holder, err := store.Summary(ctx, journal.Ref{Tenant: run.Tenant, ID: session.Active})
		if !errors.Is(err, journal.ErrNotFound) && !holder.Status.Ended() {
			return holder, err
		}
	}
	ahead, err := queuedIn(ctx, store, run, run.Cursor())
	if len(ahead) == 0 {
		return run, err
	}
	return ahead[len(ahead)-1], nil
}

// queuedIn returns the runs that wait for a turn in a run's session, newest first.
func queuedIn(
	ctx context.Context, store journal.Backend, run journal.Summary, before journal.Cursor,
) ([]journal.Summary, error) {
	queued, err := store.List(ctx, journal.Query{
		Tenant: run.Tenant, Session: run.Session, Statuses: []journal.Status{journal.Queued}, After: before,
	})
	takesNoTurn := func(other journal.Summary) bool {
		return !other.TakesTurns() || other.Origin != run.Origin
	}
	return slices.DeleteFunc(queued, takesNoTurn), err
}

// enter returns a run's session and the run whose turn it is. It refuses another caller's session, and one whose run
// is paused, since that wait may last days, unless it may end that one.
func (e *Engine) enter(ctx context.Context, s *loop.State) (journal.Session, journal.Summary, error) {
	start, run := s.Start, s.Summary()
	session, err := e.Store.Session(ctx, start.Tenant, start.Session)
	if err != nil {
		return session, run, err
	}
	owned := session.Subject != "" || session.Bound != nil
	lacks := func(scope string) bool { return !slices.Contains(start.Caller.Scopes, scope) }
	if !s.Begun() && (owned && session.Subject != run.Subject || slices.ContainsFunc(session.Scopes, lacks)) {
		return session, run, foreignSession(start)
	}
	if !s.TakesTurns() {
		return session, run, nil
	}
	turn, err := turnIn(ctx, e.Store, &session, run)
	if err != nil || turn.ID == run.ID || turn.Status != journal.Paused {
		return session, turn, err
	}
	if !start.Supersede || s.Begun() {
		return session, turn, Invalid("%w: %s is paused in the session %q; decide, supersede or cancel it first",
			journal.ErrSessionBusy, turn.ID, start.Session)
	}
	if err := e.supersede(ctx, turn.Ref(), start); err != nil {
		return session, turn, err
	}
	return e.enter(ctx, s)
}

// supersede ends a paused run that waits only for its caller. It leaves one that has been decided meanwhile.
func (e *Engine) supersede(ctx context.Context, ref journal.Ref, by *journal.Start) error {
	lease, err := e.Acquire(ctx, ref)
	if err != nil {
		return err
	}
	defer lease.Release()
	s, err := e.State(ctx, ref)
	if err != nil || s.Status != journal.Paused {
		return err
	}
	if !s.WaitsForCaller() {
		return Invalid("%w: %s waits for an operator or a backend in the session %q, so it cannot be superseded; "+
			"decide or cancel it, or give its tool detach", journal.ErrSessionBusy, ref.ID, by.Session)
	}
	d := newDriver(e, nil, lease, s)
	d.supersededBy = by.ID
	if err = d.takeOver(ctx, new(journal.Resume)); err == nil {
		_, err = d.drive(ctx)
	}
	if errors.Is(err, errRaced) {
		return nil
	}
	return err
}

func foreignSession(start *journal.Start) error {
	err := fmt.Errorf("%w: %q was begun with another subject, or with scopes that this caller lacks; use another session",
		errForeignSession, start.Session)
	return invalid{conflict{err}}
}

// place returns the time at which a new run joins the queue of its session, if it may.
func (e *Engine) place(ctx context.Context, p *Program, start *journal.Start) (journal.Time, error) {
	now := e.now()
	if start.Session == "" {
		return now, nil
	}
	s, err := loop.Fold(p.Plan, []journal.Record{{At: now, Body: start}})
	if err != nil {
		return now, err
	}
	if _, _, err := e.enter(ctx, s); err != nil {
		return now, err
	}
	queued, err := queuedIn(ctx, e.Store, s.Summary(), journal.Cursor{})
	if err != nil {
		return now, err
	}
	if len(queued) > 0 && queued[0].Subject != "" && queued[0].Subject != start.Caller.Subject {
		return now, foreignSession(start)
	}
	return e.birth(ctx, start)
}

// birth returns the time of a new run: after every run of its session, whatever the clocks say, since that orders
// turns.
func (e *Engine) birth(ctx context.Context, start *journal.Start) (journal.Time, error) {
	if start.Session == "" {
		return e.now(), nil
	}
	last, err := e.Store.List(ctx, journal.Query{Tenant: start.Tenant, Session: start.Session, Limit: 1})
	if len(last) == 0 {
		return e.now(), err
	}
	return max(e.now(), last[0].Created+1), nil
}

// takeTurn waits for the run's turn in its session, and adds the taking of it to the batch.
func (d *driver) takeTurn(ctx context.Context, resume *journal.Resume) error {
	if d.s.SharesSession() {
		return d.joinSession(ctx, resume)
	}
	start := d.s.Start
	session, err := d.awaitTurn(ctx)
	if err != nil || session.Active == start.ID || d.s.Begun() && !d.s.TakesTurns() {
		return err
	}
	memory, err := d.memoryOf(ctx, &session)
	if err != nil {
		return err
	}
	if resume.Bound = session.Bound; !d.s.Begun() {
		resume.Session = &memory
	}
	if d.s.TakesTurns() {
		session.ID, session.Active, session.Version = start.Session, start.ID, session.Version+1
		if !d.s.Begun() {
			session.Subject, session.Scopes, resume.Log = start.Caller.Subject, scopesInUse(start, session.Scopes), session.Log
		}
		d.commit.Session = &session
	}
	entries, err := d.e.attemptsOf(ctx, start, memory.Effects)
	resume.News, resume.Notice = d.s.News(memory.Effects, entries)
	return err
}

// attemptsOf returns, by key, the attempt that each of a session's effects is, or the session's own later one.
func (e *Engine) attemptsOf(
	ctx context.Context, start *journal.Start, effects []journal.SessionEffect,
) (map[string]journal.Entry, error) {
	keys := loop.MayHaveChanged(effects)
	if keys == nil {
		return nil, nil
	}
	known, entries := map[string]int{}, map[string]journal.Entry{}
	for _, effect := range effects {
		known[effect.Key] = effect.Attempt
	}
	attempts, err := e.Store.Attempts(ctx, journal.AttemptQuery{Tenant: start.Tenant, Keys: keys})
	for _, a := range attempts {
		if a.Attempt <= known[a.Key] || a.Session == start.Session {
			entries[a.Key] = a
		}
	}
	return entries, err
}

// scopesInUse adds to a session's scopes those that open a tool to a run's caller. A subject needs none: it is the
// guard.
func scopesInUse(start *journal.Start, scopes []string) []string {
	if start.Caller.Subject != "" {
		return nil
	}
	for _, agent := range start.Spec.Agents {
		for _, tool := range agent.Tools {
			if start.Caller.Permits(tool) {
				scopes = slices.Concat(scopes, tool.Scopes)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(scopes)))
}

func (d *driver) awaitTurn(ctx context.Context) (journal.Session, error) {
	start, lastOwned := d.s.Start, time.Now()
	for tries := 0; ; tries++ {
		session, turn, err := d.e.enter(ctx, d.s)
		if err != nil || turn.ID == start.ID {
			return session, err
		}
		owned, err := d.e.Store.Owned(ctx, turn.Ref())
		switch {
		case err != nil:
			return session, err
		case d.cancelRequested():
			return session, errRaced
		case owned:
			lastOwned = time.Now()
		case time.Since(lastOwned) > orphanPatience:
			return session, Invalid("%w: %s was interrupted, or is still queued, in the session %q; resume or cancel it first",
				journal.ErrSessionBusy, turn.ID, start.Session)
		}
		if !sleep.For(ctx, pollDelay(tries)) {
			return session, fmt.Errorf("waiting for run %s to leave the session: %w", turn.ID, context.Cause(ctx))
		}
	}
}

// memoryOf returns what a session holds. The driver reads it as its turn begins and ends, and pays once.
func (d *driver) memoryOf(ctx context.Context, session *journal.Session) (memory journal.Memory, err error) {
	if session.Log.ID == "" {
		return session.Memory, nil
	}
	if d.recalledLog != session.Log {
		if d.recalled, err = journal.Recall(ctx, d.e.Store, d.s.Start.Tenant, session.Log); err == nil {
			d.recalledLog = session.Log
		}
	}
	return d.recalled, err
}

// endTurn adds the run's memory, and the end of its turn, to the batch that ends it.
func (d *driver) endTurn(ctx context.Context) error {
	start, session := d.s.Start, d.commit.Session
	if session == nil {
		stored, err := d.e.Store.Session(context.WithoutCancel(ctx), start.Tenant, start.Session)
		if err != nil || stored.Active != start.ID {
			return err
		}
		stored.Version++
		session = &stored
	}
	was, err := d.memoryOf(context.WithoutCancel(ctx), session)
	if err != nil {
		return err
	}
	session.Active, d.commit.Session = "", session
	d.commit.Turn, err = session.Keep(was, d.s.Remember(was))
	return err
}
