package check_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/estribotest"
	"github.com/estribo-go/estribo/internal/runs/check"
)

const sample = "testdata/cases.yaml"

func TestTheSampleCoversEveryRuleAndCallsNothing(t *testing.T) {
	s := newShop(t)
	if untested := estribotest.CheckFile(t, s.agent, sample); untested != nil || len(s.calls) > 0 {
		t.Errorf("untested %v, after %d calls", untested, len(s.calls))
	}
}

// complaints is a test that keeps its errors to itself.
type complaints struct {
	testing.TB
	all []string
}

func (c *complaints) Log(...any) {}
func (c *complaints) Errorf(format string, args ...any) {
	c.all = append(c.all, fmt.Sprintf(format, args...))
}

func TestTakingOutAnyRuleFailsOneCase(t *testing.T) {
	for i, name := range []string{"not delivered", "more than was paid", "too late", "a final sale"} {
		s, heard := newShop(t), &complaints{TB: t}
		s.refund.Rules[i].Require = func(*facts) error { return nil }
		untested := estribotest.CheckFile(heard, s.agent, sample)
		if len(heard.all) != 1 || !strings.HasPrefix(heard.all[0], "refund, "+name+": should be refused") ||
			!slices.Equal(untested, []string{"refund: " + s.refund.Rules[i].Name}) {
			t.Errorf("without rule %d: %q, and untested %q", i+1, heard.all, untested)
		}
	}
}

func run(t *testing.T, definition estribo.Definition, text string) (*check.Report, error) {
	cases, err := check.Parse("c.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	return check.Run(t.Context(), programOf(t, definition), cases)
}

// group leads a case on line 7.
const group = `tool: refund
caller: {scopes: refunds}
bound: {customer: C-1}
arguments: {order_id: O-1, amount: 20}
look: {order: {customer: C-1, status: delivered, paid: 300, items: [A], until: "2999-01-01T00:00:00Z"}, products: [{}]}
cases:
  - `

func TestNoCasePassesByAccident(t *testing.T) {
	for text, want := range map[string]string{
		`{look: {order: null}, expect: refused}`:                                                           `does not answer the lookup order, get_order {"id":"O-1"}`,
		`{look: {order: {items: [A, B]}}, expect: refused}`:                                                `does not answer item 2 of the lookup products`,
		`{look: {products: {final: true}}, expect: refused}`:                                               `does not answer item 1`,
		`{arguments: {amuont: 900}, expect: refused}`:                                                      `add by: schema`,
		`{bound: null, expect: refused}`:                                                                   `add by: unbound`,
		`{caller: null, expect: refused}`:                                                                  `add by: scopes`,
		`{tool: find_customer, expect: allowed}`:                                                           `gives no result`,
		`{arguments: {amount: 900}, expect: refused, by: refunds}`:                                         `should be refused by refunds, but is refused by paid`,
		`{arguments: {amount: 900}, expect: refused, told: Never}`:                                         `should be told "Never"`,
		`{arguments: {amount: 900}, expect: refused, no_value: true}`:                                      `should be refused for want of a value`,
		`{expect: allowed}`:                                                                                `should be allowed, but is asked of caller`,
		`{expect: asked, of: operator}`:                                                                    `should be asked of operator`,
		`{expect: asked, of: caller, summary: Refund}`:                                                     `but is "Refund 20 on O-1"`,
		`{tool: find_customer, result: {id: C-1}, expect: allowed, binds: {customer: C-2}}`:                `binds it to "C-1"`,
		`{answers: {tool: get_order, result: {customer: C-1, items: []}}, expect: refused, by: delivered}`: `no such key: paid. If that is meant`,
	} {
		report, err := run(t, newShop(t).agent, group+text)
		if err != nil || report.Failed != 1 || !strings.Contains(report.Table(), want) || len(report.Untested) != 6 {
			t.Errorf("%s: %v\n%+v", text, err, report)
		}
	}
}

func TestABadFileNamesItsLineAndTheNearestName(t *testing.T) {
	for text, want := range map[string]string{
		group + `{expcet: allowed}`:                                   `c.yaml:7: there is no key "expcet"; did you mean expect?`,
		group + `{tool: refnud, expect: allowed}`:                     `c.yaml:7: there is no tool "refnud"; did you mean refund?`,
		group + "expect: refused\n    by: deliverd":                   `c.yaml:8: there is no check of refund named "deliverd"; did you mean delivered?`,
		group + `{look: {ordr: 1}, expect: allowed}`:                  `c.yaml:7: there is no lookup "ordr"; did you mean order?`,
		group + `{used: {refund: 1}, expect: allowed}`:                `c.yaml:7: there is no quota "refund"; did you mean refunds?`,
		group + `{used: {refunds: -1}, expect: allowed}`:              `c.yaml:7: "-1" is not a number`,
		group + `{bound: {custmer: 1}, expect: allowed}`:              `did you mean customer?`,
		group + `{now: 01/02/2026, expect: allowed}`:                  `c.yaml:7: now must be like`,
		group + `{expect: asked}`:                                     `c.yaml:7: expect: asked and of go together`,
		group + `{expect: allowed, by: paid}`:                         `go only with expect: refused`,
		group + `{answers: [{tool: get_order}], expect: allowed}`:     `either a result, or fails`,
		group + `{name: x}`:                                           `c.yaml:7: expect must be`,
		group + `{expect: [}`:                                         `c.yaml:7: invalid YAML`,
		group + `{cases: []}`:                                         `c.yaml:7: this group has no cases`,
		"{\"tool\":\"refund\",\"expect\":\"allowed\"}\n\n{\"tol\":1}": `c.yaml:3: there is no key "tol"`,
		"# nothing": `has no cases`,
	} {
		if _, err := run(t, newShop(t).agent, text); !errors.Is(err, estribo.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, want %s", text, err, want)
		}
	}
}

func TestGoCasesReachASubagentAndANestedLookup(t *testing.T) {
	s := newShop(t)
	s.order.Look = []estribo.Lookup[json.RawMessage]{{Name: "owner", Tool: s.find}}
	s.order.Rules = []estribo.Rule[json.RawMessage]{{Name: "active", Require: func(f *readFacts) error {
		if string(f.Look["owner"]) != `"active"` {
			return estribo.Feedback("The account is closed.")
		}
		return nil
	}}}
	s.refund.Rules, s.refund.Look, s.agent.Description = nil, s.refund.Look[:1], "Support."
	desk := &estribo.Agent[string]{Name: "desk", Instructions: "Route.", Model: estribotest.Script(t), Tools: []estribo.Tool{s.agent}}
	open := estribotest.Case{
		Tool: "support/refund", Arguments: refundArgs{Order: "O-1", Amount: 5}, Caller: estribo.Caller{Scopes: []string{"refunds"}},
		Bound: map[string]any{"customer": "C-1"}, Look: map[string]any{"order": struct{}{}, "order.owner": "active"},
		Expect: estribotest.Asked, Of: []string{"caller"},
	}
	closed := open
	closed.Tool, closed.Answers = "refund", []estribotest.LookupAnswer{{Tool: "find_customer", Result: "closed"}}
	closed.Expect, closed.Of, closed.Told = estribotest.Refused, nil, "is closed"
	if untested := estribotest.Check(t, desk, open, closed); !slices.Equal(untested, []string{"support/refund: refunds"}) {
		t.Errorf("untested: %q", untested)
	}
}

func TestAFaultThatEveryLineHasIsToldOnce(t *testing.T) {
	_, err := run(t, newShop(t).agent, strings.Repeat(`{"query": "Where is my order?", "tool": "get_order"}`+"\n", 30))
	if got := err.Error(); strings.Count(got, "there is no key") != 1 || !strings.Contains(got, "c.yaml:1: ") || !strings.Contains(got, "29 more") {
		t.Errorf("got %v", err)
	}
}
