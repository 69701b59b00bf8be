package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/ledger"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// The limits on lookups: for one list, for one judgement at any depth, and at once.
const (
	maxEach, maxLookups = 50, 200
	lookupsAtOnce       = 8
)

// Judge applies policies to a run's calls. It touches the world only through its two functions, so a policy can
// also be tried on made-up answers, or on recorded ones.
type Judge struct {
	Start *journal.Start
	Bound journal.Values
	Now   journal.Time
	// Fetch makes one call of a lookup, whose name is given as it is recorded, for the item at that index of its list.
	// It must be safe for concurrent use.
	Fetch func(ctx context.Context, name string, lookup *Lookup, item int, arguments string) Outcome
	// Quota reads what has been taken of a quota: name is the policy's, and row its [journal.Take.Quota].
	Quota func(ctx context.Context, name, row string) (journal.Quota, error)
	// Log, if set, hears why an expression had no value. That may say anything, so it is not recorded.
	Log func(rule string, err error)

	warn    func(what, name string, err error)
	fetched atomic.Int32
}

// Before judges a call before it is made. Its stages read in order, and the first to refuse ends it. The error is
// the store's.
func (j *Judge) Before(ctx context.Context, p *Policy, arguments string) (*journal.Judgement, error) {
	h := j.hearing("", p, arguments)
	_ = h.look(ctx) && h.checkRules(false) && h.checkQuotas(ctx) && h.chooseApprovals() && h.summarise()
	return new(h.Judgement), h.err // a copy, which lets go of the scene
}

// After judges a read's result, given what Before said, if it was asked. It returns a judgement only to withhold the
// result, and otherwise the values that the result binds.
func (j *Judge) After(
	p *Policy, arguments string, before *journal.Judgement, result string,
) (*journal.Judgement, journal.Values) {
	if !p.readsResults() {
		return nil, nil
	}
	h := j.hearing("", p, arguments)
	if before != nil {
		h.Lookups, h.Held = before.Lookups, slices.Clone(before.Held)
		for i := range p.Lookups {
			h.see(&p.Lookups[i])
		}
	}
	h.scene.Result = loop.AsValue(result)
	if bound := (journal.Values{}); h.checkRules(true) && h.bind(bound) {
		return nil, bound
	}
	h.Withheld = result
	return new(h.Judgement), nil
}

func (p *Policy) readsResults() bool {
	return p != nil && (len(p.Binds) > 0 || slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.OnResult }))
}

// hearing is one policy at work on one call. Each stage reports whether the call passed it.
type hearing struct {
	*Judge
	journal.Judgement
	policy *Policy
	// path leads the names of lookups that are made for a lookup.
	path  string
	scene *Scene
	err   error
}

func (j *Judge) hearing(path string, p *Policy, arguments string) *hearing {
	scene := &Scene{Start: j.Start, Now: j.Now.UTC(), Arguments: arguments, Bound: j.Bound, Look: journal.Values{}}
	return &hearing{Judge: j, policy: p, path: path, scene: scene}
}

// evaluate calls one of the policy's functions, which may panic.
func evaluate[T any](h *hearing, f Expression[T]) (value T, err error) {
	h.scene.Seen = nil
	if panicked := shield(func() { value, err = f(h.scene) }); panicked != nil {
		err = panicked
	}
	return value, err
}

const cannotCheck = "Nothing was done, because a check on this call could not be made."

// refuse ends the hearing. The model gets the words of a [Refused], and of no other error.
func (h *hearing) refuse(reason, rule string, cause error) (passed bool) {
	text, worded := errors.AsType[Refused](cause)
	if h.Log != nil && cause.Error() != string(text) {
		h.Log(rule, cause)
	}
	// A long one is left out whole, since half of a sensitive value could not be masked.
	if failed, ok := errors.AsType[*NoValue](cause); ok && len(failed.Cause.Error()) <= maxBoundBytes {
		h.note("error", jsonx.Quote(jsonx.ValidText(failed.Cause.Error())))
	}
	if !worded || text == "" {
		text = cannotCheck
	}
	h.Refusal = &journal.Refusal{Reason: reason, Rule: rule,
		Text: jsonx.Clip(jsonx.ValidText(string(text)), 4000), Seen: h.scene.Seen}
	h.Takes, h.Approvals = nil, nil
	return false
}

// orElse returns an expression's words for the model, or the given ones if it has none.
func (h *hearing) orElse(words Expression[string], otherwise string) Refused {
	if seen := h.scene.Seen; words != nil {
		text, err := evaluate(h, words)
		if h.scene.Seen = seen; err == nil && text != "" {
			return Refused(text)
		}
	}
	return Refused(otherwise)
}

func (h *hearing) note(name, value string) {
	if h.scene.Seen == nil {
		h.scene.Seen = journal.Values{}
	}
	h.scene.Seen[name] = json.RawMessage(value)
}

func (h *hearing) checkRules(onResult bool) bool {
	h.Held = slices.Grow(h.Held, len(h.policy.Rules))
	for _, rule := range h.policy.Rules {
		if rule.OnResult != onResult {
			continue
		}
		if _, err := evaluate(h, func(s *Scene) (struct{}, error) { return struct{}{}, rule.Check(s) }); err != nil {
			return h.refuse(journal.ReasonRule, rule.Name, err)
		}
		h.Held = append(h.Held, rule.Name)
	}
	return true
}

func (h *hearing) checkQuotas(ctx context.Context) bool {
	for i := range h.policy.Quotas {
		q := &h.policy.Quotas[i]
		take, err := h.takeOf(q)
		if err != nil {
			return h.refuse(journal.ReasonQuota, q.Name, err)
		}
		var row journal.Quota
		if row, h.err = h.Quota(ctx, q.Name, take.Quota); h.err != nil {
			return false
		}
		if !ledger.Fits(&row, take, h.Now) {
			h.note("amount", take.Amount)
			h.note("used", ledger.Used(&row, take.Window, h.Now))
			h.note("max", take.Max)
			return h.refuse(journal.ReasonQuota, q.Name,
				h.orElse(q.Else, "Nothing was done, because this would pass the limit on "+q.Name+"."))
		}
		h.Takes = append(h.Takes, take)
	}
	return true
}

func (h *hearing) takeOf(q *Quota) (take journal.Take, err error) {
	amount, per := "1", ""
	if q.Per != nil {
		per, err = evaluate(h, q.Per)
	}
	if err == nil && q.Sum != nil {
		amount, err = evaluate(h, q.Sum)
	}
	if err == nil {
		if take.Amount, err = ledger.Amount(amount); err != nil {
			h.note("amount", jsonx.Quote(jsonx.Clip(amount, 80)))
			err = Refused("Nothing was done, because the amount must be a number of zero or more.")
		}
	}
	take.Quota, take.Max, take.Window = ledger.Hash(q.Name, per), q.Max, q.Window
	return take, err
}

func (h *hearing) chooseApprovals() bool {
	for _, step := range h.policy.Approvals {
		if step.When != nil {
			if applies, err := evaluate(h, step.When); err != nil {
				return h.refuse(journal.ReasonRule, fmt.Sprint("approval ", step.Index+1), err)
			} else if !applies {
				continue
			}
		}
		h.Approvals = append(h.Approvals, step.ApprovalStep)
	}
	return true
}

func (h *hearing) summarise() bool {
	if h.policy.Summary == nil {
		return true
	}
	summary, err := evaluate(h, h.policy.Summary)
	if err != nil {
		return h.refuse(journal.ReasonRule, "summary", err)
	}
	h.Summary = jsonx.ValidText(summary)
	return true
}

// maxBoundBytes keeps a binding to the size of an id or a small record, since every turn carries it.
const maxBoundBytes = 4 << 10

func (h *hearing) bind(bound journal.Values) bool {
	for _, b := range h.policy.Binds {
		value, err := evaluate(h, b.Value)
		if err == nil && (value == "null" || len(value) > maxBoundBytes) {
			err = errors.New("the value is null, or over 4 KB")
		}
		if err != nil {
			return h.refuse(journal.ReasonRule, "binds "+b.Name, errors.Join(Refused("The result names no "+b.Name+"."), err))
		}
		bound[b.Name] = json.RawMessage(value)
	}
	h.Refusal = Rebinding(h.Bound, bound)
	return h.Refusal == nil
}

// Rebinding refuses a result that would bind a name to another value than it has.
func Rebinding(bound, next journal.Values) *journal.Refusal {
	if len(next) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if was := bound[name]; was != nil && !bytes.Equal(was, next[name]) {
			return &journal.Refusal{
				Reason: journal.ReasonRule, Rule: "binds " + name, Seen: journal.Values{"bound." + name: was, "found": next[name]},
				Text: fmt.Sprintf("The result is withheld: this conversation is with one %s, and cannot change to another.", name),
			}
		}
	}
	return nil
}
