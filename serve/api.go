package serve

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/server/serving"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

const defaultPage, maxPage = 100, 1000

// ownerPatience bounds a cancel's wait for a write in flight, which goes on though the client has left.
const ownerPatience = 5 * time.Minute

// refOf returns the run that a request names, if its sender may see that one.
func (s *Server) refOf(r *http.Request, who serving.Identity) (journal.Ref, error) {
	ref := journal.Ref{Tenant: who.Tenant, ID: r.PathValue("id")}
	if err := engine.CheckStoredID(ref.ID); err != nil {
		return ref, err
	}
	return ref, s.runsFor(who).Check(r.Context(), ref)
}

// decodeBody reads a JSON object that has only the given fields, each at most once.
func decodeBody[T any](w http.ResponseWriter, r *http.Request, fields ...string) (body T, err error) {
	text, err := readJSON(w, r)
	if err != nil {
		return body, err
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return body, engine.Invalid("the body must be a JSON object; its fields are %s", strings.Join(fields, ", "))
	}
	var seen []string
	for _, member := range jsonx.Members(text) {
		if !slices.Contains(fields, member.Name) {
			return body, engine.Invalid("the body has the unknown field %.60q; its fields are %s", member.Name, strings.Join(fields, ", "))
		}
		if slices.Contains(seen, member.Name) {
			return body, engine.Invalid("the body has the field %s twice", member.Name)
		}
		seen = append(seen, member.Name)
	}
	err = json.Unmarshal([]byte(text), &body)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = engine.Invalid("%s must be a %s, not a JSON %.20s", strings.ToLower(mismatch.Field), mismatch.Type.Kind(), mismatch.Value)
	}
	return body, err
}

func (s *Server) writeRun(w http.ResponseWriter, r *http.Request, status int, ref journal.Ref) error {
	run, err := s.runner.Get(r.Context(), estribo.Ref(ref))
	if err != nil {
		return err
	}
	shown := struct {
		*estribo.Run
		Stalled string `json:"stalled,omitempty"`
	}{Run: run}
	if run.Status == estribo.StatusQueued || run.Status == estribo.StatusRunning {
		shown.Stalled = s.stalled(ref)
	}
	if run.Status == estribo.StatusQueued && shown.Stalled == "" {
		if shown.Stalled, err = s.outage(r.Context(), ref, 0); err != nil {
			return err
		}
	}
	serving.WriteJSON(w, status, shown)
	return nil
}

type startRequest struct {
	Agent, Prompt, ID, Session string
	Input                      json.RawMessage
	DryRun                     bool `json:"dry_run"`
	Supersede                  bool
}

func (s *Server) startRun(w http.ResponseWriter, r *http.Request, who serving.Identity) error {
	body, err := decodeBody[startRequest](w, r, "agent", "prompt", "input", "id", "session", "dry_run", "supersede")
	if err != nil {
		return err
	}
	if all := s.programs(); body.Agent == "" && len(all) == 1 {
		body.Agent = all[0].Name()
	}
	if key := strings.Trim(r.Header.Get("Idempotency-Key"), `"`); key != "" && body.ID == "" {
		body.ID = derivedID("key", who.Caller.Subject, key)
	}
	if string(body.Input) == "null" {
		body.Input = nil
	}
	if body.ID == "." || body.ID == ".." {
		return engine.Invalid("the run id %q cannot be part of a URL; choose another", body.ID)
	}
	p, err := s.engine.Program(body.Agent)
	if err != nil {
		return err
	}
	start, err := s.admit(p, who, journal.Start{
		ID: body.ID, Prompt: body.Prompt, Input: body.Input, Session: body.Session, DryRun: body.DryRun, Supersede: body.Supersede,
	})
	if err == nil {
		err = s.checkOwnID(r.Context(), who, body.ID)
	}
	if err == nil {
		err = s.checkSession(r.Context(), who, body.Session)
	}
	if err != nil {
		return err
	}
	run, created, err := s.enqueue(r.Context(), p, start)
	if err != nil {
		return err
	}
	if !created {
		s.wake(run)
		return s.writeRun(w, r, http.StatusOK, engine.RefOf(start))
	}
	w.Header().Set("Location", "runs/"+url.PathEscape(start.ID)) // relative, so that it holds under a prefix
	return s.writeRun(w, r, http.StatusAccepted, engine.RefOf(start))
}

// derivedID gives the same parts the same run id, in every process.
func derivedID(prefix string, parts ...string) string {
	return prefix + "-" + ledger.Hash(parts...)[:32]
}

func (s *Server) getRun(w http.ResponseWriter, r *http.Request, who serving.Identity) error {
	ref, err := s.refOf(r, who)
	if err != nil {
		return err
	}
	return s.writeRun(w, r, http.StatusOK, ref)
}

func (s *Server) listJudgements(w http.ResponseWriter, r *http.Request, who serving.Identity) error {
	ref, err := s.refOf(r, who)
	if err != nil {
		return err
	}
	judgements, err := s.runsFor(who).Judgements(r.Context(), ref)
	if err == nil {
		serving.WriteJSON(w, http.StatusOK, map[string][]view.Judgement{"judgements": judgements})
	}
	return err
}

func (s *Server) listAgents(w http.ResponseWriter, _ *http.Request, who serving.Identity) error {
	type agent struct {
		Name        string          `json:"name"`
		Version     string          `json:"version,omitempty"`
		Description string          `json:"description,omitempty"`
		Input       json.RawMessage `json:"input,omitempty"`
		Output      json.RawMessage `json:"output,omitempty"`
		Direct      bool            `json:"direct,omitempty"`
	}
	agents := []agent{}
	for _, p := range s.programsFor(who) {
		root := p.Plan.Spec.Root()
		agents = append(agents, agent{root.Name, root.Version, root.Description, root.Input, root.Output, root.Direct})
	}
	serving.WriteJSON(w, http.StatusOK, map[string][]agent{"agents": agents})
	return nil
}

func (s *Server) decideRun(w http.ResponseWriter, r *http.Request, who serving.Identity) error {
	d, err := decodeBody[estribo.Decision](w, r, "call", "verdict", "text", "result", "arguments")
	if err != nil {
		return err
	}
	if string(d.Arguments) == "null" {
		d.Arguments = nil
	}
	ref, err := s.refOf(r, who)
	if err != nil {
		return err
	}
	d.By, d.Operator = s.decider(who), who.Operator
	if err := s.checkReady(r.Context(), ref, d.Call); err != nil {
		return err
	}
	_, refused := s.runner.Decide(r.Context(), estribo.Ref(ref), d)
	run, err := s.runs.Get(context.WithoutCancel(r.Context()), ref)
	if err != nil {
		return err
	}
	if s.wake(run); run.Status.Ended() {
		s.wakeUndos(context.WithoutCancel(r.Context()), ref)
	}
	if refused == nil {
		s.log.InfoContext(r.Context(), "call decided", "run", ref.ID, "tenant", ref.Tenant, "call", d.Call, "verdict", d.Verdict, "by", d.By)
	} else if !errors.Is(refused, estribo.ErrDecided) || !repeats(run, d) {
		return refused
	}
	return s.writeRun(w, r, http.StatusOK, ref)
}

// repeats reports whether a call was decided just as d would have it, so that sending d again is no fault.
func repeats(run *view.Run, d estribo.Decision) bool {
	rulings := map[estribo.Verdict]journal.Ruling{
		estribo.Approve: journal.Approved, estribo.Deny: journal.Denied, estribo.Answer: journal.Answered,
	}
	return run.Resolved(d.Call, journal.EffectState(d.Verdict), d.Result) ||
		run.Repeats(journal.Decision{Call: d.Call, Ruling: rulings[d.Verdict], Text: d.Text, Arguments: d.Arguments})
}

func (s *Server) cancelRun(w http.ResponseWriter, r *http.Request, who serving.Identity) error {
	ref, err := s.refOf(r, who)
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(r.Context()), ownerPatience)
	defer stop()
	before, err := s.runs.Get(ctx, ref)
	if err != nil {
		return err
	}
	if before.Undoes && !who.Operator {
		return &refusal{http.StatusForbidden, "operator_only", "only an operator may cancel an undo"}
	}
	after, err := view.Of(s.engine.Cancel(ctx, ref))
	if err != nil {
		return err
	}
	s.wakeUndos(ctx, ref)
	if before.Status != journal.Canceled && after.Status == journal.Canceled {
		s.stopped(after.Summary)
	}
	return s.writeRun(w, r, http.StatusOK, ref)
}

// resumeRun tries again what the server would not by itself: a run that failed and can go on, or a doubt's check.
func (s *Server) resumeRun(w http.ResponseWriter, r *http.Request, who serving.Identity) error {
	ref, err := s.refOf(r, who)
	if err != nil {
		return err
	}
	run, err := s.runs.Get(r.Context(), ref)
	switch {
	case err != nil:
		return err
	case !run.CanGoOn || run.Status == journal.Running && run.Origin == journal.OriginServer:
		return s.writeRun(w, r, http.StatusOK, ref)
	case !s.drives(run):
		return &refusal{http.StatusConflict, "conflict", "this server does not drive the run; resume it in the program or server that began it"}
	}
	release, err := s.pool.Reserve()
	if err != nil {
		return err
	}
	defer release()
	s.pool.Submit(run.Summary, true)
	return s.writeRun(w, r, http.StatusAccepted, ref)
}
