// Package inspector is the web page that shows runs: its static files, and the routes from which it reads.
// Package serve mounts both, authenticates the routes, and makes every change that the page asks for.
//
// All text leaves here masked, but for the arguments and summary of a call that waits for approval. JSON from a model
// or a tool travels as a string, because a browser would round its numbers.
package inspector

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/server/serving"
)

// DataPrefix is the path under which the routes are mounted.
const DataPrefix = "/ui/data/"

// Data answers the page's questions about runs. Set its fields before its first use.
type Data struct {
	// Runs returns those that someone may see.
	Runs func(serving.Identity) view.Runs
	// Drives reports whether a run goes on in this process.
	Drives func(*view.Run) bool
	// Stalled says why this process cannot drive a run for now; "" if it can.
	Stalled func(journal.Ref) string
	// Decider returns the name under which someone's decisions are recorded.
	Decider func(serving.Identity) string

	recent recent
}

// Route answers a GET by a caller who has been authenticated, or returns the error to answer it with.
type Route = func(http.ResponseWriter, *http.Request, serving.Identity) error

// Routes lists the routes by their names under [DataPrefix].
func (d *Data) Routes() map[string]Route {
	return map[string]Route{
		"identity": route(d, d.identity),
		"runs":     route(d, d.runs),
		"inbox":    route(d, d.inbox),
		"ending":   route(d, d.ending),
		"session":  route(d, d.session),
		"run":      route(d, d.run),
		"span":     route(d, d.span),
		"messages": route(d, d.messages),
		"diff":     route(d, d.diff),
	}
}

// OperatorRoutes lists those that read the ledger, which holds every caller's effects.
func (d *Data) OperatorRoutes() map[string]Route {
	return map[string]Route{
		"effects": route(d, effects), "totals": route(d, totals), "earlier": route(d, earlier), "tools": route(d, tools),
	}
}

// query is one request. Run ids are parameters, since some, such as "..", cannot be part of a path.
type query struct {
	url.Values
	who  serving.Identity
	runs view.Runs
}

// route sends a nil answer as "nothing new".
func route[T any](d *Data, answer func(context.Context, query) (*T, error)) Route {
	return func(w http.ResponseWriter, r *http.Request, who serving.Identity) error {
		value, err := answer(r.Context(), query{r.URL.Query(), who, d.Runs(who)})
		switch {
		case err != nil:
		case value == nil:
			w.Header().Set("Cache-Control", "no-store")
			w.WriteHeader(http.StatusNoContent)
		default:
			serving.WriteJSON(w, http.StatusOK, value)
		}
		return err
	}
}

func (q query) ref(name string) (journal.Ref, error) {
	id := q.Get(name)
	if id == "" {
		return journal.Ref{}, engine.Invalid("name a run with the parameter %s", name)
	}
	return journal.Ref{Tenant: q.who.Tenant, ID: id}, engine.CheckStoredID(id)
}

func (q query) number(name string, absent int) (int, error) {
	if !q.Has(name) {
		return absent, nil
	}
	n, err := strconv.Atoi(q.Get(name))
	if err != nil || n < 0 {
		return 0, engine.Invalid("%s must be a number from 0 up, not %.20q", name, q.Get(name))
	}
	return n, nil
}

// limit returns how much of each text is wanted.
func (q query) limit() int {
	if q.Has("whole") {
		return wholeBytes
	}
	return excerptBytes
}

type identityView struct {
	Tenant   string `json:"tenant"`
	Name     string `json:"name"`
	Operator bool   `json:"operator"`
}

func (d *Data) identity(_ context.Context, q query) (*identityView, error) {
	return &identityView{q.who.Tenant, d.Decider(q.who), q.who.Operator}, nil
}
