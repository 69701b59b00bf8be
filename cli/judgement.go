package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/runs/view"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/termtext"
)

// maxLookupText is as much as an event has of a result.
const maxLookupText = 4096

// grounds words what a policy went by, on lines that follow its event's own; "" if the event carries nothing.
func (t *timeline) grounds(e estribo.Event) string {
	j := view.Carried(e)
	if j == nil {
		return ""
	}
	var lines strings.Builder
	add := func(label, text string) {
		head := indent(e) + "    " + termtext.Line(label)
		lines.WriteString("\n" + t.paint(dim, head) + " " + t.clip(jsonx.Clip(text, maxLookupText), len(head)+1))
	}
	if j.Refusal != nil {
		seen := maps.Clone(j.Refusal.Seen)
		if expression, ok := seen["expression"]; ok {
			add("checked:", jsonx.Unquote(string(expression)))
			delete(seen, "expression")
		}
		for _, name := range slices.Sorted(maps.Keys(seen)) {
			add("saw", name+" = "+string(seen[name]))
		}
	}
	if len(j.Held) > 0 {
		add("held:", strings.Join(j.Held, ", "))
	}
	for _, l := range j.Lookups {
		answer := "gave " + l.Result
		if l.Failure != "" {
			answer = "failed: " + l.Failure
		}
		add("look "+l.Name+":", l.Tool+" "+l.Arguments+" "+answer)
	}
	if j.Withheld != "" {
		add("withheld:", j.Withheld)
	}
	return lines.String()
}
