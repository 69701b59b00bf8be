package serve

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/server/serving"
)

// This file holds what the HTTP API and MCP both do to runs.

// admit checks a request, and makes it the caller's.
func (s *Server) admit(p *engine.Program, who serving.Identity, request journal.Start) (*journal.Start, error) {
	if lacking := missing(requiredScopes(p), who.Caller.Scopes); lacking != nil {
		return nil, &scopeError{forbidden("%s needs the scopes %q, which the caller lacks", p.Name(), lacking), requiredScopes(p)}
	}
	request.Tenant, request.Caller = who.Tenant, journal.Caller(who.Caller)
	start, err := s.engine.Admit(p, request)
	if err == nil {
		start.Origin, start.Notify, start.Private = s.origin(), s.cfg.Notify != "", s.cfg.Private
	}
	return start, err
}

// origin is what the runs that begin here are marked with.
func (s *Server) origin() string {
	if s.console != nil {
		return journal.OriginCLI
	}
	return journal.OriginServer
}

// requiredScopes returns those without which a program cannot be called at all. An agent only loses the tools
// that its caller may not use.
func requiredScopes(p *engine.Program) []string {
	if root := p.Plan.Spec.Root(); root.Direct {
		return root.Tools[0].Scopes
	}
	return nil
}

func (s *Server) programsFor(who serving.Identity) []*engine.Program {
	return slices.DeleteFunc(slices.Clone(s.programs()), func(p *engine.Program) bool {
		return missing(requiredScopes(p), who.Caller.Scopes) != nil
	})
}

// runsFor returns the runs that someone may see and decide. A store may hold those of any number of other agents,
// so a caller gets only those of the agents that it could start here.
func (s *Server) runsFor(who serving.Identity) view.Runs {
	if who.Operator {
		return s.runs
	}
	var agents []string
	for _, p := range s.programsFor(who) {
		agents = append(agents, p.Name())
	}
	return s.runs.ForCaller(agents, s.confinedTo(who))
}

// checkSession keeps a caller from reading another agent's conversation by continuing it.
func (s *Server) checkSession(ctx context.Context, who serving.Identity, session string) error {
	if session == "" || who.Operator {
		return nil
	}
	if err := s.checkOwnSession(ctx, who, session); err != nil {
		return err
	}
	last, err := s.runs.List(ctx, journal.Query{Tenant: who.Tenant, Session: session, Limit: 1}, "")
	if len(last) > 0 && !last[0].Gateway && !slices.Contains(s.runsFor(who).Agents(), last[0].Agent) {
		return &refusal{http.StatusConflict, "conflict",
			fmt.Sprintf("the session %.80q belongs to an agent that is not served here; use another name", session)}
	}
	return err
}

// maxTurnsQueued bounds the runs that wait in one session. They take no place in the server's queue.
const maxTurnsQueued = 100

// reserve keeps a place for a new run.
func (s *Server) reserve(ctx context.Context, start *journal.Start) (release func(), err error) {
	if start.Session != "" {
		most := min(maxTurnsQueued, s.pool.MaxQueued)
		waiting, err := s.runs.List(ctx, journal.Query{
			Tenant: start.Tenant, Session: start.Session, Statuses: []journal.Status{journal.Queued}, Limit: most,
		}, "")
		if err != nil {
			return nil, err
		} else if len(waiting) == most {
			return nil, &refusal{http.StatusTooManyRequests, "busy",
				fmt.Sprintf("the session has %d runs waiting; send the request again once one has ended", most)}
		}
	}
	return s.pool.Reserve()
}

// enqueue stores a run and has it driven, or returns the run that already has its id, however busy the server.
func (s *Server) enqueue(ctx context.Context, p *engine.Program, start *journal.Start) (_ *view.Run, created bool, _ error) {
	release, noRoom := s.reserve(ctx, start)
	if noRoom == nil {
		defer release()
	} else if _, err := s.engine.Store.Summary(ctx, engine.RefOf(start)); errors.Is(err, journal.ErrNotFound) {
		s.metrics.refused.WithLabelValues(p.Name()).Inc()
		return nil, false, noRoom
	} else if err != nil {
		return nil, false, err
	}
	state, created, err := s.engine.Queue(ctx, p, start)
	run, err := view.Of(state, err)
	if err != nil {
		return nil, false, err
	}
	if created {
		s.metrics.started.WithLabelValues(p.Name()).Inc()
		s.pool.Submit(run.Summary, false)
	} else {
		s.metrics.joined.WithLabelValues(p.Name()).Inc()
	}
	return run, created, nil
}

// drives reports whether a run goes on in this server. A program's run goes on in that program, and another
// server's in that server; a command's run has nowhere else to.
func (s *Server) drives(run *view.Run) bool {
	serves := s.serves(run.Agent)
	if run.Origin == journal.OriginCLI {
		return serves || run.Exact.Source != nil && s.engine.Load != nil
	}
	return serves && run.Origin == s.origin()
}

// atConsole reports whether every request is from the person who ran the ui command.
func (s *Server) atConsole() bool { return s.console != nil && s.console.User != "" }

// checkReady loads a run's definition before a console records a decision, as the commands do. No sweep would
// try such a run again.
func (s *Server) checkReady(ctx context.Context, ref journal.Ref, call string) error {
	if s.console == nil {
		return nil
	}
	run, err := s.runs.Get(ctx, ref)
	if err != nil {
		return err
	}
	if run.Wait(call) == nil || !s.drives(run) {
		return nil
	}
	// What is loaded is kept for the run, so it must outlive the request.
	if err := s.engine.Ready(s.open, ref); err != nil {
		return engine.Invalid("nothing was decided, because the run could not go on: %w", err)
	}
	return nil
}

// wake has a run driven that a decision has just left queued, or that is asked for while it waits out an outage.
func (s *Server) wake(run *view.Run) {
	if run != nil && (run.Status == journal.Queued || run.Outage != "") && s.drives(run) {
		s.pool.Submit(run.Summary, false)
	}
}

// stalled says why this server cannot drive a run for now, in words fit for its caller; "" if it can.
func (s *Server) stalled(ref journal.Ref) string {
	cause := s.pool.Stalled(ref)
	switch {
	case cause == nil:
		return ""
	case errors.Is(cause, journal.ErrSessionBusy), s.atConsole():
		return cause.Error()
	case errors.Is(cause, engine.ErrInvalid):
		return "the server lacks the run's definition, or its model is not set up; the server's log has the details"
	}
	return "the server failed to drive the run; the server's log says why"
}

// outage says what a run is waiting out, once it has for so long; "" if nothing. The store knows, whoever drives.
func (s *Server) outage(ctx context.Context, ref journal.Ref, patience time.Duration) (string, error) {
	summary, err := s.engine.Store.Summary(ctx, ref)
	if err != nil || summary.Status != journal.Queued || summary.Wake == 0 {
		return "", err
	}
	run, err := s.runs.Get(ctx, ref)
	if err != nil || run.Outage == "" || patience > 0 && engine.Now().Sub(run.OutageSince) < patience {
		return "", err
	}
	return "it waits out an outage, and goes on by itself after that (" + run.Outage + ")", nil
}

func (s *Server) decider(who serving.Identity) string {
	if s.atConsole() {
		return s.console.User
	}
	if s.console != nil && s.console.By != "" {
		who.Caller.Subject, who.Nameless = s.console.By, false
	}
	return decider(who, "http")
}

// decider is what the journal records of who decided.
func decider(who serving.Identity, via string) string {
	switch {
	case who.Operator && who.Caller.Subject != "" && !who.Nameless:
		return fmt.Sprintf("operator %s (%s)", who.Caller.Subject, via)
	case who.Operator:
		return fmt.Sprintf("operator (%s)", via)
	case strings.HasPrefix(strings.ToLower(who.Caller.Subject), "operator"):
		return fmt.Sprintf("caller %s (%s)", who.Caller.Subject, via)
	case who.Caller.Subject != "":
		return fmt.Sprintf("%s (%s)", who.Caller.Subject, via)
	}
	return fmt.Sprintf("caller (%s)", via)
}
