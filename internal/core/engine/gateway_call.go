package engine

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/core/loop"
)

// Pass drives a gateway's call at once, and stores nothing of it before that matters: see [writer.matters]. If the
// id is taken, it does nothing and returns no state.
func (e *Engine) Pass(ctx context.Context, p *Program, start *journal.Start) (s *loop.State, stored bool, err error) {
	var lease journal.Lease = noLease{}
	if start.Session != "" || start.Spec.Root().Tools[0].Writes() {
		if lease, err = e.Acquire(ctx, RefOf(start)); err != nil {
			return nil, false, err
		}
		defer lease.Release()
	}
	for first := true; ; first = false {
		d := newDriver(e, p, lease, loop.New(p.Plan))
		d.unstored, d.policed = first, p.Tool().Policy != nil
		if err = d.add(0, start); err == nil {
			err = d.takeOver(ctx, new(journal.Resume))
		}
		if err == nil {
			if s, err = d.drive(ctx); errors.Is(err, errRaced) && !d.unstored {
				lease.Release()
				s, err = e.driveStored(ctx, s, false)
			}
		}
		if err == nil && s.Status == journal.Paused {
			lease.Release()
			s, err = e.unlessEnabled(ctx, s)
		}
		if !errors.Is(err, errRaced) && !errors.Is(err, journal.ErrFenced) {
			return s, !d.unstored, err
		}
		if _, err := e.Store.Summary(ctx, RefOf(start)); !errors.Is(err, journal.ErrNotFound) {
			return nil, true, err
		}
	}
}

// noLease is that of a read, which is first stored as it pauses or ends.
type noLease struct{}

func (noLease) Canceled() context.Context { return context.Background() }
func (noLease) Release()                  {}

// matters reports whether the batch of an unstored run must be stored: it changes the ledger or the session, a person
// is needed, or it ends a write or a call that a policy had a say in.
func (w *writer) matters() bool {
	if c := &w.commit; c.Entry != nil || c.Undone != nil || c.Session != nil || w.s.Status == journal.Paused {
		return true
	}
	return w.s.Status.Ended() && (w.policed || w.s.Start.Spec.Root().Tools[0].Writes())
}

// joinSession gives a gateway's call what its session holds now, and makes the session its caller's.
func (d *driver) joinSession(ctx context.Context, resume *journal.Resume) error {
	start := d.s.Start
	session, _, err := d.e.enter(ctx, d.s)
	if err != nil {
		return err
	}
	memory, err := d.memoryOf(ctx, &session)
	if err != nil {
		return err
	}
	for _, name := range start.Spec.Root().Tools[0].Requires {
		required := journal.Requirement{Tool: name, Keys: memory.Met[name]}
		met, err := ledger.Met(ctx, d.e.Store, start.Tenant, required)
		if err != nil {
			return err
		} else if met {
			resume.Met = append(resume.Met, required)
		}
	}
	if resume.Bound = session.Bound; d.s.Begun() {
		return nil
	}
	resume.Session, resume.Log = &memory, session.Log
	subject, scopes := start.Caller.Subject, scopesInUse(start, session.Scopes)
	if !start.DryRun && (session.Subject != subject || !slices.Equal(session.Scopes, scopes)) {
		session.ID, session.Subject, session.Scopes, session.Version = start.Session, subject, scopes, session.Version+1
		d.commit.Session = &session
	}
	return nil
}

// HasMoreToUndo reports whether a plain tool's call, which is done, would now reverse an effect that it has not.
func (e *Engine) HasMoreToUndo(ctx context.Context, ref journal.Ref) (bool, error) {
	s, err := e.State(ctx, ref)
	if err != nil {
		return false, err
	}
	read := s.Change(loop.Action{Kind: loop.ReadKey, Call: s.Calls[0]}, "", e.now())
	read.Involved = false
	answer, err := read.Answer(ctx, e.Store, ref.Tenant, e.now)
	return err == nil && answer.Record.Entry.State == journal.EffectUndone, err
}

// share stores the batch that ends a gateway's call, together with what the call adds to its session. If another
// call has bound one of its names meanwhile, nothing is stored: the read is made again, and then withheld.
func (d *driver) share(ctx context.Context) error {
	ctx, start, bound := context.WithoutCancel(ctx), d.s.Start, d.s.Calls[0].Result.Bound
	for batch, publish := d.commit, d.publish; ; d.commit, d.publish = batch, publish {
		session, err := d.e.Store.Session(ctx, start.Tenant, start.Session)
		if err != nil {
			return err
		} else if Rebinding(session.Bound, bound) != nil {
			return errRaced
		}
		was, err := d.memoryOf(ctx, &session)
		if err != nil {
			return err
		}
		next, all := d.s.Share(was), journal.Values{}
		maps.Copy(all, session.Bound)
		maps.Copy(all, bound)
		if session.Subject != start.Caller.Subject || len(all) == len(session.Bound) && reflect.DeepEqual(next, was) {
			return d.flush(ctx)
		}
		if session.ID, session.Version = start.Session, session.Version+1; len(all) > 0 {
			session.Bound = all
		}
		if d.commit.Turn, err = session.Keep(was, next); err != nil {
			return err
		}
		d.commit.Session = &session
		if err := d.flush(ctx); !errors.Is(err, journal.ErrChanged) {
			return err
		}
	}
}
