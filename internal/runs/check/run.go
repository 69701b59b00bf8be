package check

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/estribo-go/estribo/internal/core/engine"
	"github.com/estribo-go/estribo/internal/text/termtext"
)

// Report is what came of some cases. Its JSON is what the command prints.
type Report struct {
	Agent  string   `json:"agent"`
	Passed int      `json:"passed"`
	Failed int      `json:"failed"`
	Cases  []Result `json:"cases"`
	// Untested lists the rules and quotas that refused no case which passed.
	Untested []Untested `json:"untested"`
}

// Result is what came of one case.
type Result struct {
	Name     string  `json:"name"`
	Line     int     `json:"line,omitempty"`
	Tool     string  `json:"tool"`
	Passed   bool    `json:"passed"`
	Expected Verdict `json:"expected"`
	// Got is nil for a case that lacks something which the policy asked for.
	Got     *Verdict `json:"got,omitempty"`
	Problem string   `json:"problem,omitempty"`
}

// Untested is a rule or a quota.
type Untested struct {
	Tool string `json:"tool"`
	Rule string `json:"rule"`
}

func (u Untested) String() string { return u.Tool + ": " + u.Rule }

// Run tries each case. If any names something that the program lacks, it tries none.
func Run(ctx context.Context, p *engine.Program, cases []*Case) (*Report, error) {
	team := teamOf(p)
	tools := make([]*tool, len(cases))
	var faults []string
	for i, c := range cases {
		var more []string
		tools[i], more = c.resolve(team)
		faults = append(faults, more...)
	}
	if faults != nil {
		return nil, invalid(faults)
	}
	report, tested := &Report{Agent: p.Name(), Untested: []Untested{}}, map[Untested]bool{}
	for i, c := range cases {
		result := Result{Name: c.Name, Line: c.lines[""], Tool: team.label(tools[i]), Expected: c.Expect}
		f, err := c.attempt(tools[i]).try(ctx)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, errNoResult):
			result.Problem = "the case gives no result, and " + err.Error()
		case err != nil:
			result.Problem = err.Error()
		default:
			result.Got, result.Problem = &f.Verdict, c.mismatch(f)
		}
		if result.Passed = result.Problem == ""; result.Passed {
			report.Passed++
			team.credit(tested, tools[i], f)
		}
		report.Cases = append(report.Cases, result)
	}
	report.Failed = len(cases) - report.Passed
	for _, tool := range team.tools {
		for _, name := range tool.refusers()[:len(tool.policy.Rules)+len(tool.policy.Quotas)] {
			if rule := (Untested{team.label(tool), name}); !tested[rule] {
				report.Untested = append(report.Untested, rule)
			}
		}
	}
	return report, nil
}

// credit notes the rules that said no, among them those of the tools that were looked up.
func (t *team) credit(tested map[Untested]bool, tool *tool, f finding) {
	if f.NoValue {
		return
	}
	tested[Untested{t.label(tool), f.By}] = true
	for _, lookup := range f.lookups {
		if rule, refused := strings.CutPrefix(lookup.Failure, engine.RefusedBy); refused {
			tested[Untested{t.label(t.held(tool.agent, lookup.Tool)), rule}] = true
		}
	}
}

var faultPlace = regexp.MustCompile(`^.*?:\d+: `)

// invalid reports the first faults, each at its first line. One in a group's keys is found again by each of its cases,
// and a file of another kind has the same ones on every line.
func invalid(faults []string) error {
	const most = 20
	var shown []string
	seen, lines := map[string]bool{}, map[string]int{}
	for _, fault := range faults {
		if message := faultPlace.ReplaceAllString(fault, ""); !seen[fault] {
			if seen[fault], lines[message] = true, lines[message]+1; lines[message] == 1 && len(shown) < most {
				shown = append(shown, fault)
			}
		}
	}
	for i, fault := range shown {
		if more := lines[faultPlace.ReplaceAllString(fault, "")] - 1; more > 0 {
			shown[i] += fmt.Sprintf(" (and on %s)", termtext.Count(more, "more line"))
		}
	}
	return engine.Invalid("%s", strings.Join(shown, "\n"))
}

// Table returns the report for people. It holds the cases' text, so it is not yet safe for a terminal.
func (r *Report) Table() string {
	rows := [][]string{{"TOOL", "CASE", "RESULT", "WHAT HAPPENED"}}
	for _, c := range r.Cases {
		result, detail := "FAIL", c.Problem
		if c.Passed {
			result, detail = "pass", c.Got.String()
		} else if c.Got == nil {
			result = "ERROR"
		}
		if !c.Passed && c.Line > 0 {
			detail = fmt.Sprintf("line %d: %s", c.Line, detail)
		}
		rows = append(rows, []string{c.Tool, c.Name, result, detail})
	}
	text := table(rows)
	if len(r.Untested) > 0 {
		text += "\nNo case made these fail:\n"
	}
	for _, rule := range r.Untested {
		text += "  " + rule.String() + "\n"
	}
	return fmt.Sprintf("%s\n%d passed, %d failed.\n", text, r.Passed, r.Failed)
}

func table(rows [][]string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for i := range cells {
			cells[i] = strings.Join(strings.Fields(cells[i]), " ")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // a strings.Builder does not fail
	return out.String()
}
