// Package check tries an agent's policies with no model and no backend: on cases that someone has written, or on the
// calls that a store holds.
//
// It uses the judge that runs use, and gives it answers in place of the world. None of the definition's tools runs.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// What becomes of a call.
const (
	Allowed = "allowed"
	Refused = "refused"
	Asked   = "asked"
)

// What refuses a call before its policy is heard.
const byScopes, byUnbound, bySchema = "scopes", "unbound", "schema"

// Who is asked.
const ofCaller, ofOperator = "caller", "operator"

// Verdict is what the gate makes of a call.
type Verdict struct {
	Outcome string `json:"outcome"`
	// By names what refused the call, and Told is what the model would hear.
	By   string `json:"by,omitempty"`
	Told string `json:"told,omitempty"`
	// NoValue says that the refusal is for an expression that had no value.
	NoValue bool `json:"no_value,omitempty"`
	// Of lists who is asked, in turn.
	Of      []string `json:"of,omitempty"`
	Summary string   `json:"summary,omitempty"`
}

func (v Verdict) String() string {
	switch {
	case v.Outcome == Asked:
		return "asked of " + strings.Join(v.Of, ", then ")
	case v.NoValue:
		return strings.TrimSpace("refused for want of a value in " + cmp.Or(v.By, "an expression"))
	case v.By != "":
		return "refused by " + v.By
	}
	return v.Outcome
}

// verdictOf reads a judgement, which is nil for a tool with no policy.
func verdictOf(tool *journal.Tool, j *journal.Judgement) Verdict {
	if j = cmp.Or(j, new(journal.Judgement)); j.Refusal != nil {
		return Verdict{Outcome: Refused, By: j.Refusal.Rule, Told: j.Refusal.Text}
	}
	v, steps := Verdict{Outcome: Allowed, Summary: j.Summary}, j.Approvals
	if tool.Approval != "" {
		steps = tool.ApprovalSteps()
	}
	for _, step := range steps {
		v.Outcome, v.Of = Asked, append(v.Of, map[bool]string{false: ofCaller, true: ofOperator}[step.Operator])
	}
	return v
}

// attempt is one call, and all that its policy may ask of the world.
type attempt struct {
	tool      *tool
	start     *journal.Start
	bound     journal.Values
	now       journal.Time
	arguments string
	// result is a read's, if it is known. failed says that the read gave none.
	result *string
	failed bool
	// answer returns a lookup's outcome, or else why there is none to give.
	answer func(name string, lookup *engine.Lookup, item int, arguments string) (engine.Outcome, error)
	used   func(quota *engine.Quota, row string) string
}

// finding is a verdict, and what led to it.
type finding struct {
	Verdict
	lookups []journal.Lookup
	takes   []journal.Take
	binds   journal.Values
	// cause is why an expression had no value.
	cause error
}

var errNoResult = errors.New("its policy reads the call's result")

// try takes a call through the stages of the gate that ask whether it is allowed. An error says what they lacked.
func (a *attempt) try(ctx context.Context) (f finding, err error) {
	arguments, refusal, err := a.admit()
	if err != nil || refusal != nil {
		return finding{Verdict: *cmp.Or(refusal, new(Verdict))}, err
	}
	var mu sync.Mutex
	var lacking []error
	policy := a.tool.policy
	judge := &engine.Judge{
		Start: a.start, Bound: a.bound, Now: a.now,
		Fetch: func(_ context.Context, name string, lookup *engine.Lookup, item int, arguments string) engine.Outcome {
			mu.Lock()
			defer mu.Unlock()
			outcome, err := a.answer(name, lookup, item, arguments)
			if err != nil {
				lacking = append(lacking, err)
			}
			return outcome
		},
		Quota: func(_ context.Context, name, row string) (journal.Quota, error) {
			i := slices.IndexFunc(policy.Quotas, func(q engine.Quota) bool { return q.Name == name })
			return journal.Quota{Open: a.used(&policy.Quotas[i], row)}, nil
		},
		Log: func(_ string, err error) {
			mu.Lock()
			defer mu.Unlock()
			f.cause = cmp.Or(f.cause, err)
		},
	}
	judgement, err := judge.Before(ctx, policy, arguments)
	if lacking != nil { // they come in any order
		err = slices.MinFunc(lacking, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	}
	if err != nil {
		return f, err
	}
	onResult := policy.Binds != nil || slices.ContainsFunc(policy.Rules, func(r engine.Rule) bool { return r.OnResult })
	if judgement.Refusal == nil && onResult && !a.failed {
		if a.result == nil {
			return f, errNoResult
		}
		withheld, binds := judge.After(policy, arguments, judgement, *a.result)
		judgement, f.binds = cmp.Or(withheld, judgement), binds
	}
	f.Verdict, f.lookups, f.takes = verdictOf(a.tool.spec, judgement), judgement.Lookups, judgement.Takes
	f.NoValue = f.cause != nil
	return f, nil
}

// admit holds a call to its tool's scopes, pins and schema, and returns its full arguments.
func (a *attempt) admit() (arguments string, refusal *Verdict, err error) {
	spec := a.tool.spec
	if !a.start.Caller.Permits(spec) {
		return "", &Verdict{Outcome: Refused, By: byScopes, Told: "It needs " + strings.Join(spec.Scopes, ", ") + "."}, nil
	}
	for _, pin := range spec.Pins {
		if _, known := a.start.PinValue(pin); !known {
			return "", nil, fmt.Errorf("%s pins %s to the caller's %s, and there is none", spec.Name, pin.Name, pin.Caller)
		}
	}
	arguments, unbound, err := a.start.Pinned(spec, a.arguments, a.bound)
	if unbound != "" {
		return "", &Verdict{Outcome: Refused, By: byUnbound, Told: "The " + unbound + " is not known yet."}, nil
	} else if err != nil {
		return "", nil, err
	}
	r := a.tool.program.Plan.Repair(spec, arguments)
	if r.Problems != nil {
		return "", &Verdict{Outcome: Refused, By: bySchema, Told: jsonx.Clip(strings.Join(r.Problems, "; "), 500)}, nil
	}
	return r.Value, nil, nil
}
