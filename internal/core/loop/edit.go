package loop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/estribo-go/estribo/internal/core/journal"
	"github.com/estribo-go/estribo/internal/text/jsonx"
)

// edit returns a call's arguments with an approver's edits, or nil if those change nothing. It holds them to what the
// model's own were held to in the loop. The policy and the guardrails are the engine's to ask.
func (s *State) edit(c *Call, d *journal.Decision) (json.RawMessage, error) {
	edits, err := jsonx.Canonical(string(d.Arguments))
	if err != nil || edits[0] != '{' || d.Ruling != journal.Approved {
		return nil, errors.New("arguments go only with an approval, as a JSON object of the fields to change")
	}
	object := jsonx.Members(c.Arguments)
	for _, edit := range jsonx.Members(edits) {
		if object.Get(edit.Name) != edit.Value && !slices.Contains(c.Ask.Editable, edit.Name) {
			return nil, fmt.Errorf("%.60q cannot be edited at this step; its editable fields: %s",
				edit.Name, cmp.Or(strings.Join(c.Ask.Editable, ", "), "none"))
		}
		object.Set(edit.Name, edit.Value)
	}
	arguments, err := jsonx.Canonical(object.String())
	if arguments = s.plan.WithDefaults(c.Tool, arguments); err != nil || arguments == c.Arguments {
		return nil, err
	}
	problems := s.plan.problems(c.Tool.Input, arguments)
	if problems == nil {
		ofDefaults := s.ungrounded(c.Tool.Grounded, c.Arguments)
		problems = slices.DeleteFunc(s.ungrounded(c.Tool.Grounded, arguments), func(problem string) bool {
			return slices.Contains(ofDefaults, problem)
		})
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("the edit is refused, and nothing was decided: %s",
			s.Masked.Text(strings.Join(problems, "; ")))
	}
	return json.RawMessage(arguments), nil
}
