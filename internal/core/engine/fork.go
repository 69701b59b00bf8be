package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/core/tracecontext"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// ForkOptions says how a fork differs from its source.
type ForkOptions struct {
	// At is the number of steps to keep.
	At int
	// ID names the fork; empty means a new random id.
	ID string
	// Program is the definition to go on with; nil means the source's.
	Program *Program
	// Results replaces the results of kept calls, by call id.
	Results map[string]string
	// Live lets the fork call writing tools. Otherwise it is a dry run.
	Live bool
	// Origin is recorded on the fork; empty means the engine's.
	Origin string
}

// Fork stores a queued run that has the first steps of another, for a later Resume. If its id names a fork
// of the same run at the same step, it returns that one as it stands.
func (e *Engine) Fork(ctx context.Context, ref journal.Ref, o ForkOptions) (*loop.State, error) {
	source, err := e.Read(ctx, ref)
	if err != nil {
		return nil, err
	}
	start, err := e.forkStart(ctx, source, o)
	if err != nil {
		return nil, err
	}
	results := map[string]string{}
	for call, text := range o.Results {
		if broken := overLimit(&Outcome{Text: text}); broken != "" {
			return nil, Invalid("the result for %.40q is %s", call, broken)
		}
		results[call] = jsonx.ValidText(text)
	}
	records, s, err := loop.Fork(source, o.At, results, start, e.now())
	if err != nil {
		return nil, invalid{err}
	}
	err = e.Store.Append(ctx, &journal.Commit{Summary: s.Summary(), Records: records})
	if errors.Is(err, journal.ErrFenced) {
		return e.knownFork(ctx, s, records)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (e *Engine) forkStart(ctx context.Context, source []journal.Record, o ForkOptions) (*journal.Start, error) {
	s, err := e.fold(source)
	switch {
	case err != nil:
		return nil, err
	case s.Start.Origin == journal.OriginImport:
		return nil, errImported
	case s.Start.Errand != nil:
		return nil, Invalid("run %s has no steps of its own; fork %s", s.Start.ID, s.Start.Errand.Parent)
	case !s.Begun() && s.Start.Session != "":
		return nil, Invalid("run %s has not read its session yet, so there is nothing to fork; resume it first", s.Start.ID)
	}
	start := *s.Start
	start.Trace, start.Notify = tracecontext.Trace{}, false
	if start.ID, start.Origin, start.DryRun = o.ID, cmp.Or(o.Origin, e.Origin), !o.Live; o.ID == "" {
		start.ID = NewID()
	}
	if o.Program != nil {
		start.Spec, start.Source = o.Program.Plan.Spec, o.Program.Source
	} else if _, err := e.programFor(ctx, s.Start); err != nil {
		return nil, err
	}
	return &start, errors.Join(CheckName("run id", start.ID), checkNeeds(&start))
}

// knownFork returns the run that has a new fork's id, if the same request made it.
func (e *Engine) knownFork(ctx context.Context, fork *loop.State, records []journal.Record) (*loop.State, error) {
	s, err := e.State(ctx, RefOf(fork.Start))
	if err != nil {
		return nil, err
	}
	if s.Fork == nil || s.Start.Origin == journal.OriginImport || s.Fork.From != fork.Fork.From ||
		s.Fork.Step != fork.Fork.Step ||
		sameStart(s.Start, fork.Start) != nil || !e.sameReplacements(ctx, s, records) {
		return nil, Invalid("%w: %q is not this fork; use a new id", ErrConflict, s.Start.ID)
	}
	return s, nil
}

func (e *Engine) sameReplacements(ctx context.Context, s *loop.State, records []journal.Record) bool {
	replacements := func(records []journal.Record) (all string) {
		for _, r := range records {
			if b, ok := r.Body.(*journal.Result); ok && b.Reason == journal.ReasonReplaced {
				all += b.Call + jsonx.Quote(b.Text)
			}
		}
		return all
	}
	stored, err := e.Read(ctx, RefOf(s.Start))
	return err == nil && replacements(stored) == replacements(records)
}
