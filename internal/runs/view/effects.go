package view

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// This file lists the ledger, which is for operators alone: check the credential first.

// EffectQuery selects attempts of one tenant, or of all. Its other zero fields select everything.
type EffectQuery struct {
	Tenant     string
	AllTenants bool
	// Since is the earliest time, and Until the first that is too late.
	Since, Until  time.Time
	Tool, Subject string
	State         journal.EffectState
	// Search is found in the masked arguments and result and in the key, whatever its case.
	Search string
	// After is the Next of the page before.
	After string
	// Limit is the size of a page. The default is 100.
	Limit int
}

// Attempt is one attempt at an effect, masked.
type Attempt struct {
	Key            string              `json:"key"`
	IdempotencyKey string              `json:"idempotency_key"`
	Tenant         string              `json:"tenant"`
	Run            string              `json:"run"`
	Call           string              `json:"call"`
	Tool           string              `json:"tool"`
	State          journal.EffectState `json:"state"`
	At             time.Time           `json:"at"`
	Subject        string              `json:"subject"`
	Arguments      json.RawMessage     `json:"arguments"`
	// Result is JSON: a string where the tool's was not, and null where there is none.
	Result     json.RawMessage `json:"result"`
	ApprovedBy []string        `json:"approved_by"`
	Erased     bool            `json:"erased,omitempty"`
}

// EffectPage is a page of attempts, newest first.
type EffectPage struct {
	Effects []Attempt `json:"effects"`
	Next    string    `json:"next,omitempty"`
}

// EffectStates are those by which attempts can be listed.
var EffectStates = []journal.EffectState{
	journal.EffectDone, journal.EffectNotDone, journal.EffectUnknown, journal.EffectHeld, journal.EffectAccepted,
	journal.EffectPending, journal.EffectUndone,
}

// Effects returns a page of the ledger. A tool or a subject that the store has never heard of is an error.
func (rs Runs) Effects(ctx context.Context, q EffectQuery) (EffectPage, error) {
	page, size := EffectPage{Effects: []Attempt{}}, cmp.Or(max(q.Limit, 0), 100)
	q.Limit = size + 1
	for a, err := range rs.EachEffect(ctx, q) {
		if err != nil {
			return EffectPage{}, err
		}
		page.Effects = append(page.Effects, a)
	}
	if len(page.Effects) > size {
		last := page.Effects[size-1]
		page.Effects, page.Next = page.Effects[:size], fmt.Sprint(last.At.UnixMilli(), ".", last.IdempotencyKey)
	}
	return page, nil
}

// attemptsPerRead bounds the memory of a listing, and the time for which it holds on to the store.
const attemptsPerRead = 500

// EachEffect streams what [Runs.Effects] pages. With no Limit, it goes on to the end.
func (rs Runs) EachEffect(ctx context.Context, q EffectQuery) iter.Seq2[Attempt, error] {
	return func(yield func(Attempt, error) bool) {
		stored, err := q.stored()
		if stored.Limit = attemptsPerRead; q.Search == "" && q.Limit > 0 {
			stored.Limit = min(q.Limit, attemptsPerRead)
		}
		found, needle := 0, strings.ToLower(q.Search)
		for more := err == nil; more; {
			var entries []journal.Entry
			entries, err = rs.e.Store.Attempts(ctx, stored)
			masks := masks{}
			for i := 0; err == nil && i < len(entries); i++ {
				e := &entries[i]
				if !mentions(needle, e, e.Arguments, e.Result) {
					continue // before its run is read for nothing
				}
				var a Attempt
				a, err = rs.attempt(ctx, masks, cmp.Or(e.Tenant, q.Tenant), e)
				if err == nil && mentions(needle, e, string(a.Arguments), string(a.Result)) {
					if found++; !yield(a, nil) || found == q.Limit {
						return
					}
				}
			}
			if more = err == nil && len(entries) == stored.Limit; more {
				stored.After = &entries[len(entries)-1]
			}
		}
		if err == nil && found == 0 {
			err = rs.checkFilters(ctx, stored)
		}
		if err != nil {
			yield(Attempt{}, err)
		}
	}
}

// mentions reads JSON both as it is written and as its strings say, since a backend may escape any letter.
func mentions(needle string, e *journal.Entry, texts ...string) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), needle) }
	return needle == "" || has(ledger.WireKey(e.Key, e.Attempt)) || slices.ContainsFunc(texts, func(text string) bool {
		found := has(text)
		if !found && strings.Contains(text, `\`) && jsonx.Valid(text) {
			jsonx.Fields(text, func(leaf jsonx.Leaf) { found = found || has(leaf.Text) })
		}
		return found
	})
}

func (q *EffectQuery) stored() (journal.AttemptQuery, error) {
	stored := journal.AttemptQuery{
		Tenant: q.Tenant, AllTenants: q.AllTenants, Tool: q.Tool, State: q.State, Subject: q.Subject,
	}
	if q.State != "" && !slices.Contains(EffectStates, q.State) {
		return stored, engine.Invalid("the state must be one of done, not_done, unknown, held, accepted, pending and undone, not %.40q", q.State)
	}
	if q.After != "" {
		at, wire, _ := strings.Cut(q.After, ".")
		millis, err := strconv.ParseInt(at, 10, 64)
		if err != nil || wire == "" {
			return stored, engine.Invalid("cannot list after %.80q; give the next of the page before", q.After)
		}
		stored.After = &journal.Entry{FirstSent: journal.Time(millis)}
		stored.After.Key, stored.After.Attempt = ledger.ParseWireKey(wire)
	}
	var err error
	stored.Since, stored.Until, err = Period(q.Since, q.Until)
	return stored, err
}

func (rs Runs) attempt(ctx context.Context, known masks, tenant string, e *journal.Entry) (Attempt, error) {
	text, err := known.textOf(ctx, rs.e, tenant, e)
	a := Attempt{
		Key: e.Key, IdempotencyKey: ledger.WireKey(e.Key, e.Attempt), Tenant: tenant, Run: e.Run, Call: e.Call,
		Tool: e.Tool, State: e.State, At: e.FirstSent.UTC(), Subject: text.Subject, Result: json.RawMessage("null"),
		Arguments: json.RawMessage(text.Arguments), ApprovedBy: append([]string{}, text.ApprovedBy...),
		Erased: e.Arguments == journal.ErasedArguments,
	}
	if text.Result != "" {
		a.Result = json.RawMessage(loop.AsValue(text.Result))
	}
	return a, err
}

// Total counts one tool's attempts in one state, on one day.
type Total struct {
	// Day is a date, such as 2026-12-31.
	Day   string              `json:"day"`
	Tool  string              `json:"tool"`
	State journal.EffectState `json:"state"`
	Count int                 `json:"count"`
}

// Totals counts all the attempts that q selects, oldest day first. Days are those of a zone that is offset ahead of UTC.
func (rs Runs) Totals(ctx context.Context, q EffectQuery, offset time.Duration) ([]Total, error) {
	q.After, q.Limit = "", 0
	stored, err := q.stored()
	if offset.Abs() > 24*time.Hour {
		err = engine.Invalid("a time zone is at most a day from UTC, not %s", offset)
	}
	var tallies []journal.Tally
	if err == nil && q.Search == "" {
		tallies, err = rs.e.Store.Tally(ctx, stored, offset.Round(time.Minute))
	} else if err == nil {
		for a, failed := range rs.EachEffect(ctx, q) {
			err = failed
			tallies = journal.Count(tallies, &journal.Entry{Tool: a.Tool, State: a.State, FirstSent: journal.TimeOf(a.At)}, offset)
		}
	}
	if err != nil {
		return nil, err
	}
	totals := []Total{}
	for _, t := range tallies {
		totals = append(totals, Total{time.Unix(t.Day*86400, 0).UTC().Format(time.DateOnly), t.Tool, t.State, t.Count})
	}
	return totals, nil
}

// Earlier returns the latest attempts, of any tool, run and scope, whose key fields have the values that a call's have.
// For a tool with no key they are those of the same call. The call may be named by one of its waits.
func (rs Runs) Earlier(ctx context.Context, ref journal.Ref, call string, limit int) ([]Attempt, error) {
	s, err := rs.e.State(ctx, ref)
	if err != nil {
		return nil, err
	}
	c, earlier := s.Call(journal.CallOfWait(call)), []Attempt{}
	if c == nil || c.Arguments == "" || s.Topic(c) == "" {
		return earlier, nil
	}
	entries, err := rs.e.Store.Attempts(ctx, journal.AttemptQuery{Tenant: ref.Tenant, Topic: s.Topic(c), Limit: limit + 1})
	masks := masks{}
	for _, e := range entries {
		if own := e.Run == ref.ID && e.Call == c.ID; !own && len(earlier) < limit {
			a, failed := rs.attempt(ctx, masks, ref.Tenant, &e)
			earlier, err = append(earlier, a), errors.Join(err, failed)
		}
	}
	return earlier, err
}
