package view

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/core/loop"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// Decision is an approval, a denial, an answer or an expiry.
type Decision struct {
	// Call is the id of the wait.
	Call string `json:"call" mask:"keep"`
	Tool string `json:"tool" mask:"keep"`
	// Verdict is written as it is in a request for a decision.
	Verdict string `json:"verdict" mask:"keep"`
	By      string `json:"by,omitempty"`
	Text    string `json:"text,omitempty"`
}

var verdicts = map[journal.Ruling]string{
	journal.Approved: "approve", journal.Denied: "deny", journal.Answered: "answer", journal.Expired: "expired",
}

// Wait returns the id of the wait that the record opens or decides; "" if it does neither.
func (r Record) Wait() string {
	switch b := r.body.(type) {
	case *journal.Ask:
		return b.ID()
	case *journal.Decision:
		return lastDecided(r.s.Call(b.Call)).Wait
	}
	return ""
}

func lastDecided(c *loop.Call) loop.Decided { return c.Decided[len(c.Decided)-1] }

// Repeats reports whether the wait that d names was decided just as d would have it, edits included.
func (run *Run) Repeats(d journal.Decision) bool {
	return slices.ContainsFunc(run.Exact.Decisions, func(made loop.Decided) bool {
		approved := cmp.Or(string(made.Arguments), made.Asked)
		return made.Wait == d.Call && made.Ruling == d.Ruling && (d.Text == "" || made.Text == d.Text) &&
			jsonx.Comparable(edited(made.Asked, string(d.Arguments))) == jsonx.Comparable(approved)
	})
}

// Resolved reports whether a wait's effect has ended as a verdict would have it, with its result if that gives one.
func (run *Run) Resolved(wait string, verdict journal.EffectState, result json.RawMessage) bool {
	i := slices.IndexFunc(run.Effects, func(e Effect) bool { return e.Call == journal.CallOfWait(wait) })
	if i < 0 || run.Effects[i].State != verdict {
		return false
	}
	given, stored := jsonx.Unquote(string(result)), run.Exact.Results[i]
	return len(result) == 0 || jsonx.Comparable(given) == jsonx.Comparable(stored)
}

func edited(arguments, edits string) string {
	object := jsonx.Members(arguments)
	for _, edit := range jsonx.Members(edits) {
		object.Set(edit.Name, edit.Value)
	}
	return object.String()
}
