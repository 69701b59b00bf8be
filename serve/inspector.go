package serve

import (
	"maps"
	"net/http"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/server/inspector"
	"github.com/estribo-go/estribo/internal/server/serving"
)

func (s *Server) mountInspector(mux *http.ServeMux, notFound http.Handler) {
	data := &inspector.Data{Runs: s.runsFor, Drives: s.drives, Stalled: s.stalled, Decider: s.decider}
	routes := data.Routes()
	for name, route := range data.OperatorRoutes() {
		routes[name] = operatorOnly(route)
	}
	for name, route := range routes {
		mux.Handle(inspector.DataPrefix+name, s.authenticated(byMethod(map[string]action{http.MethodGet: route})))
	}
	for name, change := range map[string]action{"fork": s.forkRun, "reopen": operatorOnly(s.reopenEffect)} {
		mux.Handle(inspector.DataPrefix+name, s.authenticated(byMethod(map[string]action{http.MethodPost: change})))
	}
	mux.Handle("/", inspector.Pages(notFound))
}

func (s *Server) reopenEffect(w http.ResponseWriter, r *http.Request, who serving.Identity) error {
	body, err := decodeBody[struct{ Run, Call, Reason string }](w, r, "run", "call", "reason")
	if err != nil {
		return err
	}
	if err := engine.CheckStoredID(body.Run); err != nil {
		return err
	}
	ref, by := journal.Ref{Tenant: who.Tenant, ID: body.Run}, s.decider(who)
	if _, err := s.runner.Reopen(r.Context(), estribo.Ref(ref), body.Call, body.Reason, by); err != nil {
		return err
	}
	s.log.InfoContext(r.Context(), "effect reopened", "run", ref.ID, "tenant", ref.Tenant, "call", body.Call, "by", by)
	return s.writeRun(w, r, http.StatusOK, ref)
}

type forkRequest struct {
	Run, ID, Agent string
	At             int
	Results        map[string]string
	Live           bool
}

func (s *Server) forkRun(w http.ResponseWriter, r *http.Request, who serving.Identity) error {
	body, err := decodeBody[forkRequest](w, r, "run", "at", "id", "agent", "results", "live")
	if err != nil {
		return err
	}
	if err := engine.CheckStoredID(body.Run); err != nil {
		return err
	}
	ref := journal.Ref{Tenant: who.Tenant, ID: body.Run}
	source, err := s.runsFor(who).Get(r.Context(), ref)
	if err != nil {
		return err
	}
	options, err := s.forkOptions(body, *source, who)
	if err != nil {
		return err
	}
	release, err := s.pool.Reserve()
	if err != nil {
		return err
	}
	defer release()
	fork, err := view.Of(s.engine.Fork(r.Context(), ref, options))
	if err != nil {
		return err
	}
	s.wake(fork)
	return s.writeRun(w, r, http.StatusAccepted, fork.Ref())
}

// forkOptions decides who may fork what. A fork acts as its source's caller, and its checks trust a replaced
// result, so anyone but an operator gets only a dry run of their own run as it was.
func (s *Server) forkOptions(body forkRequest, source view.Run, who serving.Identity) (o engine.ForkOptions, err error) {
	caller := source.Exact.Caller
	own := caller.Subject == who.Caller.Subject && missing(caller.Scopes, who.Caller.Scopes) == nil &&
		(len(caller.Claims) == 0 || maps.Equal(caller.Claims, who.Caller.Claims))
	if !who.Operator && (!own || body.Live || body.Agent != "" || len(body.Results) > 0) {
		return o, &refusal{http.StatusForbidden, "operator_only",
			"only an operator may fork another caller's run, or fork live, with another agent or with a replaced result; present the operator's token"}
	}
	o = engine.ForkOptions{At: body.At, ID: body.ID, Results: body.Results, Live: body.Live, Origin: s.origin()}
	if body.Agent != "" {
		o.Program, err = s.engine.Program(body.Agent)
	} else if source.Origin = o.Origin; !s.drives(&source) {
		err = &refusal{http.StatusConflict, "conflict", "this server does not have the run's agent; choose one that it has, or fork the run where it began"}
	}
	return o, err
}
