package inspector

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
)

const runsPerPage = 50

type runPage struct {
	Runs []journal.Summary `json:"runs"`
	// Next is the value of after for the next page; empty on the last.
	Next string `json:"next,omitempty"`
}

func (d *Data) runs(ctx context.Context, q query) (*runPage, error) {
	filter := journal.Query{Agent: q.Get("agent"), Session: q.Get("session"), Search: strings.TrimSpace(q.Get("q"))}
	if err := errors.Join(engine.CheckName("agent", filter.Agent), engine.CheckName("session", filter.Session)); err != nil {
		return nil, err
	}
	if len(filter.Search) > 500 || !utf8.ValidString(filter.Search) || strings.ContainsRune(filter.Search, 0) {
		return nil, engine.Invalid("a search is plain text of at most 500 bytes")
	}
	if status := q.Get("status"); status != "" {
		filter.Statuses = []journal.Status{journal.Status(status)}
	}
	filter.Tenant, filter.Limit = q.who.Tenant, runsPerPage+1
	if err := engine.CheckStoredID(q.Get("after")); err != nil {
		return nil, err
	}
	runs, err := q.runs.List(ctx, filter, q.Get("after"))
	page := &runPage{Runs: append([]journal.Summary{}, runs...)}
	if len(runs) > runsPerPage {
		page.Runs, page.Next = runs[:runsPerPage], runs[runsPerPage-1].ID
	}
	return page, err
}
