package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/sys/sleep"
)

// Engine runs programs on a store. Set its fields before its first use; it is then safe for concurrent use.
type Engine struct {
	Store    journal.Backend
	Programs []*Program
	Logger   *slog.Logger
	// Origin is recorded on the runs that the engine starts.
	Origin string
	// Load rebuilds a program from the source stored with a run.
	Load func(ctx context.Context, source json.RawMessage) (*Program, error)
	// Applied sees each record that this engine appends, just after the state has. The function that it
	// returns, if any, is called once the record is stored.
	Applied func(*loop.State, journal.Record) func()
	// ForOperator says that Applied tells an operator, from whom nothing is withheld. Judgements says that it tells
	// what policies went by, though it may withhold the rest.
	ForOperator, Judgements bool
	// OnText receives the text of replies as it arrives.
	OnText func(Delta)
	// Clock, if set, stands in for the system's clock in records, deadlines and backoffs.
	Clock Clock
	// Observer, if set, traces the runs that this engine drives.
	Observer Observer

	followers followers
	watchers  watchers
	journals  journals
	former    formerKeys
	// switches may be out of date, since a commit that relies on them compares their version.
	switches atomic.Pointer[journal.Switches]
	// notifies says that every served run leaves notices here, though it began without.
	notifies atomic.Bool
	loadedMu sync.Mutex
	loaded   map[string]*Program
}

// Handle gives [Of] access to the engine of any struct that embeds it.
type Handle struct{ e *Engine }

// NewHandle wraps e.
func NewHandle(e *Engine) Handle { return Handle{e} }

func (h Handle) engine() *Engine { return h.e }

// Holder is a Runner.
type Holder interface{ engine() *Engine }

// Of opens a Runner to what drives runs: a server, a worker or a command. What only reads them uses package view.
func Of(runner Holder) *Engine { return runner.engine() }

// ProgramsOf returns a Runner's definitions, in the order in which it was given them.
func ProgramsOf(runner Holder) []*Program { return runner.engine().Programs }

// Now reads the clock.
func Now() journal.Time { return journal.TimeOf(time.Now()) }

// Read returns a run's records, of which there is at least one.
func (e *Engine) Read(ctx context.Context, ref journal.Ref) ([]journal.Record, error) {
	shared := e.journals.hold(ref)
	defer e.journals.drop(shared)
	records, err := e.readShared(ctx, shared)
	if err != nil || len(records) > 0 {
		return records, err
	}
	summary, err := e.Store.Summary(ctx, ref)
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return nil, NotFound(ref)
	case err != nil:
		return nil, err
	case summary.ID != ref.ID:
		return nil, Invalid("%w: %q was erased, and its id cannot be used again", ErrPruned, ref.ID)
	case summary.Pruned:
		return nil, Invalid("%w: %q ended as %s on %s, and its id cannot be used again",
			ErrPruned, ref.ID, summary.Status, summary.Updated.UTC().Format(time.DateOnly))
	}
	return e.ReadFrom(ctx, ref, 0) // it began between the two reads
}

// ReadFrom returns a run's records from an index on, with the memory that the store keeps in its session's log.
func (e *Engine) ReadFrom(ctx context.Context, ref journal.Ref, from int) ([]journal.Record, error) {
	records, err := e.Store.Read(ctx, ref, from)
	for i, r := range records {
		if lean, ok := r.Body.(*journal.Resume); ok && lean.Log.ID != "" && lean.Session == nil {
			memory, err := journal.Recall(ctx, e.Store, ref.Tenant, lean.Log)
			if err != nil {
				return nil, fmt.Errorf("run %s: %w", ref.ID, err)
			}
			resume := *lean
			resume.Session, records[i].Body = &memory, &resume
		}
	}
	return records, err
}

// State returns a run as it stands.
func (e *Engine) State(ctx context.Context, ref journal.Ref) (*loop.State, error) {
	records, err := e.Read(ctx, ref)
	if err != nil {
		return nil, err
	}
	return e.fold(records)
}

func (e *Engine) fold(records []journal.Record) (*loop.State, error) {
	var plan *loop.Plan
	if len(records) > 0 {
		if start, ok := records[0].Body.(*journal.Start); ok && start.Spec != nil && len(start.Spec.Agents) > 0 &&
			start.Spec.Root() != nil {
			if p := e.registered(start.Spec.Root()); p != nil {
				plan = p.Plan
			}
		}
	}
	return loop.Fold(plan, records)
}

func (e *Engine) registered(root *journal.Agent) *Program {
	for p := range e.All {
		if own := p.Plan.Spec.Root(); own.Name == root.Name && own.Version == root.Version {
			return p
		}
	}
	return nil
}

// Program returns the definition that starts new runs under a name: the last one given.
func (e *Engine) Program(name string) (*Program, error) {
	var names []string
	for _, p := range slices.Backward(slices.Collect(e.All)) {
		if p.Name() == name {
			return p, nil
		}
		names = append(names, p.Name())
	}
	slices.Sort(names)
	return nil, Invalid("there is no agent named %.80q; the agents are %q", name, slices.Compact(names))
}

// programFor finds the code with which a run goes on.
func (e *Engine) programFor(ctx context.Context, start *journal.Start) (*Program, error) {
	if start.Origin == journal.OriginImport {
		return nil, errImported // loading its source could start a program
	}
	root := start.Spec.Root()
	p := e.registered(root)
	if start.Source != nil && e.Load != nil && (p == nil || !sameJSON(p.Source, start.Source)) {
		var err error
		if p, err = e.load(ctx, start.Source); err != nil {
			return nil, Invalid("the definition stored with the run cannot be loaded; the run is intact: %w", err)
		}
	}
	if p == nil && root.Direct && start.Origin == journal.OriginServer {
		return nil, Invalid("the run is a call of the served tool %s, whose definition only its server has. The run is intact: "+
			"with estribo serve FILE on this store, it goes on by itself if it was interrupted, and otherwise on "+
			"POST /v1/runs/%s/resume. That server's inspector can fork it", root.Name, url.PathEscape(start.ID))
	} else if p == nil {
		return nil, Invalid("the run needs the agent %s, version %q, which this program does not define. The run is "+
			"intact: resume it from a program that does",
			root.Name, root.Version)
	}
	if p.Plan.Spec == start.Spec {
		return p, nil
	}
	return p, p.fits(start.Spec)
}

func (e *Engine) load(ctx context.Context, source json.RawMessage) (*Program, error) {
	e.loadedMu.Lock()
	defer e.loadedMu.Unlock()
	if p := e.loaded[string(source)]; p != nil {
		return p, nil
	}
	p, err := e.Load(ctx, source)
	if err != nil {
		return nil, err
	}
	if e.loaded == nil {
		e.loaded = map[string]*Program{}
	}
	e.loaded[string(source)] = p
	return p, nil
}

// Acquire waits until the caller owns a run.
func (e *Engine) Acquire(ctx context.Context, ref journal.Ref) (journal.Lease, error) {
	for tries := 0; ; tries++ {
		lease, err := e.Store.Acquire(ctx, ref)
		if !errors.Is(err, journal.ErrOwned) {
			return lease, err
		}
		if tries == 8 {
			e.Logger.InfoContext(ctx, "waiting for the process that owns the run", "run", ref.ID)
		}
		if !sleep.For(ctx, pollDelay(tries)) {
			return nil, fmt.Errorf("waiting for the owner of run %s: %w", ref.ID, context.Cause(ctx))
		}
	}
}

func pollDelay(tries int) time.Duration {
	return min(5*time.Millisecond<<min(tries, 8), 250*time.Millisecond)
}
