package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/core/loop"
)

// writer applies records to a state and stores them in batches. After an error the state is ahead of the
// store, and only stored may be called.
type writer struct {
	e       *Engine
	s       *loop.State
	commit  journal.Commit
	publish []func()
	watch   Observation // nil unless a traced run is being driven
	// unstored says that the store has nothing of a gateway's call yet, and policed that its tool has a policy.
	unstored, policed bool
}

func (w *writer) add(thread int, body journal.Body) error {
	return w.append(journal.Record{At: w.e.now(), Thread: thread, Body: body})
}

func (w *writer) append(r journal.Record) error {
	if err := w.s.Apply(r); err != nil {
		return err
	}
	if w.commit.Records == nil {
		w.commit.Records = make([]journal.Record, 0, 3) // few batches have more
	}
	w.commit.Records = append(w.commit.Records, withoutMemory(r))
	w.addNotice(w.s, r)
	if w.watch != nil {
		w.watch.Record(w.s, r)
	}
	if w.e.Applied != nil {
		if publish := w.e.Applied(w.s, r); publish != nil {
			w.publish = append(w.publish, publish)
		}
	}
	for _, see := range w.e.watchers.all() {
		if publish := (*see)(w.s, r); publish != nil {
			w.publish = append(w.publish, publish)
		}
	}
	return nil
}

// NotifyAll has every served run that the engine writes to leave notices.
func (e *Engine) NotifyAll() { e.notifies.Store(true) }

// addNotice adds one to the batch if somebody is to be told of a run's latest record.
func (w *writer) addNotice(s *loop.State, r journal.Record) {
	if start := s.Start; s.Newsworthy(r) && (start.Notify || start.Origin == journal.OriginServer && w.e.notifies.Load()) {
		w.commit.Notices = append(w.commit.Notices, journal.Notice{
			Tenant: start.Tenant, Run: start.ID, Records: s.Records, Agent: start.Spec.Root().Name, Status: s.Status,
			At: r.At, Due: r.At,
		})
	}
}

// create adds another run to the batch.
func (w *writer) create(s *loop.State, records []journal.Record) {
	w.commit.Second = &journal.Commit{Summary: s.Summary(), Records: records}
	w.addNotice(s, records[len(records)-1])
	if w.e.Applied == nil {
		return
	}
	replayed := loop.New(nil)
	for _, r := range records {
		if replayed.Apply(r) != nil {
			return
		}
		if publish := w.e.Applied(replayed, r); publish != nil {
			w.publish = append(w.publish, publish)
		}
	}
}

// flush stores the batch. It outlasts ctx: what was paid for or done must be recorded even in a shutdown.
func (w *writer) flush(ctx context.Context) error {
	if len(w.commit.Records) == 0 || w.unstored && !w.matters() {
		return nil
	}
	commit, publish := w.commit, w.publish
	w.commit, w.publish = journal.Commit{}, nil
	commit.Summary = w.s.Summary()
	if err := w.e.Store.Append(context.WithoutCancel(ctx), &commit); err != nil {
		return fmt.Errorf("recording run %s: %w", w.s.Start.ID, err)
	}
	w.unstored = false
	for _, f := range publish {
		f()
	}
	return nil
}

// canWait reports whether the batch holds only answers that a new owner would ask for again: a key as it was read,
// and a policy's judgement. They go into the next commit, which for a write is its intent's.
func (w *writer) canWait() bool {
	c := &w.commit
	return c.Entry == nil && c.Undone == nil && c.Quotas == nil && !slices.ContainsFunc(c.Records, func(r journal.Record) bool {
		switch body := r.Body.(type) {
		case *journal.Judgement:
			return body.Used != journal.Used{}
		case *journal.Effect:
			return body.Op != journal.OpRead || body.Entry.State.Unsettled() || body.Twin != nil
		}
		return true
	})
}

// stored returns the run as the store has it or, if the store cannot be read, as it was last known.
func (w *writer) stored(ctx context.Context) *loop.State {
	if s, err := w.e.State(context.WithoutCancel(ctx), RefOf(w.s.Start)); err == nil {
		return s
	}
	return w.s
}

// exchange stores a change to a key together with its record. veto, if not nil, sees the ledger's answer
// first, and whether it changes the entry.
func (w *writer) exchange(
	ctx context.Context, thread int, change *ledger.Change, veto func(*journal.Effect, bool) error,
) error {
	ctx = context.WithoutCancel(ctx)
	if !w.canWait() {
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	for records, waiting, publish := w.s.Records, slices.Clip(w.commit.Records), slices.Clip(w.publish); ; {
		under, err := w.e.consultSwitches(ctx, w.s.Start.Tenant, change)
		if err != nil {
			return err
		}
		answer, err := change.Answer(ctx, w.e.Store, w.s.Start.Tenant, w.e.now)
		if err != nil {
			return err
		}
		if veto != nil {
			if err := veto(answer.Record, answer.Entry != nil); err != nil {
				return err
			}
		}
		if answer.Record.Op == journal.OpDetach {
			records, child, err := w.s.Detached(w.s.Call(answer.Record.Call), answer.Record)
			if err != nil {
				return err
			}
			w.create(child, records)
		}
		if err := w.add(thread, answer.Record); err != nil {
			return err
		}
		if answer.AddTo(&w.commit); answer.Record.Op == journal.OpIntent {
			w.commit.Under = under
		}
		if w.canWait() {
			return nil
		}
		if err := w.flush(ctx); !errors.Is(err, journal.ErrChanged) {
			return err
		} else if w.unstored {
			return errRaced
		}
		// Another run got to the key or a quota first, or a switch moved. Take the record back, and answer anew.
		w.e.switches.Store(nil)
		if w.s, err = w.rewind(ctx, records, waiting); err != nil {
			return err
		}
		w.commit.Records, w.publish = waiting, publish
	}
}

// rewind returns the run as it was at so many records, of which the last were waiting to be stored.
func (w *writer) rewind(ctx context.Context, records int, waiting []journal.Record) (*loop.State, error) {
	s, err := w.e.State(ctx, RefOf(w.s.Start))
	if err != nil {
		return w.s, err
	}
	if s.Records != records-len(waiting) {
		return s, journal.ErrFenced
	}
	for _, r := range waiting {
		if err := s.Apply(r); err != nil {
			return s, err
		}
	}
	return s, nil
}

// withoutMemory returns a record as it is stored. [Engine.ReadFrom] undoes it.
func withoutMemory(r journal.Record) journal.Record {
	if resume, ok := r.Body.(*journal.Resume); ok && resume.Log.ID != "" {
		lean := *resume
		lean.Session, r.Body = nil, &lean
	}
	return r
}
