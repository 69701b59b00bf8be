package serve

import (
	"context"
	"errors"
	"net/http"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/server/serving"
)

// This file holds [Config.TrustSubject] and [Config.Private].

const subjectHeader = "Estribo-Subject"

// named gives the holder of a static token the subject that its request names.
func (s *Server) named(r *http.Request, who serving.Identity) (serving.Identity, error) {
	names := r.Header.Values(subjectHeader)
	switch {
	case !s.cfg.TrustSubject || len(names) == 0:
		return who, nil
	case len(names) > 1: // a proxy may have added its own to one that its client made up
		return who, engine.Invalid("the header %s is given twice; send it once", subjectHeader)
	case names[0] == "":
		return who, engine.Invalid("the header %s is empty; name the caller, or leave it out", subjectHeader)
	}
	who.Caller.Subject, who.Named, who.Nameless = names[0], true, false
	return who, engine.CheckName("header "+subjectHeader, names[0])
}

// needSubject refuses a private server to a caller whose runs could not be told from others'.
func (s *Server) needSubject(who serving.Identity) error {
	switch {
	case !s.cfg.Private || who.Operator || who.Caller.Subject != "":
		return nil
	case s.cfg.TrustSubject:
		return forbidden("this server is private, so a request needs a subject: send the header %s", subjectHeader)
	}
	return forbidden("this server is private, and the credential names no subject")
}

// confinedTo returns the only subject whose runs someone may reach; "" for any.
func (s *Server) confinedTo(who serving.Identity) string {
	if !s.cfg.Private || who.Operator {
		return ""
	}
	return who.Caller.Subject
}

// checkOwnID says no more of another's run than that its id is taken.
func (s *Server) checkOwnID(ctx context.Context, who serving.Identity, id string) error {
	own := s.confinedTo(who)
	if own == "" || id == "" {
		return nil
	}
	run, err := s.engine.Store.Summary(ctx, journal.Ref{Tenant: who.Tenant, ID: id})
	if errors.Is(err, journal.ErrNotFound) {
		return nil
	} else if err == nil && run.Subject != own {
		return engine.Invalid("%w: the id %q is taken; use another", engine.ErrConflict, id)
	}
	return err
}

// checkOwnSession also refuses a session of no subject, which the engine lets anyone continue.
func (s *Server) checkOwnSession(ctx context.Context, who serving.Identity, id string) error {
	own := s.confinedTo(who)
	if own == "" {
		return nil
	}
	session, err := s.engine.Store.Session(ctx, who.Tenant, id)
	owner := session.Subject
	if err == nil && session.Version == 0 { // no turn has begun, but one may be queued
		var runs []journal.Summary
		if runs, err = s.engine.Store.List(ctx, journal.Query{Tenant: who.Tenant, Session: id, Limit: 1}); len(runs) == 0 {
			return err
		}
		owner = runs[0].Subject
	}
	if err == nil && owner != own {
		return engine.Invalid("%w; to begin one, use another name", view.NoSession(who.Tenant, id))
	}
	return err
}
