package ledger

import (
	"context"
	"slices"

	"github.com/estribo-go/estribo/internal/core/journal"
)

// An attempt names the key of its reverse. A new attempt under that key notes which attempts it covers, and the commit
// that records it as done records them as undone. Nothing here goes by clocks.

// Undoing is what a [Change] needs in order to undo an effect, or to have one undone.
type Undoing struct {
	// Link gives the key and the arguments of the call that reverses an attempt; nothing if they are not known yet.
	// It is nil for a tool that has no reverse.
	Link        func(*journal.Entry) (key, arguments string)
	ReverseTool string
	// ReverseAt is the destination of that tool.
	ReverseAt string
	// Reverses holds the keys by which an attempt may name the call as its reverse.
	Reverses []string
	// Watching says that the call is an undo's look at an effect. Target is the wire key that an undo's call reverses.
	Watching bool
	Target   string
}

// mostCovered bounds the attempts that one call undoes. More need another call.
const mostCovered = 32

// standing returns the attempts that a tool's call under this key would undo.
func (r *reading) standing(ctx context.Context, tool string) ([]journal.Entry, error) {
	if r.Reverses == nil {
		return nil, nil
	}
	all, err := r.store.Attempts(ctx, journal.AttemptQuery{Tenant: r.tenant, Reverses: r.Reverses, Limit: mostCovered})
	own := func(name string) bool { return name == r.Claim.Tool || name == r.FormerName }
	return slices.DeleteFunc(all, func(e journal.Entry) bool {
		return e.ReverseTool != tool && (!own(e.ReverseTool) || !own(tool)) ||
			own(tool) && Elsewhere(e.ReverseAt, r.Claim.Destination)
	}), err
}

// freed reports whether a done reverse has something new to undo, so that its key may be used again.
func (r *reading) freed(ctx context.Context, done *journal.Entry) (bool, error) {
	standing, err := r.standing(ctx, done.Tool)
	return slices.ContainsFunc(standing, func(e journal.Entry) bool {
		// A reverse that covered nothing may have been meant for an attempt that had yet to name it.
		return !slices.Contains(done.Covers, WireKey(e.Key, e.Attempt)) && (!e.LinkedLate || done.Covers != nil)
	}), err
}

// attemptAt returns the entry of a wire key's key, and whether that attempt stands or may stand.
func (r *reading) attemptAt(ctx context.Context, wire string) (e journal.Entry, stands bool, err error) {
	key, attempt := ParseWireKey(wire)
	e, err = r.store.Entry(ctx, r.tenant, key)
	return e, e.Attempt == attempt && e.State.HoldsKey(), err
}

// cover notes, on an attempt that begins, those that it is to undo.
func (r *reading) cover(ctx context.Context, e *journal.Entry) error {
	standing, err := r.standing(ctx, e.Tool)
	for _, covered := range standing {
		wire := WireKey(covered.Key, covered.Attempt)
		if e.Covers = append(e.Covers, wire); covered.State != journal.EffectDone {
			e.Unsure = append(e.Unsure, wire)
		}
	}
	return err
}

// link has an attempt name its reverse, as soon as that is known.
func (r *reading) link(a *Answer) {
	record, e := a.Record, a.Record.Entry
	done := e.State == journal.EffectDone
	switch changing := a.Entry != nil; {
	case r.Link == nil || record.Moved || record.OtherTool || record.Stranger:
		return
	case changing && !done && !e.State.Unsettled():
		return
	case !changing && (!done || e.Reverse != "" && !r.Watching):
		return // a read links only a done attempt, which was settled where its tool's code was not at hand
	}
	key, arguments := r.Link(&e)
	if r.Watching && done {
		record.UndoWith = arguments
	}
	if key == "" || key == e.Reverse && r.ReverseAt == e.ReverseAt {
		return
	}
	if a.Entry == nil {
		e.Version++
	}
	if e.ReverseAt = r.ReverseAt; key != e.Reverse {
		e.Reverse, e.ReverseTool = key, r.ReverseTool
		e.LinkedLate = e.Sends != 1 || record.Op != journal.OpIntent && record.Op != journal.OpOutcome
	}
	a.Entry, record.Entry = &e, e
}

// undoCovered adds the undoing of what a reverse covers to the answer that finds it done.
func (r *reading) undoCovered(ctx context.Context, a *Answer, justDone bool, now journal.Time) error {
	reverse := &a.Record.Entry
	for _, wire := range reverse.Covers {
		was, stands, err := r.attemptAt(ctx, wire)
		if err == nil && stands && justDone && !slices.Contains(reverse.Unsure, wire) {
			e := was
			e.State, e.UndoneBy, e.Version = journal.EffectUndone, WireKey(reverse.Key, reverse.Attempt), e.Version+1
			a.Undone, stands = append(a.Undone, e), false
			_, err = r.quotas(ctx, a, &was, &e, now)
		}
		if err != nil {
			return err
		}
		if !stands {
			a.Record.Undid = append(a.Record.Undid, wire)
		}
	}
	return nil
}
